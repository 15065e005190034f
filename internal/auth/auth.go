// Package auth issues and checks tokens, and says what their holders may do.
package auth

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"flashsale/internal/sale"
)

// The scopes that a token may hold.
const (
	ScopeCatalog  = "flashsale:catalog"
	ScopeOrders   = "flashsale:orders"
	ScopePayments = "flashsale:payments"
	ScopeAdmin    = "flashsale:admin"
)

// Rights is a set of things that staff may do.
type Rights uint8

const (
	EditCatalog Rights = 1 << iota
	ReadOrders
	RecordPayments
)

var rightsOf = map[string]Rights{
	ScopeCatalog:  EditCatalog,
	ScopeOrders:   ReadOrders,
	ScopePayments: ReadOrders | RecordPayments,
	ScopeAdmin:    EditCatalog | ReadOrders | RecordPayments,
}

// StaffScopes lists the scopes that grant a right.
func StaffScopes() []string { return slices.Sorted(maps.Keys(rightsOf)) }

// Caller is the holder of a valid token.
type Caller struct {
	BuyerID   string
	ExpiresAt time.Time
	scope     string
	rights    Rights
}

// Can reports whether the caller has a right.
func (c *Caller) Can(right Rights) bool { return c.rights&right == right }

// IsStaff reports whether the caller has any right.
func (c *Caller) IsStaff() bool { return c.rights != 0 }

// MayEnter reports whether the caller has the scope, if any, that a campaign requires.
func (c *Caller) MayEnter(campaign *sale.Campaign) bool {
	if campaign.RequiredScope == nil {
		return true
	}
	// A staff scope that gave the caller no rights does not count here either.
	return slices.Contains(strings.Fields(c.scope), *campaign.RequiredScope) && c.Can(rightsOf[*campaign.RequiredScope])
}

// Sees reports whether the caller may read an order.
func (c *Caller) Sees(order *sale.Order) bool { return order.BuyerID == c.BuyerID || c.Can(ReadOrders) }

// Cancels reports whether the caller may cancel an order.
func (c *Caller) Cancels(order *sale.Order) bool {
	return order.BuyerID == c.BuyerID || c.Can(RecordPayments)
}

// Identity is what came of a request's token: a caller, a reason against it, or neither if it had none.
type Identity struct {
	Caller *Caller
	Err    error
}

type identityKey struct{}

// With attaches an identity to a request.
func With(ctx context.Context, identity Identity) context.Context {
	return context.WithValue(ctx, identityKey{}, identity)
}

// From gives a request's identity.
func From(ctx context.Context) Identity {
	identity, _ := ctx.Value(identityKey{}).(Identity)
	return identity
}
