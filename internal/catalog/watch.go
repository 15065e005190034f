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
	// glanceInterval is the least time between two looks at the watched SKUs.
	glanceInterval = 20 * time.Millisecond
	// maxAwaited bounds the watched ids that name no SKU. The others are bounded by the catalog, but anyone can make these up.
	maxAwaited = 10_000
)

var errTooManyAwaited = &sale.UserError{Code: sale.Unavailable, Message: "This node is watching as many unknown ids as it takes. Name only SKUs that exist."}

// feeds is the SKUs that somebody is watching on this node.
type feeds struct {
	mu   sync.Mutex
	byID map[string]*feed
	// behind is the watchers that may not have been sent all that their feeds show.
	behind map[*watcher]struct{}
	// awaited counts the feeds that are.
	awaited int
}

type feed struct {
	id       string
	shown    appearance
	watchers map[*watcher]struct{}
	// awaited says that no SKU had the id when the feed began.
	awaited bool
}

// watcher has no goroutine: a stack would be most of what it costs.
type watcher struct {
	feeds []*feed
	// sent has an entry for each feed, and events has room for as many.
	sent   []appearance
	events chan *sale.Sku
	sentAt time.Time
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

// Watch gives each SKU's present state and then its later ones, until ctx ends. A
// reader that is slow skips to the latest. A SKU that does not exist is sent once it does.
func (c *Catalog) Watch(ctx context.Context, ids []string) (<-chan *sale.Sku, error) {
	ids = following(ids, "")
	present, err := c.appearances(ctx, ids)
	if err != nil {
		return nil, err
	}
	w, err := c.feeds.join(ids, present)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { c.feeds.leave(w) })
	return w.events, nil
}

// Feed looks at every watched SKU ten times a second or more, once for all its watchers, until ctx ends. Looking
// rather than listening also finds what no event announces: a start, an end, or news missed in an outage.
func (c *Catalog) Feed(ctx context.Context) {
	for pause := feedInterval; ; {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
		began, quiet := time.Now(), true
		c.feeds.mu.Lock()
		ids := slices.Collect(maps.Keys(c.feeds.byID))
		c.feeds.mu.Unlock()
		for chunk := range slices.Chunk(ids, 1000) {
			if latest, err := c.appearances(ctx, chunk); err != nil || c.feeds.show(chunk, latest) {
				quiet = false
			}
		}
		c.feeds.deliver()
		// A look that finds no news loads nothing, so the next may come sooner, as long as looking stays a small part of the time.
		if pause = feedInterval; quiet && len(ids) > 0 {
			pause = min(max(20*time.Since(began), glanceInterval), feedInterval)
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

func (f *feeds) show(ids []string, latest []appearance) (news bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, id := range ids {
		if feed := f.byID[id]; feed != nil && latest[i].follows(feed.shown) {
			feed.shown, news = latest[i], true
			maps.Copy(f.behind, feed.watchers)
		}
	}
	return news
}

// deliver never waits. A watcher that has not taken all its events stays behind, and gets the latest once it has.
func (f *feeds) deliver() {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	for w := range f.behind {
		if len(w.events) > 0 || now.Sub(w.sentAt) < feedInterval {
			continue
		}
		for i, feed := range w.feeds {
			w.offer(i, feed.shown, now)
		}
		delete(f.behind, w)
	}
}

func (w *watcher) offer(i int, a appearance, now time.Time) {
	if a.follows(w.sent[i]) {
		w.sent[i], w.sentAt = a, now
		w.events <- a.sku
	}
}

func (f *feeds) join(ids []string, present []appearance) (*watcher, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byID == nil {
		f.byID, f.behind = map[string]*feed{}, map[*watcher]struct{}{}
	}
	if f.awaited >= maxAwaited && slices.ContainsFunc(present, func(a appearance) bool { return a.sku == nil }) {
		return nil, errTooManyAwaited
	}
	w := &watcher{feeds: make([]*feed, len(ids)), sent: make([]appearance, len(ids)), events: make(chan *sale.Sku, len(ids))}
	for i, id := range ids {
		if f.byID[id] == nil {
			f.byID[id] = &feed{id: id, watchers: map[*watcher]struct{}{}, awaited: present[i].sku == nil}
			if present[i].sku == nil {
				f.awaited++
			}
		}
		w.feeds[i] = f.byID[id]
		w.feeds[i].watchers[w] = struct{}{}
		w.offer(i, present[i], time.Now())
	}
	// A feed may have moved on since the present states were read.
	f.behind[w] = struct{}{}
	return w, nil
}

func (f *feeds) leave(w *watcher) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.behind, w)
	for _, feed := range w.feeds {
		if delete(feed.watchers, w); len(feed.watchers) > 0 {
			continue
		}
		if delete(f.byID, feed.id); feed.awaited {
			f.awaited--
		}
	}
	close(w.events)
}
