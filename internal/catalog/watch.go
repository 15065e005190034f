package catalog

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"flashsale/internal/cache"
	"flashsale/internal/sale"
)

const (
	// feedInterval is the least time between two updates of one SKU.
	feedInterval = 100 * time.Millisecond
	// maxAwaited bounds the watched ids that name no SKU. The others are bounded by the catalog, but anyone can make these up.
	maxAwaited = 10_000
)

var errTooManyAwaited = &sale.UserError{Code: sale.Unavailable, Message: "This node is watching as many unknown ids as it takes. Name only SKUs that exist."}

// feeds is the SKUs that somebody is watching on this node.
type feeds struct {
	mu   sync.Mutex
	byID map[string]*feed
	// awaited counts the feeds that are.
	awaited int
}

type feed struct {
	// shown is what the watchers were last woken for.
	shown    appearance
	watchers map[chan struct{}]struct{}
	// awaited says that no SKU had the id when the feed began.
	awaited bool
}

// appearance is all that decides what a watcher sees of a SKU.
type appearance struct {
	sku             *sale.Sku
	status          sale.SkuStatus
	campaignVersion int64
	epoch           int64
	seenAt          sale.Instant
}

// follows reports whether a is news to someone who has seen old. A restored database starts a new epoch, and may go back.
func (a appearance) follows(old appearance) bool {
	switch {
	case a.sku == nil || old.sku == nil:
		return a.sku != nil
	case a.epoch != old.epoch:
		return a.epoch > old.epoch
	case a.sku.Version != old.sku.Version:
		return a.sku.Version > old.sku.Version
	}
	return (a.status != old.status && a.seenAt > old.seenAt) || a.campaignVersion > old.campaignVersion
}

// Watch sends each SKU's present state and then its later ones, until ctx ends or send
// returns false. A watcher that is slow skips to the latest. A SKU that does not exist is sent once it does.
func (c *Catalog) Watch(ctx context.Context, ids []string, send func(*sale.Sku) bool) error {
	ids = following(ids, "")
	wake := make(chan struct{}, 1)
	watched, err := c.feeds.join(ids, wake, c.Exists)
	if err != nil {
		return err
	}
	defer c.feeds.leave(ids, wake)
	latest, err := c.appearances(ctx, ids)
	if err != nil {
		return err
	}
	sent := make([]appearance, len(ids))
	for {
		for i, a := range latest {
			if a.follows(sent[i]) {
				if sent[i] = a; !send(a.sku) {
					return nil
				}
			}
		}
		earliest := time.Now().Add(feedInterval)
		select {
		case <-wake:
		case <-ctx.Done():
			return nil
		}
		time.Sleep(time.Until(earliest))
		c.feeds.mu.Lock()
		for i, f := range watched {
			latest[i] = f.shown
		}
		c.feeds.mu.Unlock()
	}
}

// Feed looks at every watched SKU ten times a second, once for all its watchers, until ctx ends. Looking
// rather than listening also finds what no event announces: a start, an end, or news missed in an outage.
func (c *Catalog) Feed(ctx context.Context) {
	for {
		select {
		case <-time.After(feedInterval):
		case <-ctx.Done():
			return
		}
		c.feeds.mu.Lock()
		ids := slices.Collect(maps.Keys(c.feeds.byID))
		c.feeds.mu.Unlock()
		for chunk := range slices.Chunk(ids, 1000) {
			if latest, err := c.appearances(ctx, chunk); err == nil {
				c.feeds.show(chunk, latest)
			}
		}
	}
}

func (c *Catalog) appearances(ctx context.Context, ids []string) ([]appearance, error) {
	// Asking for the index's version keeps watched stock live under every policy.
	var wants []cache.Want
	c.index.among(ids, func(e *entry) bool {
		wants = append(wants, cache.Want{ID: e.id, Version: e.version})
		return true
	})
	epoch := c.monitor.Link.Period().Epoch
	skus, err := c.skus.Get(ctx, wants)
	if err != nil {
		return nil, err
	}
	found, now := make([]appearance, len(ids)), c.monitor.Now()
	for i, id := range ids {
		if len(wants) == 0 || wants[0].ID != id {
			continue
		}
		sku := skus[0]
		if wants, skus = wants[1:], skus[1:]; sku == nil {
			continue
		}
		campaign, err := c.CampaignOf(ctx, sku)
		if err != nil {
			return nil, err
		}
		if found[i] = (appearance{sku: sku, status: sku.Status(now, campaign), epoch: epoch, seenAt: now}); campaign != nil {
			found[i].campaignVersion = campaign.Version
		}
	}
	return found, nil
}

func (f *feeds) show(ids []string, latest []appearance) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, id := range ids {
		feed := f.byID[id]
		if feed == nil || !latest[i].follows(feed.shown) {
			continue
		}
		feed.shown = latest[i]
		for wake := range feed.watchers {
			select {
			case wake <- struct{}{}:
			default:
			}
		}
	}
}

func (f *feeds) join(ids []string, wake chan struct{}, exists func(id string) bool) ([]*feed, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byID == nil {
		f.byID = map[string]*feed{}
	}
	if f.awaited >= maxAwaited && slices.ContainsFunc(ids, func(id string) bool { return !exists(id) }) {
		return nil, errTooManyAwaited
	}
	joined := make([]*feed, len(ids))
	for i, id := range ids {
		if f.byID[id] == nil {
			f.byID[id] = &feed{watchers: map[chan struct{}]struct{}{}, awaited: !exists(id)}
			if f.byID[id].awaited {
				f.awaited++
			}
		}
		joined[i] = f.byID[id]
		joined[i].watchers[wake] = struct{}{}
	}
	return joined, nil
}

func (f *feeds) leave(ids []string, wake chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, id := range ids {
		feed := f.byID[id]
		if delete(feed.watchers, wake); len(feed.watchers) > 0 {
			continue
		}
		if delete(f.byID, id); feed.awaited {
			f.awaited--
		}
	}
}
