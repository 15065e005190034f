package catalog

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"flashsale/internal/cache"
	"flashsale/internal/gate"
	"flashsale/internal/link"
	"flashsale/internal/sale"
)

const (
	// WarmInterval and warmedAtOnce set the pace: 20,000 SKUs a second at most.
	WarmInterval = 50 * time.Millisecond
	warmedAtOnce = 1000
	// lead is how long before its start a sale is warmed: well inside the shortest life of a copy under any policy.
	lead = 15 * time.Second
	// mostWaiting is about as many SKUs as the process cache holds.
	mostWaiting = 300_000
	// gatesAtStart bounds the gates that a starting node builds for sales already under way; others are built by their first order.
	gatesAtStart = 2000
)

// warming is the SKUs that wait to be loaded.
type warming struct {
	mu sync.Mutex
	// starting is about to go on sale, and has its gates and descriptions loaded too. It goes first.
	starting, others []string

	// The scan for coming sales has covered the starts up to horizon, in this period and version of the lists.
	horizon      sale.Instant
	period       *link.Period
	listsVersion int64
	// warmed is the coming starts that have been queued.
	warmed map[coming]struct{}
}

// coming has the version, because an edit can bring a new description or another gate.
type coming struct {
	id      string
	start   sale.Instant
	version int64
}

func (w *warming) add(id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.others) < mostWaiting {
		w.others = append(w.others, id)
	}
}

func (w *warming) take() (ids []string, starting bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	from := &w.others
	if starting = len(w.starting) > 0; starting {
		from = &w.starting
	}
	n := min(len(*from), warmedAtOnce)
	if ids, *from = (*from)[:n], (*from)[n:]; len(*from) == 0 {
		*from = nil
	}
	return ids, starting
}

// WarmAll queues everything that is on sale or will be, for a node that is starting.
func (c *Catalog) WarmAll() { c.queueAll(gatesAtStart) }

// queueAll has the gates of so many SKUs built too.
func (c *Catalog) queueAll(gates int) {
	now := c.monitor.Now()
	var selling, others []string
	c.index.after("", "", func(e *entry) bool {
		switch status := e.status(now); {
		case status == sale.StatusOnSale && len(selling) < gates:
			selling = append(selling, e.id)
		case status != sale.StatusArchived && status != sale.StatusEnded:
			others = append(others, e.id)
		}
		return len(others) < mostWaiting
	})
	c.warming.mu.Lock()
	defer c.warming.mu.Unlock()
	c.warming.starting, c.warming.others = append(c.warming.starting, selling...), others
}

// FindStarts queues the SKUs whose sale or waiting room opens soon. One goroutine calls it.
func (c *Catalog) FindStarts(context.Context) (bool, error) {
	w, now := &c.warming, c.monitor.Now()
	period, listsVersion := c.monitor.Link.Period(), c.listsVersion.Load()
	if !period.Up || (period == w.period && listsVersion == w.listsVersion && now.Add(lead) < w.horizon) {
		return false, nil
	}
	if period != w.period {
		w.warmed = map[coming]struct{}{}
	}
	maps.DeleteFunc(w.warmed, func(sku coming, _ struct{}) bool { return sku.start <= now })
	w.period, w.listsVersion, w.horizon = period, listsVersion, sale.Never

	var due []string
	consider := func(e *entry, start sale.Instant) {
		if start > now.Add(lead) {
			w.horizon = min(w.horizon, start)
		} else if start > now {
			sku := coming{e.id, start, e.version}
			if _, queued := w.warmed[sku]; !queued {
				w.warmed[sku], due = struct{}{}, append(due, e.id)
			}
		}
	}
	c.index.after("", "", func(e *entry) bool {
		if e.State != sale.StateArchived && e.StartsAt != nil {
			consider(e, *e.StartsAt)
		}
		if e.State != sale.StateArchived && e.group != nil && e.group.campaign.HasRoom() {
			consider(e, e.group.campaign.WaitingRoom.OpensAt)
		}
		return true
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	w.starting = append(w.starting, slices.Compact(due)...)
	return false, nil
}

// Warm loads one batch of what is queued, through the same caches as any read. What fails is left to its first reader.
func (c *Catalog) Warm(ctx context.Context) (bool, error) {
	if c.monitor.Link.InDoubt() || !c.monitor.SQLUp() {
		return false, nil // The stores have better things to do, and Redis's copies could not be used.
	}
	ids, starting := c.warming.take()
	if len(ids) == 0 {
		return false, nil
	}
	if !starting {
		_, err := c.skus.Get(ctx, cache.WantAny(ids))
		return false, err
	}
	// A copy that is about to expire would not last until the start. And a gate is told only
	// what SQL has just said: a cached row can be older than one that a lost gate had heard of.
	rows, err := c.skus.Reload(ctx, ids)
	if err != nil {
		return false, err
	}
	if err := c.monitor.Link.Run(c.gates.Settle(gate.Facts{Skus: slices.Collect(maps.Values(rows)), Need: gate.Wanted})...); err != nil {
		return false, err
	}
	var described []cache.Want
	for _, sku := range rows {
		if sku.DescriptionVersion != 0 {
			described = append(described, cache.Want{ID: sku.ID, Version: sku.DescriptionVersion})
		}
	}
	// Descriptions may be large, so they come a few at a time.
	for chunk := range slices.Chunk(described, 50) {
		if _, err := c.descriptions.Get(ctx, chunk); err != nil {
			return false, err
		}
	}
	return false, nil
}
