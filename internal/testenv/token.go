package testenv

import (
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// The staff scopes.
const (
	ScopeAdmin    = "flashsale:admin"
	ScopeCatalog  = "flashsale:catalog"
	ScopeOrders   = "flashsale:orders"
	ScopePayments = "flashsale:payments"
)

// tokenTTL outlasts the longest fault run.
const tokenTTL = 24 * time.Hour

// Token signs an HS256 token as a shop's login service would. Its expiry is
// rounded down to a second, and a negative ttl makes one that has expired.
func Token(secret, subject string, ttl time.Duration, scopes ...string) string {
	claims := jwt.MapClaims{"sub": subject, "exp": time.Now().Add(ttl).Unix()}
	if len(scopes) > 0 {
		claims["scope"] = strings.Join(scopes, " ")
	}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret))
	if err != nil {
		panic(err) // These claims always encode, and HMAC takes any key.
	}
	return token
}

// Token signs a token with the node's secret.
func (n *Node) Token(subject string, ttl time.Duration, scopes ...string) string {
	return Token(n.secret, subject, ttl, scopes...)
}

// Client returns a client that sends this token, valid or not.
func (n *Node) Client(token string) *Client { return NewClient(n.t, n.URL, token) }

// Anonymous returns a client without a token.
func (n *Node) Anonymous() *Client { return n.Client("") }

// Buyer returns a client for this buyer.
func (n *Node) Buyer(id string, scopes ...string) *Client {
	return n.Client(n.Token(id, tokenTTL, scopes...))
}

// Staff returns a client that has only these scopes.
func (n *Node) Staff(scopes ...string) *Client { return n.Buyer("staff", scopes...) }

// Admin returns a client that has every staff permission.
func (n *Node) Admin() *Client { return n.Buyer("admin", ScopeAdmin) }
