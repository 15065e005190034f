package orders

import (
	"context"

	"flashsale/internal/sale"
)

// Find gives an order, settled or pending; nil if there is none. The caller checks who may see it.
func (s *Service) Find(ctx context.Context, id string) (*sale.Order, error) {
	if !sale.ValidOrderID(id) {
		return nil, nil
	}
	// SQL is asked first, because a committed order stays in the queue for a moment.
	found, err := s.settled.Find(ctx, id)
	if found[id] != nil {
		return found[id], nil
	}
	// Another node may have committed it. Without SQL's word, only the queue can say that none has.
	if order := s.writer.pendingOrder(id); order != nil && err == nil {
		return order, nil
	}
	if err == nil || !s.monitor.Link.InDoubt() {
		if order, _ := s.gates.Pending(id); order != nil {
			return order, nil
		}
	}
	if err != nil {
		return nil, err
	}
	// It may have been committed, and left the queue, between the two looks.
	found, err = s.settled.Find(ctx, id)
	return found[id], err
}

// List gives up to first settled orders, newest first, and whether more follow.
func (s *Service) List(ctx context.Context, filter sale.OrderFilter, first int, after *sale.OrderPosition) (orders []*sale.Order, more bool, err error) {
	if !s.monitor.SQLUp() {
		return nil, false, sale.ErrUnavailable
	}
	orders, err = s.store.ListOrders(ctx, filter, after, first+1)
	return orders[:min(first, len(orders))], len(orders) > first, err
}

// Holdings gives all that each buyer holds.
func (s *Service) Holdings(ctx context.Context, buyerIDs []string) ([]sale.Holdings, error) {
	found, err := s.holdings.Find(ctx, buyerIDs...)
	holdings := make([]sale.Holdings, len(buyerIDs))
	for i, id := range buyerIDs {
		holdings[i] = found[id]
	}
	return holdings, err
}
