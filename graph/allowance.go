package graph

import (
	"context"

	"flashsale/internal/auth"
	"flashsale/internal/sale"
)

func (r skuResolver) ViewerAllowance(ctx context.Context, sku *sale.Sku) (*int, error) {
	if fixed, ok := factsOf(ctx); ok && fixed.allowance == noAllowance {
		return nil, nil
	} else if ok {
		return &fixed.allowance, nil
	}
	campaign, err := r.root.Catalog.CampaignOf(ctx, sku)
	if err != nil {
		return nil, err
	}
	return newViewer(ctx).allowance(ctx, sku, campaign)
}

// viewer reads what a caller holds, once for all the SKUs that it is asked about. It is nil for nobody.
type viewer struct {
	buyerID  string
	holdings *sale.Holdings
}

func newViewer(ctx context.Context) *viewer {
	if caller := auth.From(ctx).Caller; caller != nil {
		return &viewer{buyerID: caller.BuyerID}
	}
	return nil
}

func (v *viewer) allowance(ctx context.Context, sku *sale.Sku, campaign *sale.Campaign) (*int, error) {
	if v == nil || !sku.Limited(campaign) {
		return nil, nil
	}
	if v.holdings == nil {
		holdings, err := loadersOf(ctx).holdings.Load(ctx, v.buyerID)
		if err != nil {
			return nil, err
		}
		v.holdings = &holdings
	}
	return v.holdings.Allowance(sku, campaign), nil
}
