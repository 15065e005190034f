package sale

// Cause says why a SKU is in a Change. Each cause invalidates at least what those before it do.
type Cause uint8

const (
	// Ordered means that its orders changed, and its status did not.
	Ordered Cause = iota + 1
	// Flipped means that its orders changed, and it sold out or came back.
	Flipped
	// Edited means that staff created or changed it.
	Edited
)

// SkuChange is a SKU as a transaction left it.
type SkuChange struct {
	Sku   *Sku  `json:"s"`
	Cause Cause `json:"c"`
}

// Change is what a committed transaction has to tell Redis and the other nodes. It holds
// versioned states and no differences, so hearing it twice or late does no harm.
// The SKU of each order is among the SKUs, at a version that includes the order.
type Change struct {
	Skus      []SkuChange `json:"skus,omitempty"`
	Orders    []*Order    `json:"orders,omitempty"`
	Campaigns []*Campaign `json:"campaigns,omitempty"`
}

// Empty reports whether nothing changed.
func (c Change) Empty() bool { return len(c.Skus)+len(c.Orders)+len(c.Campaigns) == 0 }

// OrderEvent is something that the shop's other systems must hear of.
type OrderEvent struct {
	// Order is the order just after the event. Its status names the event, unless a payment was rejected.
	Order *Order
	// RejectedPayment is the reference of a payment that bought nothing, or empty.
	RejectedPayment string
}
