// Package catalog reads and edits SKUs and campaigns.
package catalog

import (
	"context"
	"sync/atomic"

	"flashsale/internal/batch"
	"flashsale/internal/cache"
	"flashsale/internal/deployment"
	"flashsale/internal/gate"
	"flashsale/internal/link"
	"flashsale/internal/memo"
	"flashsale/internal/metrics"
	"flashsale/internal/outbox"
	"flashsale/internal/sale"
	"flashsale/internal/store"
)

var (
	knownIDs   = metrics.CacheLookups.WithLabelValues("index", "sku", "hit")
	unknownIDs = metrics.CacheLookups.WithLabelValues("index", "sku", "miss")
	pageLoad   = metrics.CacheLoad.WithLabelValues("index", "page")
)

// Catalog is a node's view of the SKUs.
type Catalog struct {
	store   *store.Store
	monitor *deployment.Monitor
	hook    *outbox.Hook
	gates   *gate.Gates
	policy  Policy

	index        *index
	skus         *cache.Cache[sale.Sku]
	descriptions *cache.Cache[sale.Description]
	pages        *memo.Cache[pageKey, *cachedPage]
	// newCampaigns looks up those that the index has not heard of.
	newCampaigns *batch.Keyed[*sale.Campaign]
	// listsVersion rises when the list pages are invalidated.
	listsVersion atomic.Int64
	// editors bounds the edits in progress, so that they leave connections for the writer.
	editors chan struct{}
	synced  syncState
	warming warming
	feeds   feeds
}

// New makes a catalog that hears of every commit. It is empty until the first Sync.
func New(s *store.Store, monitor *deployment.Monitor, gates *gate.Gates, hook *outbox.Hook, policy Policy) *Catalog {
	c := &Catalog{store: s, monitor: monitor, gates: gates, hook: hook,
		policy: policy, index: newIndex(), pages: newPages(), editors: make(chan struct{}, 2)}
	c.skus = cache.New(cache.Kind[sale.Sku]{
		Name: "sku", TTL: policy.ttl(), MaxBytes: 64 << 20, Size: skuSize, Floor: c.index.floor, Slot: c.index.slot, SlotBytes: 224 << 20,
		Pack: (*sale.Sku).Packed, Load: s.Skus,
		Identify: func(sku *sale.Sku) (string, int64) { return sku.ID, sku.Version },
	}, monitor.Link, monitor.SQLUp)
	// A description needs no invalidation: its SKU says which version to ask for.
	c.descriptions = cache.New(cache.Kind[sale.Description]{
		Name: "description", TTL: PolicyItem.ttl(), MaxBytes: 64 << 20, Load: s.Descriptions,
		Size:     func(d *sale.Description) int { return len(d.SkuID) + len(d.Text) },
		Identify: func(d *sale.Description) (string, int64) { return d.SkuID, d.Version },
	}, monitor.Link, monitor.SQLUp)
	metrics.CacheBytes("index", c.index.bytes)
	c.newCampaigns = batch.NewKeyed(500, c.loadCampaigns)
	monitor.Bus.OnChange(c.apply)
	hook.Invalidate = c.invalidate
	return c
}

func skuSize(sku *sale.Sku) int {
	const fixed = 256 + sale.MaxRenderedBytes
	if sku.ImageURL != nil {
		return fixed + len(sku.ID) + len(sku.Name) + len(*sku.ImageURL)
	}
	return fixed + len(sku.ID) + len(sku.Name)
}

// apply invalidates this node's copies. The news holds the new row, so
// a copy is replaced rather than dropped, and a hot SKU never has to be read again.
func (c *Catalog) apply(change sale.Change) {
	epoch := c.monitor.Link.Period().Epoch
	updates := make([]update, len(change.Skus))
	anyLists := len(change.Campaigns) > 0 && c.index.applyCampaigns(change.Campaigns, epoch)
	for i, changed := range change.Skus {
		item, lists := c.policy.invalidates(changed.Cause)
		updates[i], anyLists = update{changed.Sku.Listing(), item}, anyLists || lists
	}
	if len(updates) > 0 {
		c.index.apply(updates, epoch)
	}
	for i, changed := range change.Skus {
		if updates[i].outdates {
			c.skus.Replace(changed.Sku)
		}
		if changed.Cause == sale.Edited {
			c.warming.add(changed.Sku.ID)
		}
	}
	if anyLists {
		c.listsVersion.Add(1)
	}
}

// invalidate does the same for Redis's copies.
func (c *Catalog) invalidate(change sale.Change) []*link.Call {
	var skus []*sale.Sku
	for _, changed := range change.Skus {
		if item, _ := c.policy.invalidates(changed.Cause); item {
			skus = append(skus, changed.Sku)
		}
	}
	return c.skus.Share(skus)
}

// Exists reports whether this node has heard of a SKU. It reads no store, so made-up ids cost nothing.
func (c *Catalog) Exists(id string) bool {
	if c.index.floor(id) == 0 {
		unknownIDs.Inc()
		return false
	}
	knownIDs.Inc()
	return true
}

// Want asks for a SKU as of some version or later.
func (c *Catalog) Want(id string, version int64) cache.Want {
	if c.policy == PolicyNone {
		version = 0
	}
	return cache.Want{ID: id, Version: version}
}

// PeekSku gives a SKU if the process has it; else nil.
func (c *Catalog) PeekSku(want cache.Want) *sale.Sku { return c.skus.Peek(want) }

// Skus gives SKUs in order, with nil for those that do not exist.
func (c *Catalog) Skus(ctx context.Context, wants []cache.Want) ([]*sale.Sku, error) {
	return c.skus.Get(ctx, wants)
}

// PeekDescription gives a description if the process has it; else nil.
func (c *Catalog) PeekDescription(want cache.Want) *sale.Description {
	return c.descriptions.Peek(want)
}

// Descriptions gives descriptions in order, with nil for those that have been removed.
func (c *Catalog) Descriptions(ctx context.Context, wants []cache.Want) ([]*sale.Description, error) {
	return c.descriptions.Get(ctx, wants)
}
