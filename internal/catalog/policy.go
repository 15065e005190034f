package catalog

import (
	"time"

	"flashsale/internal/sale"
)

// Policy says what an order invalidates. Staff edits invalidate everything under every policy.
type Policy string

const (
	// PolicyItem invalidates the SKU, and the list pages only when the SKU sells out or comes back.
	PolicyItem Policy = "item"
	// PolicyAll invalidates the SKU and the list pages.
	PolicyAll Policy = "all"
	// PolicyNone leaves both to their time to live.
	PolicyNone Policy = "none"
)

func (p Policy) invalidates(cause sale.Cause) (item, lists bool) {
	switch {
	case cause == sale.Edited || p == PolicyAll:
		return true, true
	case p == PolicyNone:
		return false, false
	}
	return true, cause == sale.Flipped
}

// ttl is a last resort, except under PolicyNone, where it bounds how far stock can lag at each cache level.
func (p Policy) ttl() time.Duration {
	if p == PolicyNone {
		return 30 * time.Second
	}
	return 10 * time.Minute
}
