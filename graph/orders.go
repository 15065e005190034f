package graph

import (
	"context"

	"flashsale/graph/paging"
	"flashsale/internal/auth"
	"flashsale/internal/orders"
	"flashsale/internal/sale"
)

func (r queryResolver) Order(ctx context.Context, id string) (*sale.Order, error) {
	caller, err := signedIn(ctx)
	if err != nil {
		return nil, err
	}
	order, err := r.root.Orders.Find(ctx, id)
	if order == nil || !caller.Sees(order) {
		return nil, err
	}
	return order, nil
}

func (r queryResolver) Orders(ctx context.Context, filter *sale.OrderFilter, first int, after *string) (*paging.OrderConnection, error) {
	caller, err := signedIn(ctx)
	if err != nil {
		return nil, err
	}
	if filter == nil {
		filter = &sale.OrderFilter{}
	}
	position, err := paging.ParseOrderCursor(after)
	switch {
	case err != nil:
		return nil, badInput("%v", err)
	case first < 1 || first > paging.MaxPage:
		return nil, errPageSize
	case len(filter.Status) > paging.MaxPage:
		return nil, badInput("a filter has at most %d statuses", paging.MaxPage)
	}
	if !caller.Can(auth.ReadOrders) {
		if filter.BuyerID != nil && *filter.BuyerID != caller.BuyerID {
			return paging.Orders(nil, false, false), nil
		}
		filter.BuyerID = &caller.BuyerID
	}
	page, more, err := r.root.Orders.List(ctx, *filter, first, position)
	if err != nil {
		return nil, err
	}
	return paging.Orders(page, after != nil, more), nil
}

// Sku is never older than the order, whichever node the order's news came through.
func (r orderResolver) Sku(ctx context.Context, order *sale.Order) (*sale.Sku, error) {
	want := r.root.Catalog.Want(order.SkuID, order.SkuVersion)
	if sku := r.root.Catalog.PeekSku(want); sku != nil {
		return sku, nil
	}
	return loadersOf(ctx).skus.Load(ctx, want)
}

func (r mutationResolver) PlaceOrder(ctx context.Context, input orders.Request) (*orders.Result, error) {
	caller, err := signedIn(ctx)
	if err != nil {
		return nil, err
	}
	if !r.root.Throttle.Allow(caller) {
		return &orders.Result{Problem: sale.Refusal(sale.RateLimited)}, nil
	}
	result, err := r.root.Orders.Place(ctx, caller, input)
	if result.Problem != nil && result.Problem.Code == sale.Forbidden {
		return nil, result.Problem
	}
	return &result, err
}

func (r mutationResolver) CancelOrder(ctx context.Context, id string) (*orders.Result, error) {
	caller, err := signedIn(ctx)
	if err != nil {
		return nil, err
	}
	if !r.root.Throttle.Allow(caller) {
		return &orders.Result{Problem: sale.Refusal(sale.RateLimited)}, nil
	}
	// Staff who can see the order lose nothing by learning that it exists. Anyone else hears NOT_FOUND.
	readsOnly := false
	result, err := r.root.Orders.Cancel(ctx, id, func(order *sale.Order) bool {
		readsOnly = caller.Sees(order) && !caller.Cancels(order)
		return caller.Cancels(order)
	})
	if readsOnly {
		return nil, forbidden(auth.ScopePayments)
	}
	return &result, err
}

func (r mutationResolver) MarkOrderPaid(ctx context.Context, id, paymentReference string) (*orders.Result, error) {
	if err := staff(ctx, auth.RecordPayments, auth.ScopePayments); err != nil {
		return nil, err
	}
	result, err := r.root.Orders.Pay(ctx, id, paymentReference)
	return &result, err
}

func (r mutationResolver) MarkOrderRefunded(ctx context.Context, id string, restock bool) (*orders.Result, error) {
	if err := staff(ctx, auth.RecordPayments, auth.ScopePayments); err != nil {
		return nil, err
	}
	result, err := r.root.Orders.Refund(ctx, id, restock)
	return &result, err
}

func (r subscriptionResolver) OrderUpdated(ctx context.Context, id *string) (<-chan *sale.Order, error) {
	caller, err := signedIn(ctx)
	switch {
	case err != nil:
		return nil, err
	case id != nil && *id == "":
		return nil, sale.Refusal(sale.NotFound)
	case id != nil:
		return stream(ctx, r.root.Orders.WatchOne(*id, caller.Sees)), nil
	case caller.Can(auth.ReadOrders):
		return stream(ctx, r.root.Orders.WatchAll("")), nil
	}
	return stream(ctx, r.root.Orders.WatchAll(caller.BuyerID)), nil
}
