package faults_test

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"flashsale/internal/testenv"
)

// ask sends one request about a purchase, and records the answer. All but place need the order's id to be known.
func (s *sale) ask(ctx context.Context, p *purchase, r request) answer {
	client := s.staff[r.node]
	if r.action != pay && r.action != refund {
		client = s.nodes[r.node].Buyer(p.buyer)
	}
	var payload testenv.OrderPayload
	var err error
	a := answer{request: r, sent: time.Now()}
	switch r.action {
	case place:
		payload, err = client.TryPlaceOrder(ctx, testenv.OrderInput{Sku: p.sku, Key: p.key, Quantity: r.quantity, NoWait: r.noWait})
	case pay:
		payload, err = client.TryMarkOrderPaid(ctx, p.id(), r.reference)
	case cancel:
		payload, err = client.TryCancelOrder(ctx, p.id())
	case refund:
		payload, err = client.TryMarkOrderRefunded(ctx, p.id(), r.restock)
	default:
		if payload.Order, err = client.TryOrder(ctx, p.id()); payload.Order == nil {
			a.code = "NOT_FOUND"
		}
	}
	a.received, a.order = time.Now(), stateOf(payload.Order)
	if len(payload.Errors) > 0 {
		a.code = payload.Errors[0].Code
	}
	if _, answered := errors.AsType[testenv.Errors](err); answered {
		a.code, a.message = testenv.Code(err), err.Error()
		if a.code != "UNAVAILABLE" {
			a.code = broken
		}
	} else if err != nil {
		a.code = unknown
	}
	if a.code == "UNAVAILABLE" {
		a.code = unknown
	}
	if r.action == place && a.order.exists() && p.id() == "" {
		s.orders.Add(1)
	}
	p.add(a)
	return a
}

// follow subscribes to an order, and records its events until it has settled or ctx ends.
func (s *sale) follow(ctx context.Context, p *purchase, node int, transport testenv.Transport) {
	a := answer{request: request{action: watch, node: node}, sent: time.Now()}
	stream, err := s.nodes[node].Buyer(p.buyer).TrySubscribe(ctx, transport, testenv.OrderUpdated, testenv.Vars{"id": p.id()})
	if err != nil {
		return
	}
	defer stream.Close()
	for !a.order.settled() {
		event, err := stream.Next(time.Second)
		if err != nil {
			return
		}
		order, err := testenv.Field[*testenv.Order](event)
		if err != nil {
			return
		}
		a.received, a.follows, a.order = time.Now(), a.order, stateOf(order)
		p.add(a)
	}
}

func stateOf(o *testenv.Order) state {
	if o == nil {
		return state{}
	}
	cents, _ := strconv.ParseInt(strings.ReplaceAll(cmp.Or(o.Total.Amount, "0"), ".", ""), 10, 64)
	return state{id: o.ID, status: o.Status, reference: o.PaymentReference, quantity: o.Quantity, version: o.Version, cents: cents}
}

// upsertCampaign reports whether the edit was surely made.
func (s *sale) upsertCampaign(node int, input testenv.Vars) bool {
	payload, err := testenv.Call[struct{ Errors []testenv.UserError }](s.t.Context(), s.staff[node],
		`mutation($input: CampaignInput!) { upsertCampaign(input: $input) { errors { code } } }`, testenv.Vars{"input": input})
	return err == nil && len(payload.Errors) == 0
}

// upsert sends an edit, and reports whether it was surely made.
func (s *sale) upsert(ctx context.Context, node int, input testenv.SkuInput) bool {
	if total, ok := input["total"].(int); ok {
		s.offer(input["id"].(string), total)
	}
	payload, err := s.staff[node].TryUpsertSkus(ctx, input)
	return err == nil && len(payload.Errors) == 0
}
