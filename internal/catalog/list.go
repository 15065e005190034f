package catalog

import (
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"flashsale/internal/cache"
	"flashsale/internal/memo"
	"flashsale/internal/sale"
)

// Filter narrows a list of SKUs. Nil fields allow anything, except that archived SKUs must be asked for by id or by status.
type Filter struct {
	IDs    []string
	Status []sale.SkuStatus
	Search *string
	// CampaignID is empty for the whole catalog.
	CampaignID string
}

// Page is a part of a list.
type Page struct {
	Skus []*sale.Sku
	More bool
	// Until is when the clock alone could change which SKUs it holds.
	Until sale.Instant
}

type pageKey struct {
	campaignID, status, search, after string
	first                             int
}

// cachedPage holds ids only, so it outlasts the changes of stock in a sale.
type cachedPage struct {
	ids          []string
	slots        []*cache.Slot[sale.Sku]
	more         bool
	listsVersion int64
	// until is the next start or end that could change the page, or the end of its time to live.
	until sale.Instant
}

func newPages() *memo.Cache[pageKey, *cachedPage] {
	return memo.New("page", 16<<20, func(key pageKey, page *cachedPage) int {
		return 128 + len(key.campaignID) + len(key.status) + len(key.search) + len(key.after) + 24*cap(page.ids)
	})
}

// List gives up to first SKUs that follow the one with the id after, or from the start if that is empty.
func (c *Catalog) List(ctx context.Context, filter Filter, first int, after string) (Page, error) {
	page := c.page(filter, first, after)
	if skus := c.skus.PeekSlots(page.slots); skus != nil {
		return Page{skus, page.more, page.until}, nil
	}
	skus, err := c.skus.Get(ctx, cache.WantAny(page.ids))
	if err != nil {
		return Page{}, err
	}
	return Page{slices.DeleteFunc(skus, func(sku *sale.Sku) bool { return sku == nil }), page.more, page.until}, nil
}

func (c *Catalog) page(filter Filter, first int, after string) *cachedPage {
	now, listsVersion := c.monitor.Now(), c.listsVersion.Load()
	var key pageKey
	if filter.Search != nil {
		key.search = fold(strings.TrimSpace(*filter.Search))
	}
	if filter.IDs == nil {
		key.campaignID, key.after, key.first = filter.CampaignID, after, first
		if filter.Status != nil {
			key.status = fmt.Sprint(filter.Status)
		}
		if page, ok := c.pages.Get(key, func(p *cachedPage) bool { return p.listsVersion == listsVersion && now < p.until }); ok {
			return page
		}
	}

	defer prometheus.NewTimer(pageLoad).ObserveDuration()
	most := first
	if filter.IDs != nil {
		most = min(most, len(filter.IDs))
	}
	page := &cachedPage{
		ids: make([]string, 0, most), slots: make([]*cache.Slot[sale.Sku], 0, most), listsVersion: listsVersion, until: now.Add(c.policy.ttl()),
	}
	visit := func(e *entry) bool {
		if !strings.Contains(e.foldedName, key.search) || !page.admits(e, filter, now) {
			return true
		}
		if page.more = len(page.ids) == first; !page.more {
			page.ids, page.slots = append(page.ids, e.id), append(page.slots, &e.cached)
		}
		return !page.more
	}
	if filter.IDs != nil {
		c.index.among(following(filter.IDs, after), visit)
	} else {
		c.index.after(filter.CampaignID, after, visit)
		c.pages.Set(key, page)
	}
	return page
}

// admits applies the status filter, and notes when the clock could change its answer.
func (p *cachedPage) admits(e *entry, filter Filter, now sale.Instant) bool {
	if filter.Status == nil {
		return filter.IDs != nil || e.State != sale.StateArchived
	}
	p.until = min(p.until, e.NextChange(now))
	return slices.Contains(filter.Status, e.status(now))
}

var seed = maphash.MakeSeed()

// following gives the ids that come after one of them, without repeats.
func following(ids []string, after string) []string {
	unique := make([]string, 0, len(ids))
	// A bit for each id's hash spares nearly all of them the search.
	var seen [64]uint64
	for _, id := range ids {
		hash := maphash.String(seed, id)
		word, bit := &seen[hash%64], uint64(1)<<(hash/64%64)
		if *word&bit == 0 || !slices.Contains(unique, id) {
			*word, unique = *word|bit, append(unique, id)
		}
	}
	if after == "" {
		return unique
	}
	if at := slices.Index(unique, after); at >= 0 {
		return unique[at+1:]
	}
	return nil
}
