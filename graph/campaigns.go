package graph

import (
	"context"

	"flashsale/graph/paging"
	"flashsale/internal/catalog"
	"flashsale/internal/sale"
)

func (r queryResolver) Campaign(ctx context.Context, id string) (*sale.Campaign, error) {
	basisOf(ctx).AddLists(sale.Never)
	return r.root.Catalog.Campaign(id), nil
}

func (r skuResolver) Campaign(ctx context.Context, sku *sale.Sku) (*sale.Campaign, error) {
	if fixed, ok := factsOf(ctx); ok {
		return fixed.campaign, nil
	}
	return r.root.Catalog.CampaignOf(ctx, sku)
}

func (r campaignResolver) Skus(ctx context.Context, campaign *sale.Campaign, first int, after *string) (*paging.SkuConnection, error) {
	return r.root.listSkus(ctx, catalog.Filter{CampaignID: campaign.ID}, first, after)
}

func (r mutationResolver) JoinQueue(ctx context.Context, campaignID string) (*QueuePayload, error) {
	caller, err := signedIn(ctx)
	if err != nil {
		return nil, err
	}
	refused := func(problem *sale.UserError) (*QueuePayload, error) {
		return &QueuePayload{Errors: []*sale.UserError{problem}}, nil
	}
	if !r.root.Throttle.Allow(caller) {
		return refused(sale.Refusal(sale.RateLimited))
	}
	payload := &QueuePayload{}
	campaign, err := r.root.Catalog.FindCampaign(ctx, campaignID)
	switch {
	case err != nil:
	case campaign == nil:
		return refused(sale.Refusal(sale.NotFound, "campaignId"))
	case !caller.MayEnter(campaign):
		return nil, sale.Refusal(sale.Forbidden)
	case campaign.WaitingRoom == nil:
		return refused(&sale.UserError{Code: sale.InvalidState, Message: "The campaign has no waiting room: order at once.", Field: []string{"campaignId"}})
	default:
		payload.Ticket, err = r.root.Rooms.Join(ctx, campaign, caller.BuyerID)
	}
	payload.Errors, err = userErrors(nil, err)
	return payload, err
}

func (r queryResolver) QueueTicket(ctx context.Context, campaignID string) (*sale.Ticket, error) {
	caller, err := signedIn(ctx)
	if err != nil {
		return nil, err
	}
	return r.root.Rooms.Ticket(ctx, r.root.Catalog.Campaign(campaignID), caller.BuyerID)
}

func (r subscriptionResolver) QueueUpdated(ctx context.Context, campaignID string) (<-chan *sale.Ticket, error) {
	caller, err := signedIn(ctx)
	if err != nil {
		return nil, err
	}
	return stream(ctx, func(ctx context.Context, send func(*sale.Ticket) bool) error {
		return r.root.Rooms.Watch(ctx, campaignID, caller.BuyerID, send)
	}), nil
}
