package catalog

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"flashsale/internal/cache"
	"flashsale/internal/outbox"
	"flashsale/internal/sale"
	"flashsale/internal/store"
)

// Campaign gives a campaign that this node has heard of; else nil. It reads no store.
func (c *Catalog) Campaign(id string) *sale.Campaign { return c.index.campaign(id) }

// FindCampaign is Campaign for those who must not be told "none" on the index's word alone.
func (c *Catalog) FindCampaign(ctx context.Context, id string) (*sale.Campaign, error) {
	if !sale.ValidSkuID(id) {
		return nil, nil
	}
	if campaign := c.Campaign(id); campaign != nil {
		return campaign, nil
	}
	found, err := c.newCampaigns.Find(ctx, id)
	return found[id], err
}

func (c *Catalog) loadCampaigns(ids []string) (map[string]*sale.Campaign, error) {
	if !c.monitor.SQLUp() {
		return nil, sale.ErrUnavailable
	}
	epoch := c.monitor.Link.Period().Epoch
	found, err := c.store.Campaigns(context.Background(), ids)
	if len(found) > 0 && c.index.applyCampaigns(slices.Collect(maps.Values(found)), epoch) {
		c.listsVersion.Add(1)
	}
	return found, err
}

// CampaignOf gives a SKU's campaign; nil, at no cost, if it has none.
func (c *Catalog) CampaignOf(ctx context.Context, sku *sale.Sku) (*sale.Campaign, error) {
	if sku.CampaignID == "" {
		return nil, nil
	}
	return c.FindCampaign(ctx, sku.CampaignID)
}

// Terms says whether a SKU exists, and under which campaign, if any, it is sold.
func (c *Catalog) Terms(ctx context.Context, skuID string) (campaign *sale.Campaign, exists bool, err error) {
	var campaignID string
	c.index.among([]string{skuID}, func(e *entry) bool {
		if exists = true; e.group != nil {
			campaignID, campaign = e.group.id, e.group.campaign
		}
		return false
	})
	if !exists {
		// It may have been created a moment ago, on another node.
		skus, err := c.skus.Get(ctx, []cache.Want{{ID: skuID}})
		if err != nil || skus[0] == nil {
			return nil, false, err
		}
		campaignID = skus[0].CampaignID
	}
	if campaign == nil && campaignID != "" {
		campaign, err = c.FindCampaign(ctx, campaignID)
	}
	return campaign, true, err
}

// InStock reports whether any of a campaign's SKUs has units that can, or will, be bought.
func (c *Catalog) InStock(campaignID string) (found bool) {
	now := c.monitor.Now()
	c.index.after(campaignID, "", func(e *entry) bool {
		status := e.status(now)
		found = !e.soldOut && status != sale.StatusArchived && status != sale.StatusEnded
		return !found
	})
	return found
}

// UpsertCampaign creates or changes a campaign. The writer takes the same lock, so once a pause has returned no order can be confirmed.
func (c *Catalog) UpsertCampaign(ctx context.Context, edit sale.CampaignEdit) (campaign *sale.Campaign, problems []*sale.UserError, err error) {
	problems, err = c.edit(ctx, func(_ context.Context, tx *store.Tx) (*outbox.Notice, error) {
		old, err := tx.LockCampaigns([]string{edit.ID})
		if err != nil {
			return nil, err
		}
		var problems []*sale.UserError
		if campaign, problems = edit.Apply(old[edit.ID]); problems != nil {
			return nil, refusal(problems)
		}
		if reflect.DeepEqual(campaign, old[edit.ID]) {
			return &outbox.Notice{}, nil
		}
		campaign.Version++
		tx.SaveCampaign(campaign, c.monitor.Now())
		return &outbox.Notice{Change: sale.Change{Campaigns: []*sale.Campaign{campaign}}}, nil
	})
	if err != nil || problems != nil {
		return nil, problems, err
	}
	return campaign, nil, nil
}
