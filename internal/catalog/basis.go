package catalog

import (
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"flashsale/internal/link"
	"flashsale/internal/sale"
)

// Basis records what an answer is built from, so that a stored copy of the answer can tell when it is outdated.
// A nil Basis records nothing.
type Basis struct {
	catalog      *Catalog
	period       *link.Period
	began        sale.Instant
	listsVersion int64
	fallbacks    int64

	mu      sync.Mutex
	onLists bool
	until   sale.Instant
	// skus is a part of the stamp.
	skus []byte
}

// A stamp is a Basis as bytes: the period's serial, the version of the lists or notOnLists, the instant
// at which it ends and the length of the rest; then each SKU's number in the index and its version.
const (
	stampHead  = 8 + 8 + 8 + 4
	stampSku   = 4 + 8
	notOnLists = -1
)

var endian = binary.LittleEndian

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
	b.skus = slices.Grow(b.skus, stampSku*len(skus))
	for _, sku := range skus {
		e := x.byID[sku.ID]
		if e == nil {
			b.until = b.began
			return
		}
		b.skus = endian.AppendUint64(endian.AppendUint32(b.skus, e.number), uint64(sku.Version))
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

// Stamp reports false if the finished answer must not be stored: the node is deaf, gave a last known value, or has had news since.
func (b *Basis) Stamp() (stamp []byte, sound bool) {
	stamp, lists := make([]byte, 0, 64+len(b.skus)), int64(notOnLists)
	if b.onLists {
		lists = b.listsVersion
	}
	for _, n := range []uint64{b.period.Serial, uint64(lists), uint64(b.until)} {
		stamp = endian.AppendUint64(stamp, n)
	}
	stamp = append(endian.AppendUint32(stamp, uint32(len(b.skus))), b.skus...)
	_, holds := b.catalog.CutStamp(stamp)
	return stamp, holds && b.period.Up && b.fallbacks == b.catalog.fallbacks()
}

// CutStamp gives what follows a stamp of this node's, and reports whether building the answer again would give the same.
func (c *Catalog) CutStamp(stamped []byte) (rest []byte, holds bool) {
	serial, lists, until := endian.Uint64(stamped), int64(endian.Uint64(stamped[8:])), sale.Instant(endian.Uint64(stamped[16:]))
	if serial != c.monitor.Link.Period().Serial || (lists != notOnLists && lists != c.listsVersion.Load()) || c.monitor.Now() >= until {
		return nil, false
	}
	end := stampHead + int(endian.Uint32(stamped[24:]))
	c.index.mu.RLock()
	defer c.index.mu.RUnlock()
	for sku := range slices.Chunk(stamped[stampHead:end], stampSku) {
		if c.index.slabs.entry(endian.Uint32(sku)).floor.Load() > int64(endian.Uint64(sku[4:])) {
			return nil, false
		}
	}
	return stamped[end:], true
}
