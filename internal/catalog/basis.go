package catalog

import (
	"sync"
	"sync/atomic"
	"time"

	"flashsale/internal/link"
	"flashsale/internal/sale"
)

// Basis records what an answer was built from, so that a stored copy of the answer can tell when it is outdated.
// It is filled while the answer is built, and only read afterwards. A nil Basis records nothing.
type Basis struct {
	catalog      *Catalog
	period       *link.Period
	began        sale.Instant
	listsVersion int64
	fallbacks    int64

	mu      sync.Mutex
	onLists bool
	until   sale.Instant
	skus    []skuVersion
}

type skuVersion struct {
	floor   *atomic.Int64
	version int64
}

// NewBasis is called before the answer's first read.
func (c *Catalog) NewBasis() *Basis {
	now := c.monitor.Now()
	return &Basis{
		catalog: c, period: c.monitor.Link.Period(), began: now,
		listsVersion: c.listsVersion.Load(), fallbacks: c.fallbacks(), until: now.Add(c.policy.ttl() / 5),
	}
}

func (c *Catalog) fallbacks() int64 { return c.skus.Fallbacks() + c.descriptions.Fallbacks() }

// AddSkus notes SKUs that the answer shows.
func (b *Basis) AddSkus(skus ...*sale.Sku) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	x := b.catalog.index
	x.mu.RLock()
	defer x.mu.RUnlock()
	for _, sku := range skus {
		e := x.byID[sku.ID]
		if e == nil {
			b.until = b.began
			return
		}
		b.skus = append(b.skus, skuVersion{&e.floor, sku.Version})
		b.until = min(b.until, sku.NextChange(b.began))
		b.onLists = b.onLists || sku.CampaignID != ""
	}
}

// AddLists notes that the answer depends on which SKUs or campaigns exist or match, and lasts no longer than until.
func (b *Basis) AddLists(until sale.Instant) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.onLists, b.until = true, min(b.until, until)
}

// Limit keeps the answer for no longer than some time.
func (b *Basis) Limit(life time.Duration) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.until = min(b.until, b.began.Add(life))
}

// Sound reports whether a finished answer may be stored: not if the node is deaf, or gave a last known value.
func (b *Basis) Sound() bool {
	return b.period.Up && b.fallbacks == b.catalog.fallbacks() && b.Holds()
}

// Holds reports whether building the answer again would give the same.
func (b *Basis) Holds() bool {
	c := b.catalog
	if b.period != c.monitor.Link.Period() || (b.onLists && b.listsVersion != c.listsVersion.Load()) || c.monitor.Now() >= b.until {
		return false
	}
	for _, sku := range b.skus {
		if sku.floor.Load() > sku.version {
			return false
		}
	}
	return true
}

// Size is the bytes that the Basis keeps alive.
func (b *Basis) Size() int { return 96 + 16*cap(b.skus) }
