package testenv

import (
	"cmp"
	"context"
	"crypto/rand"
)

// OrderUpdated is the subscription to the order $id or, without that variable,
// to every order that the caller may read.
const OrderUpdated = `subscription($id: ID) { orderUpdated(id: $id) { ` + OrderFields + ` } }`

const (
	orderPayload = `{ order { ` + OrderFields + ` } errors { ` + ErrorFields + ` } }`

	skuQuery           = `query($id: ID!) { sku(id: $id) { ` + SkuFields + ` } }`
	orderQuery         = `query($id: ID!) { order(id: $id) { ` + OrderFields + ` } }`
	upsertSkusMutation = `mutation($input: [SkuInput!]!) { upsertSkus(input: $input) { skus { ` + SkuFields + ` } errors { ` + ErrorFields + ` } } }`
	placeOrderMutation = `mutation($input: PlaceOrderInput!) { placeOrder(input: $input) ` + orderPayload + ` }`
	cancelMutation     = `mutation($id: ID!) { cancelOrder(id: $id) ` + orderPayload + ` }`
	payMutation        = `mutation($id: ID!, $reference: String!) { markOrderPaid(id: $id, paymentReference: $reference) ` + orderPayload + ` }`
	refundMutation     = `mutation($id: ID!, $restock: Boolean!) { markOrderRefunded(id: $id, restock: $restock) ` + orderPayload + ` }`
)

// Call posts an operation that has one top-level field, and decodes that
// field. Top-level errors come back as Errors, as they do from all the Try
// methods below.
func Call[T any](ctx context.Context, c *Client, query string, vars Vars) (T, error) {
	response, err := c.TryPost(ctx, query, vars)
	if err != nil {
		var none T
		return none, err
	}
	return Field[T](response)
}

// TryUpsertSkus creates or changes SKUs.
func (c *Client) TryUpsertSkus(ctx context.Context, input ...SkuInput) (SkusPayload, error) {
	return Call[SkusPayload](ctx, c, upsertSkusMutation, Vars{"input": append([]SkuInput{}, input...)})
}

// UpsertSkus creates or changes SKUs. It is for setting up, so even a
// UserError fails the test.
func (c *Client) UpsertSkus(input ...SkuInput) []Sku {
	c.t.Helper()
	payload, err := c.TryUpsertSkus(c.t.Context(), input...)
	if len(payload.Errors) > 0 {
		c.t.Fatalf("upsertSkus: %+v", payload.Errors)
	}
	return must(c.t, payload.Skus, err)
}

// TrySku returns a SKU, or nil if there is none.
func (c *Client) TrySku(ctx context.Context, id string) (*Sku, error) {
	return Call[*Sku](ctx, c, skuQuery, Vars{"id": id})
}

// Sku returns a SKU, or nil if there is none.
func (c *Client) Sku(id string) *Sku {
	c.t.Helper()
	sku, err := c.TrySku(c.t.Context(), id)
	return must(c.t, sku, err)
}

// TryOrder returns an order, or nil if the caller can see none.
func (c *Client) TryOrder(ctx context.Context, id string) (*Order, error) {
	return Call[*Order](ctx, c, orderQuery, Vars{"id": id})
}

// Order returns an order, or nil if the caller can see none.
func (c *Client) Order(id string) *Order {
	c.t.Helper()
	order, err := c.TryOrder(c.t.Context(), id)
	return must(c.t, order, err)
}

// TryPlaceOrder places an order.
func (c *Client) TryPlaceOrder(ctx context.Context, in OrderInput) (OrderPayload, error) {
	if in.Key == "" {
		in.Key = rand.Text()
	}
	input := Vars{"skuId": in.Sku, "idempotencyKey": in.Key, "quantity": cmp.Or(in.Quantity, 1), "wait": !in.NoWait}
	return Call[OrderPayload](ctx, c, placeOrderMutation, Vars{"input": input})
}

// PlaceOrder places an order. A refusal is in the payload.
func (c *Client) PlaceOrder(in OrderInput) OrderPayload {
	c.t.Helper()
	payload, err := c.TryPlaceOrder(c.t.Context(), in)
	return must(c.t, payload, err)
}

// Buy orders one unit under a new key, and fails the test unless the order is
// CONFIRMED.
func (c *Client) Buy(sku string) Order {
	c.t.Helper()
	payload := c.PlaceOrder(OrderInput{Sku: sku})
	if payload.Outcome() != "CONFIRMED" {
		c.t.Fatalf("buy %s: %s %+v", sku, payload.Outcome(), payload.Errors)
	}
	return *payload.Order
}

// TryCancelOrder cancels an order.
func (c *Client) TryCancelOrder(ctx context.Context, id string) (OrderPayload, error) {
	return Call[OrderPayload](ctx, c, cancelMutation, Vars{"id": id})
}

// CancelOrder cancels an order. A refusal is in the payload.
func (c *Client) CancelOrder(id string) OrderPayload {
	c.t.Helper()
	payload, err := c.TryCancelOrder(c.t.Context(), id)
	return must(c.t, payload, err)
}

// TryMarkOrderPaid records a payment.
func (c *Client) TryMarkOrderPaid(ctx context.Context, id, reference string) (OrderPayload, error) {
	return Call[OrderPayload](ctx, c, payMutation, Vars{"id": id, "reference": reference})
}

// MarkOrderPaid records a payment. A refusal is in the payload.
func (c *Client) MarkOrderPaid(id, reference string) OrderPayload {
	c.t.Helper()
	payload, err := c.TryMarkOrderPaid(c.t.Context(), id, reference)
	return must(c.t, payload, err)
}

// TryMarkOrderRefunded records a refund.
func (c *Client) TryMarkOrderRefunded(ctx context.Context, id string, restock bool) (OrderPayload, error) {
	return Call[OrderPayload](ctx, c, refundMutation, Vars{"id": id, "restock": restock})
}

// MarkOrderRefunded records a refund. A refusal is in the payload.
func (c *Client) MarkOrderRefunded(id string, restock bool) OrderPayload {
	c.t.Helper()
	payload, err := c.TryMarkOrderRefunded(c.t.Context(), id, restock)
	return must(c.t, payload, err)
}
