package sale

import "time"

// OrderStatus is where an order stands.
type OrderStatus string

const (
	Pending   OrderStatus = "PENDING"
	Confirmed OrderStatus = "CONFIRMED"
	Paid      OrderStatus = "PAID"
	Cancelled OrderStatus = "CANCELLED"
	Expired   OrderStatus = "EXPIRED"
	Refunded  OrderStatus = "REFUNDED"
	Failed    OrderStatus = "FAILED"
)

const (
	// MaxQuantity is the most units in one order.
	MaxQuantity = 1_000_000
	// MaxKeyBytes is the longest idempotency key.
	MaxKeyBytes = 128
	// MaxBuyerBytes is the longest id of a buyer.
	MaxBuyerBytes = 255
	// MaxReferenceBytes is the longest payment reference.
	MaxReferenceBytes = 255
)

// Order is one version of an order. A change makes a new value, so orders can be shared between goroutines.
type Order struct {
	ID      string `json:"id"`
	BuyerID string `json:"b"`
	SkuID   string `json:"s"`
	// CampaignID is the campaign whose rules the order was accepted under; empty if none.
	CampaignID string `json:"cmp,omitempty"`
	Key        string `json:"-"`
	Quantity   int    `json:"q"`
	// UnitPrice is nil while PENDING and if FAILED.
	UnitPrice *Money      `json:"p,omitempty"`
	Status    OrderStatus `json:"st"`
	Failure   *ErrorCode  `json:"f,omitempty"`
	Restocked bool        `json:"r,omitempty"`
	// Version is 0 while PENDING, and rises by one with every change.
	Version int `json:"v"`
	// SkuVersion is the SKU's version that includes the order's last change.
	SkuVersion       int64    `json:"sv"`
	CreatedAt        Instant  `json:"c"`
	UpdatedAt        Instant  `json:"u"`
	PaidAt           *Instant `json:"paid,omitempty"`
	ExpiresAt        *Instant `json:"exp,omitempty"`
	PaymentReference *string  `json:"ref,omitempty"`
}

// Total is the price of all the order's units, or nil if it has no price.
func (o *Order) Total() *Money {
	if o.UnitPrice == nil {
		return nil
	}
	return &Money{o.UnitPrice.Minor * int64(o.Quantity), o.UnitPrice.CurrencyCode}
}

// Held is the units that count against the buyer's limit.
func (o *Order) Held() int {
	if o.Status == Confirmed || o.Status == Paid {
		return o.Quantity
	}
	return 0
}

// Taken is the units that count against the stock.
func (o *Order) Taken() int {
	if o.Status == Refunded && !o.Restocked {
		return o.Quantity
	}
	return o.Held()
}

func (o *Order) next(status OrderStatus, now Instant) *Order {
	next := *o
	// Nodes' clocks differ by a little, and updatedAt must not go backwards.
	next.Status, next.Version, next.UpdatedAt = status, o.Version+1, max(now, o.UpdatedAt)
	return &next
}

// Confirm settles a pending order on the SKU's present terms.
func (o *Order) Confirm(sku *Sku, now Instant) *Order {
	next := o.next(Confirmed, now)
	next.UnitPrice = new(sku.Price)
	if sku.HoldSeconds != nil {
		next.ExpiresAt = new(next.UpdatedAt.Add(time.Duration(*sku.HoldSeconds) * time.Second))
	}
	return next
}

// Fail settles a pending order that cannot be confirmed.
func (o *Order) Fail(reason ErrorCode, now Instant) *Order {
	next := o.next(Failed, now)
	next.Failure = &reason
	return next
}

// Move is a step in a settled order's life. It gives the order afterwards, which
// is the same pointer if nothing changed, and the code of a refusal.
type Move func(o *Order, now Instant) (*Order, ErrorCode)

// Cancel gives a confirmed order's units back.
func Cancel(o *Order, now Instant) (*Order, ErrorCode) {
	switch o.Status {
	case Confirmed:
		return o.next(Cancelled, now), ""
	case Cancelled:
		return o, ""
	}
	return o, InvalidState
}

// Expire ends a hold that has fallen due.
func Expire(o *Order, now Instant) (*Order, ErrorCode) {
	if o.Status != Confirmed || o.ExpiresAt == nil || now < *o.ExpiresAt {
		return o, InvalidState
	}
	return o.next(Expired, now), ""
}

// Pay records a payment. One that buys nothing is RefundRequired.
func Pay(reference string) Move {
	return func(o *Order, now Instant) (*Order, ErrorCode) {
		if o.Status == Confirmed {
			next := o.next(Paid, now)
			next.PaidAt, next.PaymentReference = new(next.UpdatedAt), &reference
			return next, ""
		}
		if o.PaymentReference != nil && *o.PaymentReference == reference {
			return o, ""
		}
		return o, RefundRequired
	}
}

// Refund records that a paid order's money went back. The first call's choice of restock stands.
func Refund(restock bool) Move {
	return func(o *Order, now Instant) (*Order, ErrorCode) {
		switch o.Status {
		case Paid:
			next := o.next(Refunded, now)
			next.Restocked = restock
			return next, ""
		case Refunded:
			return o, ""
		}
		return o, InvalidState
	}
}

// OrderFilter narrows a list of orders. Nil fields allow anything.
type OrderFilter struct {
	SkuID        *string
	CampaignID   *string
	BuyerID      *string
	Status       []OrderStatus
	UpdatedSince *Instant
}

// OrderPosition is an order's place in the list of all orders.
type OrderPosition struct {
	CreatedAt Instant
	ID        string
}

// Position is the order's place in the list of all orders.
func (o *Order) Position() OrderPosition { return OrderPosition{o.CreatedAt, o.ID} }
