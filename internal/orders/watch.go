package orders

import (
	"context"
	"time"

	"flashsale/internal/events"
	"flashsale/internal/link"
	"flashsale/internal/sale"
)

// pollInterval is how often a watched order is read while the node may be missing news.
const pollInterval = 500 * time.Millisecond

var errMissed = &sale.UserError{
	Code:    sale.Unavailable,
	Message: "This subscription may have missed a change. Subscribe again, and catch up with orders(filter: {updatedSince}).",
}

// Stream sends orders until ctx ends, send returns false, or it has to stop with an error.
type Stream func(ctx context.Context, send func(*sale.Order) bool) error

// WatchOne streams an order's present state and then its later ones. An order that allowed refuses is treated
// as one that does not exist yet: it is waited for as long as a pending order could take to appear.
// The stream must be run, since it holds a place in the hub from this call on.
func (s *Service) WatchOne(id string, allowed func(*sale.Order) bool) Stream {
	// The inbox opens before the first read, so no commit falls between the two.
	watcher := s.hub.Watch(events.Topic{OrderID: id})
	return func(ctx context.Context, send func(*sale.Order) bool) error {
		defer watcher.Close()
		unknown := time.NewTicker(s.config.Timeout + patience)
		defer unknown.Stop()
		version := -1
		var readIn *link.Period
		for {
			orders, _ := watcher.Take() // One order has too few versions to fill an inbox.
			period := s.monitor.Link.Period()
			if readIn != period {
				order, err := s.Find(ctx, id)
				if order != nil {
					orders = append(orders, order)
				}
				if err == nil && period.Up {
					readIn = period
				}
			}
			for _, order := range orders {
				if order.Version > version && allowed(order) {
					if version = order.Version; !send(order) {
						return nil
					}
				}
			}

			var poll <-chan time.Time
			if readIn != period {
				poll = time.After(pollInterval)
			}
			select {
			case <-watcher.Ready:
			case <-period.Ended:
			case <-poll:
			case <-unknown.C:
				if version < 0 && !s.monitor.SQLUp() {
					return sale.ErrUnavailable
				} else if version < 0 || (version == 0 && s.vanished(ctx, id)) {
					return sale.Refusal(sale.NotFound)
				}
			case <-ctx.Done():
				return nil
			}
		}
	}
}

// vanished reports whether a pending order was lost along with its node and its queue, so that no news of it will come.
func (s *Service) vanished(ctx context.Context, id string) bool {
	order, err := s.Find(ctx, id)
	return order == nil && err == nil && !s.monitor.Link.InDoubt()
}

// WatchAll streams later changes to a buyer's orders or, with no buyer, to everyone's. The stream must be run.
func (s *Service) WatchAll(buyerID string) Stream {
	watcher, period := s.hub.Watch(events.Topic{BuyerID: buyerID}), s.monitor.Link.Period()
	return func(ctx context.Context, send func(*sale.Order) bool) error {
		defer watcher.Close()
		for period.Up {
			select {
			case <-watcher.Ready:
			case <-period.Ended:
				return errMissed
			case <-ctx.Done():
				return nil
			}
			orders, complete := watcher.Take()
			if !complete {
				break
			}
			for _, order := range orders {
				if !send(order) {
					return nil
				}
			}
		}
		return errMissed
	}
}
