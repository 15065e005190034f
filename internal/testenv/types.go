package testenv

import (
	"maps"
	"time"
)

// The selections that fill Sku, Order and UserError, for a test's own queries.
const (
	SkuFields = `id name description imageUrl price { amount currencyCode } compareAtPrice { amount currencyCode }
		stock total perBuyerLimit holdSeconds startsAt endsAt state status`
	OrderFields = `id buyerId sku { id } quantity total { amount currencyCode } status failure version
		createdAt updatedAt paidAt expiresAt paymentReference`
	ErrorFields = `code message field`
)

// Money is the API's Money. Here and below, null decodes to the zero value,
// which keeps Sku and Order comparable with ==.
type Money struct {
	Amount       string `json:"amount"`
	CurrencyCode string `json:"currencyCode"`
}

// Sku is the API's Sku.
type Sku struct {
	ID, Name, Description, ImageURL string
	Price, CompareAtPrice           Money
	Stock, Total                    int
	PerBuyerLimit, HoldSeconds      int
	StartsAt, EndsAt                time.Time
	State, Status                   string
}

// Order is the API's Order. Of its Sku, OrderFields selects only the id.
type Order struct {
	ID, BuyerID          string
	Sku                  Sku
	Quantity             int
	Total                Money
	Status, Failure      string
	Version              int
	CreatedAt, UpdatedAt time.Time
	PaidAt, ExpiresAt    time.Time
	PaymentReference     string
}

// UserError is the API's UserError.
type UserError struct {
	Code, Message string
	Field         []string
}

// OrderPayload answers a mutation on an order.
type OrderPayload struct {
	Order  *Order
	Errors []UserError
}

// Outcome returns the first error's code, or else the order's status, so that
// one comparison tells "CONFIRMED" from "SOLD_OUT".
func (p OrderPayload) Outcome() string {
	switch {
	case len(p.Errors) > 0:
		return p.Errors[0].Code
	case p.Order != nil:
		return p.Order.Status
	}
	return ""
}

// SkusPayload answers upsertSkus.
type SkusPayload struct {
	Skus   []Sku
	Errors []UserError
}

// OrderInput is the API's PlaceOrderInput.
type OrderInput struct {
	Sku string
	// Key is the idempotency key. If it is empty, a new one is made.
	Key string
	// Quantity is 1 if it is zero. To send a real zero, use Post.
	Quantity int
	NoWait   bool
}

// SkuInput is the API's SkuInput. It is a map because a field that is left out
// and one that is null mean different things.
type SkuInput map[string]any

// NewSku returns the input for a SKU that is on sale at once for 19.99 USD.
// The rest is left to the API's defaults: one for each buyer, and no expiry.
func NewSku(id string, total int) SkuInput {
	return SkuInput{"id": id, "name": "Item " + id, "price": USD("19.99"), "total": total}
}

// With returns a copy that has this field set; nil is an explicit null.
func (in SkuInput) With(field string, value any) SkuInput {
	out := maps.Clone(in)
	out[field] = value
	return out
}

// USD returns an amount in US dollars.
func USD(amount string) Money { return Money{Amount: amount, CurrencyCode: "USD"} }
