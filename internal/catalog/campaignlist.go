package catalog

import (
	"slices"
	"strings"

	"flashsale/internal/sale"
)

// Campaigns gives the first campaigns that follow an id, in order, and whether there are more. It reads no store.
func (c *Catalog) Campaigns(first int, afterID string) (page []*sale.Campaign, more bool) {
	c.index.mu.RLock()
	for id, g := range c.index.campaigns {
		if id > afterID && g.campaign != nil {
			page = append(page, g.campaign)
		}
	}
	c.index.mu.RUnlock()
	slices.SortFunc(page, func(a, b *sale.Campaign) int { return strings.Compare(a.ID, b.ID) })
	return page[:min(first, len(page))], len(page) > first
}
