package catalog

import (
	"context"
	"fmt"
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
	wants        []cache.Want
	more         bool
	listsVersion int64
	// until is the next start or end that could change the page, or the end of its time to live.
	until sale.Instant
}

func newPages() *memo.Cache[pageKey, *cachedPage] {
	return memo.New("page", 16<<20, func(key pageKey, page *cachedPage) int {
		return 128 + len(key.campaignID) + len(key.status) + len(key.search) + len(key.after) + 24*cap(page.wants)
	})
}

// List gives up to first SKUs that follow the one with the id after, or from the start if that is empty.
func (c *Catalog) List(ctx context.Context, filter Filter, first int, after string) (Page, error) {
	page := c.page(filter, first, after)
	skus, err := c.skus.Get(ctx, page.wants)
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
	page := &cachedPage{wants: make([]cache.Want, 0, first), listsVersion: listsVersion, until: now.Add(c.policy.ttl())}
	visit := func(e *entry) bool {
		if !strings.Contains(e.foldedName, key.search) || !page.admits(e, filter, now) {
			return true
		}
		if page.more = len(page.wants) == first; !page.more {
			page.wants = append(page.wants, cache.Want{ID: e.id})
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

// following gives the ids that come after one of them, without repeats.
func following(ids []string, after string) []string {
	seen := make(map[string]struct{}, len(ids))
	unique := make([]string, 0, len(ids))
	for _, id := range ids {
		if _, repeated := seen[id]; !repeated {
			seen[id], unique = struct{}{}, append(unique, id)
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
