package rehearse

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"flashsale/internal/auth"
	"flashsale/internal/sale"
)

const (
	tokenLifetime = 7 * 24 * time.Hour
	pollInterval  = 50 * time.Millisecond
)

// playedSale is one SKU and its crowd.
type playedSale struct {
	Config
	client client
	tokens *auth.Tokens
	staff  string
	skuID  string
	*record
}

// openSale puts a new SKU on sale.
func openSale(ctx context.Context, config Config, n *node) (s *playedSale, err error) {
	s = &playedSale{Config: config, client: newClient(n.url, config.Concurrency), tokens: n.tokens, skuID: newSkuID()}
	if s.staff, err = s.tokens.Issue("rehearsal", []string{auth.ScopeAdmin}, tokenLifetime); err != nil {
		return nil, err
	}
	return s, s.edit(ctx, variables{
		"id": s.skuID, "name": "Rehearsal", "price": variables{"amount": "19.99", "currencyCode": "USD"},
		"total": config.Units, "perBuyerLimit": 1, "holdSeconds": int(config.Hold.Seconds()),
	})
}

func (s *playedSale) edit(ctx context.Context, sku variables) error {
	got, _, err := s.client.call(ctx, s.staff, upsert, variables{"sku": sku})
	if err == nil && got.refusal() != "" {
		err = fmt.Errorf("upsertSkus: %s", got.Errors[0].Message)
	}
	return err
}

// archive takes the SKU off sale, in case the database is ever served. It tries briefly, since the node may be gone.
func (s *playedSale) archive(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_ = s.edit(ctx, variables{"id": s.skuID, "state": sale.StateArchived})
	// A connection that was opened and never used would hold up the node's stop.
	s.client.http.CloseIdleConnections()
}

// play sends the whole crowd in. Whenever holds have expired after that, as many of the refused buyers come back as there are units.
func (s *playedSale) play(ctx context.Context) error {
	crowd := make([]int, s.Buyers)
	for i := range crowd {
		crowd[i] = i
	}
	s.record = newRecord()
	if err := s.wave(ctx, "The rush", crowd, 0); err != nil {
		return err
	}
	s.rush = s.now()
	for round := 1; ; round++ {
		if err := s.awaitExpiry(ctx); err != nil {
			return err
		}
		back := min(s.Units-s.paid, len(s.refused))
		if back <= 0 || len(s.problems) > 0 {
			return nil
		}
		crowd, s.refused = s.refused[:back:back], s.refused[back:]
		if err := s.wave(ctx, "Second chances", crowd, round); err != nil {
			return err
		}
	}
}

func (s *playedSale) wave(ctx context.Context, title string, crowd []int, round int) error {
	fmt.Fprintf(s.Remarks, "%s: %d buyers\n", title, len(crowd))
	done := 0
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range s.Concurrency {
		group.Go(func() error {
			for i := int(next.Add(1)); i <= len(crowd); i = int(next.Add(1)) {
				if err := s.visit(ctx, crowd[i-1], round); err != nil {
					return err
				}
				s.update(func() {
					done++
					s.Progress(title, done, len(crowd))
				})
			}
			return nil
		})
	}
	return group.Wait()
}

// awaitExpiry waits until the stock is what the payments leave.
func (s *playedSale) awaitExpiry(ctx context.Context) error {
	deadline := time.Now().Add(s.Hold + recovery)
	for polls := 0; ; polls++ {
		got, _, err := s.client.call(ctx, s.staff, look, variables{"id": s.skuID})
		if err != nil {
			return err
		}
		s.sawStock(got.Stock)
		switch {
		case got.Stock == s.Units-s.paid:
			return nil
		case time.Now().After(deadline):
			s.problem("%d of %d units were paid for, yet the stock is %d", s.paid, s.Units, got.Stock)
			return nil
		case polls == 0:
			fmt.Fprintln(s.Remarks, "Waiting for the abandoned holds to expire")
		}
		time.Sleep(pollInterval)
	}
}

// among spreads a percentage evenly over the buyers, so that any run of them has its share.
func among(buyer, percent int) bool { return buyer*percent%100 < percent }

// visit is one buyer, who looks at the SKU, orders it, and pays or walks away.
func (s *playedSale) visit(ctx context.Context, buyer, round int) error {
	token, err := s.tokens.Issue("buyer-"+strconv.Itoa(buyer), nil, tokenLifetime)
	if err != nil {
		return err
	}
	if _, err := s.timed(ctx, token, look, variables{"id": s.skuID}); err != nil {
		return err
	}

	// The offset keeps those who send twice from being just those who walk away.
	twice := among(buyer+buyer/100, s.RetryPercent)
	orderID, err := s.order(ctx, token, round, twice)
	switch {
	case err != nil:
		return err
	case orderID == "":
		s.update(func() { s.refused = append(s.refused, buyer) })
		return nil
	case round == 0 && among(buyer, s.AbandonPercent):
		s.update(func() { s.abandoned++ })
		return nil
	}
	return s.pay(ctx, orderID, twice)
}

// order gives the id of the buyer's order, or "" if they got none.
func (s *playedSale) order(ctx context.Context, token string, round int, twice bool) (string, error) {
	deadline := time.Now().Add(recovery)
	for attempt := 0; ; attempt++ {
		vars := variables{"id": s.skuID, "key": fmt.Sprint(round, "-", attempt)}
		got, err := s.timed(ctx, token, place, vars)
		if err == nil && twice {
			first := got
			if got, err = s.timed(ctx, token, place, vars); err == nil && first.Order.ID != "" && got.Order.ID != first.Order.ID {
				s.problem("order %s was sent again, and the answer was order %q and error %q", first.Order.ID, got.Order.ID, got.refusal())
			}
		}
		switch code := got.refusal(); {
		case err != nil:
			return "", err
		case code == "":
			return got.Order.ID, nil
		case code != sale.SoldOut && code != sale.TimedOut:
			s.problem("a buyer's order was refused with %s", code)
			return "", nil
		case round == 0:
			return "", nil
		case time.Now().After(deadline):
			s.problem("a free unit could not be bought for %v", recovery)
			return "", nil
		}
		time.Sleep(pollInterval)
	}
}

func (s *playedSale) pay(ctx context.Context, orderID string, twice bool) error {
	vars := variables{"id": orderID, "reference": "payment-" + orderID}
	got, err := s.timed(ctx, s.staff, pay, vars)
	if err == nil && twice {
		var again answer
		if again, err = s.timed(ctx, s.staff, pay, vars); err == nil && again.refusal() != got.refusal() {
			s.problem("the payment of order %s was answered with error %q, and its repeat with %q", orderID, got.refusal(), again.refusal())
		}
	}
	switch {
	case err != nil:
	case got.Order.Status == sale.Paid:
		s.update(func() { s.paid++ })
	case got.refusal() == sale.RefundRequired:
		s.update(func() { s.late++ })
	default:
		s.problem("a payment was refused with %s", got.refusal())
	}
	return err
}

// timed is call, on the record.
func (s *playedSale) timed(ctx context.Context, token string, op operation, vars variables) (answer, error) {
	began := s.now()
	got, tries, err := s.client.call(ctx, token, op, vars)
	name := op.name
	switch {
	case err != nil:
	case op == look:
		s.sawStock(got.Stock)
	case op == place && got.refusal() == "":
		s.sawStock(got.Order.Sku.Stock)
	case op == place:
		name = refusedOrders
	}
	s.answered(name, began, tries)
	return got, err
}
