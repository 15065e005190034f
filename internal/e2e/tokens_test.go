package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"flashsale/internal/testenv"
)

func TestTokenCommandAndScopes(t *testing.T) {
	t.Parallel()
	shop := testenv.Embedded(t)
	node := shop.Start()
	node.Admin().UpsertSkus(testenv.NewSku("shoe", 10))
	order := node.Client(shop.MustRun("token", "--buyer", "ann")).Buy("shoe")
	equal(t, "buyer", order.BuyerID, "ann")

	for args, may := range map[string]struct{ edit, read bool }{
		"--buyer ann":                            {false, true},
		"--buyer bob":                            {false, false},
		"--buyer bob --scope openid":             {false, false},
		"--buyer bob --scope flashsale:catalog":  {true, false},
		"--buyer bob --scope flashsale:orders":   {false, true},
		"--buyer bob --scope flashsale:payments": {false, true},
		"--admin":                                {true, true},
	} {
		client := node.Client(shop.MustRun(strings.Fields("token " + args)...))
		_, err := client.TryUpsertSkus(t.Context(), testenv.NewSku("hat", 1))
		equal(t, args+": an edit", testenv.Code(err), map[bool]string{false: "FORBIDDEN"}[may.edit])
		equal(t, args+": sees the order", client.Order(order.ID) != nil, may.read)
		equal(t, args+": lists the order", len(listed(t, client, ordersQuery, nil)) == 1, may.read)
	}

	var claims jwt.RegisteredClaims
	earliest := time.Now().Add(48 * time.Hour).Truncate(time.Second)
	_, err := jwt.ParseWithClaims(shop.MustRun("token", "--admin", "--ttl", "48h"), &claims, func(*jwt.Token) (any, error) { return []byte(shop.Secret()), nil })
	noError(t, err)
	if expiry := claims.ExpiresAt; expiry.Before(earliest) || expiry.After(time.Now().Add(48*time.Hour)) {
		t.Errorf("a token for 48 hours expires at %v", expiry)
	}

	for args, named := range map[string]string{"": "--buyer", "--admin --ttl 0s": "--ttl", "--admin --scope flashsale:amdin": "--scope"} {
		refused(t, shop.Run(strings.Fields("token "+args)...), named)
	}
}

func TestBadTokensAreRefused(t *testing.T) {
	t.Parallel()
	shop := testenv.Embedded(t)
	node := shop.Start()
	node.Admin().UpsertSkus(testenv.NewSku("shoe", 10))
	sign := func(method jwt.SigningMethod, key any, claims jwt.MapClaims) string {
		token, err := jwt.NewWithClaims(method, claims).SignedString(key)
		noError(t, err)
		return token
	}

	for name, token := range map[string]string{
		"none at all":    "",
		"not a JWT":      "nonsense",
		"alg none":       sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, jwt.MapClaims{"sub": "ann", "exp": time.Now().Add(time.Hour).Unix()}),
		"another secret": testenv.Token(strings.Repeat("s", 32), "ann", time.Hour, testenv.ScopeAdmin),
		"no exp":         sign(jwt.SigningMethodHS256, []byte(shop.Secret()), jwt.MapClaims{"sub": "ann"}),
		"expired":        node.Token("ann", -time.Second, testenv.ScopeAdmin),
		"no buyer":       node.Token("", time.Hour, testenv.ScopeAdmin),
	} {
		client := node.Client(token)
		for _, operation := range []string{
			`mutation { placeOrder(input: {skuId: "shoe", idempotencyKey: "k"}) { order { id } } }`,
			`mutation { upsertSkus(input: [{id: "shoe", total: 0}]) { skus { id } } }`,
			`{ order(id: "x") { id } }`,
			ordersQuery,
		} {
			equal(t, name, client.Post(operation, nil).Code(), "UNAUTHENTICATED")
		}
		equal(t, name+", over SSE", testenv.Code(client.Subscribe(testenv.SSE, testenv.OrderUpdated, nil).End(testenv.Patience)), "UNAUTHENTICATED")
		if socket, err := client.TryDial(t.Context()); err == nil {
			equal(t, name+", over a socket", socket.Do(ordersQuery, nil).Code(), "UNAUTHENTICATED")
		}
	}
	equal(t, "stock", node.Anonymous().Sku("shoe").Stock, 10)
}
