package graph

import (
	"context"
	"strings"

	"flashsale/graph/paging"
	"flashsale/internal/auth"
	"flashsale/internal/orders"
	"flashsale/internal/sale"
	"flashsale/internal/waitingroom"
)

// anyStaff guards the figures of a sale. They name no buyer, so each staff scope may see them.
func anyStaff(ctx context.Context) error {
	caller, err := signedIn(ctx)
	if err == nil && !caller.IsStaff() {
		return forbidden(strings.Join(auth.StaffScopes(), " or "))
	}
	return err
}

func (r queryResolver) Campaigns(ctx context.Context, first int, after *string) (*paging.CampaignConnection, error) {
	if err := anyStaff(ctx); err != nil {
		return nil, err
	}
	afterID, err := paging.ParseCampaignCursor(after)
	switch {
	case err != nil:
		return nil, badInput("%v", err)
	case first < 1 || first > paging.MaxPage:
		return nil, errPageSize
	}
	page, more := r.root.Catalog.Campaigns(first, afterID)
	return paging.Campaigns(page, after != nil, more), nil
}

func (r queryResolver) Units(ctx context.Context) (*sale.Units, error) {
	if err := anyStaff(ctx); err != nil {
		return nil, err
	}
	return r.root.Figures.Units(ctx, "")
}

func (r queryResolver) OrderRate(ctx context.Context, seconds int) (*orders.Rate, error) {
	if err := anyStaff(ctx); err != nil {
		return nil, err
	}
	if seconds < 1 || seconds > orders.MaxRateSeconds {
		return nil, badInput("seconds is 1 to %d", orders.MaxRateSeconds)
	}
	return r.root.Figures.Rate(ctx, seconds)
}

func (r queryResolver) Health(ctx context.Context) (*orders.Health, error) {
	if err := anyStaff(ctx); err != nil {
		return nil, err
	}
	return r.root.Figures.Health(), nil
}

func (r skuResolver) Units(ctx context.Context, sku *sale.Sku) (*sale.Units, error) {
	if err := anyStaff(ctx); err != nil {
		return nil, err
	}
	return r.root.Figures.SkuUnits(ctx, sku.ID)
}

func (r campaignResolver) Units(ctx context.Context, campaign *sale.Campaign) (*sale.Units, error) {
	if err := anyStaff(ctx); err != nil {
		return nil, err
	}
	return r.root.Figures.Units(ctx, campaign.ID)
}

func (r campaignResolver) Queue(ctx context.Context, campaign *sale.Campaign) (*waitingroom.Length, error) {
	if err := anyStaff(ctx); err != nil || !campaign.HasRoom() {
		return nil, err
	}
	lengths, err := r.root.Queues.Find(ctx, campaign.ID)
	return lengths[campaign.ID], err
}
