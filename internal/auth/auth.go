// Package auth issues and checks tokens, and says what their holders may do.
package auth

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"flashsale/internal/sale"
)

// MinSecretBytes is the shortest HS256 secret.
const MinSecretBytes = 32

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
	rights    Rights
}

// Can reports whether the caller has a right.
func (c *Caller) Can(right Rights) bool { return c.rights&right == right }

// Sees reports whether the caller may read an order.
func (c *Caller) Sees(order *sale.Order) bool { return order.BuyerID == c.BuyerID || c.Can(ReadOrders) }

// Cancels reports whether the caller may cancel an order.
func (c *Caller) Cancels(order *sale.Order) bool {
	return order.BuyerID == c.BuyerID || c.Can(RecordPayments)
}

type claims struct {
	jwt.RegisteredClaims
	Scope string `json:"scope,omitempty"`
}

// Tokens signs and checks HS256 tokens.
type Tokens struct {
	secret []byte
	parser *jwt.Parser
}

// NewTokens refuses a secret that is short enough to guess.
func NewTokens(secret string) (*Tokens, error) {
	if len(secret) < MinSecretBytes {
		return nil, fmt.Errorf("it has %d bytes, and needs %d or more", len(secret), MinSecretBytes)
	}
	return &Tokens{[]byte(secret), jwt.NewParser(jwt.WithValidMethods([]string{"HS256"}), jwt.WithExpirationRequired())}, nil
}

// ErrExpired is the reason against a token whose time has passed.
var ErrExpired = errors.New("the token has expired")

var errSubject = fmt.Errorf("a token's sub names the buyer in 1 to %d bytes", sale.MaxBuyerBytes)

func validSubject(subject string) bool { return subject != "" && len(subject) <= sale.MaxBuyerBytes }

// Issue signs a token.
func (t *Tokens) Issue(subject string, scopes []string, ttl time.Duration) (string, error) {
	if !validSubject(subject) {
		return "", errSubject
	}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims{
		jwt.RegisteredClaims{Subject: subject, ExpiresAt: jwt.NewNumericDate(time.Now().Add(ttl))}, strings.Join(scopes, " "),
	}).SignedString(t.secret)
}

// Verify checks the value of an Authorization header. It gives nil for an empty one. Its errors are safe to show.
func (t *Tokens) Verify(authorization string) (*Caller, error) {
	if authorization == "" {
		return nil, nil
	}
	token := authorization
	if scheme, rest, ok := strings.Cut(authorization, " "); ok && strings.EqualFold(scheme, "Bearer") {
		token = strings.TrimSpace(rest)
	}
	var c claims
	_, err := t.parser.ParseWithClaims(token, &c, func(*jwt.Token) (any, error) { return t.secret, nil })
	switch {
	case errors.Is(err, jwt.ErrTokenExpired):
		return nil, ErrExpired
	case err != nil:
		return nil, fmt.Errorf("the token is not valid: %.200s", err.Error())
	case !validSubject(c.Subject):
		return nil, errSubject
	}
	caller := &Caller{BuyerID: c.Subject, ExpiresAt: c.ExpiresAt.Time}
	for scope := range strings.SplitSeq(c.Scope, " ") {
		caller.rights |= rightsOf[scope]
	}
	return caller, nil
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
