package catalog

import (
	"context"
	"math"
	"slices"
	"time"

	"flashsale/internal/link"
	"flashsale/internal/sale"
)

// overlap covers a transaction that stamped its rows well before it committed, and the time that a node takes to notice that it is deaf.
const overlap = editTimeout + 5*time.Second

// syncState says that the index was complete at some instant of a period.
type syncState struct {
	period *link.Period
	at     sale.Instant
}

// Sync reads from SQL what the index may have missed: everything in a new epoch, the latest
// changes while the link is down or just after, and otherwise nothing. One goroutine calls it.
func (c *Catalog) Sync(ctx context.Context) (bool, error) {
	now := syncState{c.monitor.Link.Period(), c.monitor.Now()}
	if now.period == c.synced.period && now.period.Up {
		c.synced = now
		return false, nil
	}
	since := c.synced.at.Add(-overlap)
	whole := c.synced.period == nil || c.synced.period.Epoch != now.period.Epoch
	if whole {
		since = math.MinInt64
	}
	campaigns, err := c.store.Chores.CampaignsSince(ctx, since)
	if err != nil {
		return false, err
	}
	listings, err := c.store.Chores.Listings(ctx, since)
	if err != nil {
		return false, err
	}
	changed := c.index.applyCampaigns(campaigns, now.period.Epoch) || whole
	// Small steps let readers in between.
	for chunk := range slices.Chunk(listings, 2000) {
		updates := make([]update, len(chunk))
		for i, listing := range chunk {
			updates[i] = update{listing, true}
		}
		changed = c.index.apply(updates, now.period.Epoch) || changed
	}
	if whole {
		for _, slot := range c.index.forgetBefore(now.period.Epoch) {
			c.skus.Vacate(slot)
		}
	}
	if whole && c.synced.period != nil {
		c.queueAll(0) // A new epoch has emptied both levels of cache.
	}
	if changed {
		c.listsVersion.Add(1)
	}
	c.synced = now
	return false, nil
}
