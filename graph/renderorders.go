package graph

import (
	"context"
	"io"

	"github.com/99designs/gqlgen/graphql"

	"flashsale/internal/orders"
	"flashsale/internal/sale"
)

// outcomeKey is what a crowd's orders and refusals have in common. An outcome is rendered from
// its key alone, with a hole for the id, so the bytes hold nothing of the buyer who came first.
type outcomeKey struct {
	shape shape
	// status is empty if there is no order.
	status            sale.OrderStatus
	quantity, version int
	unitPrice         sale.Money
	failure, code     sale.ErrorCode
	message           string
}

func (k *outcomeKey) setOrder(o *sale.Order) {
	k.status, k.quantity, k.version = o.Status, o.Quantity, o.Version
	if o.UnitPrice != nil {
		k.unitPrice = *o.UnitPrice
	}
	if o.Failure != nil {
		k.failure = *o.Failure
	}
}

func (k outcomeKey) result() *orders.Result {
	result := &orders.Result{}
	if k.code != "" {
		result.Problem = &sale.UserError{Code: k.code, Message: k.message}
	}
	if k.status == "" {
		return result
	}
	result.Order = &sale.Order{ID: hole, Status: k.status, Quantity: k.quantity, Version: k.version}
	if k.unitPrice != (sale.Money{}) {
		result.Order.UnitPrice = &k.unitPrice
	}
	if k.failure != "" {
		result.Order.Failure = &k.failure
	}
	return result
}

func (p place) order(ctx context.Context, order *sale.Order) graphql.Marshaler {
	if order == nil || !p.renderable || order.ID == hole {
		return nil
	}
	key := outcomeKey{shape: p.shape}
	key.setOrder(order)
	return p.outcome(key, order.ID, func(r *orders.Result) graphql.Marshaler {
		return p.generated()._Order(ctx, p.field.Selections, r.Order)
	})
}

// payload renders a refusal whatever is selected of the order, which is null.
func (p place) payload(ctx context.Context, result *orders.Result) graphql.Marshaler {
	if result == nil || p.shape == (shape{}) || (result.Order != nil && !p.renderable) || (result.Problem != nil && result.Problem.Field != nil) {
		return nil
	}
	key, id := outcomeKey{shape: p.shape}, ""
	if result.Order != nil {
		key.setOrder(result.Order)
		id = result.Order.ID
	}
	if result.Problem != nil {
		key.code, key.message = result.Problem.Code, result.Problem.Message
	}
	return p.outcome(key, id, func(r *orders.Result) graphql.Marshaler {
		return p.generated()._OrderPayload(ctx, p.field.Selections, r)
	})
}

func (p place) outcome(key outcomeKey, orderID string, render func(*orders.Result) graphql.Marshaler) graphql.Marshaler {
	json, ok := p.outcomes.Get(key, nil)
	if !ok {
		json = marshal(render(key.result()))
		p.outcomes.Set(key, json)
	}
	return graphql.WriterFunc(func(w io.Writer) { writeFilled(w, json, orderID) })
}
