package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"flashsale/internal/testenv"
)

func TestAnIdentityProvider(t *testing.T) {
	t.Parallel()
	old, next := testenv.NewKey(t, "RS256"), testenv.NewKey(t, "ES256")
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		provider := testenv.StartProvider(t, old)
		shop = shop.With(provider.Options("till", "auth|boss")...)
		if !shop.IsEmbedded() {
			shop = shop.With(testenv.NoSecret())
		}
		a, b := twoNodes(shop)
		admin := testenv.Vars{"scope": "openid " + testenv.ScopeAdmin}
		a.Client(old.Token("auth|boss", admin)).UpsertSkus(testenv.NewSku("shoe", 100))
		order := b.Client(old.Token("auth|ann", nil)).Buy("shoe")
		equal(t, "the buyer", order.BuyerID, "auth|ann")

		pretender := b.Client(old.Token("auth|bob", admin))
		_, err := pretender.TryUpsertSkus(t.Context(), testenv.NewSku("shoe", 1))
		equal(t, "an edit by a subject who is not listed", testenv.Code(err), "FORBIDDEN")
		equal(t, "another's order", pretender.Order(order.ID), nil)
		equal(t, "a listed subject without the scope", b.Client(old.Token("till", nil)).Order(order.ID), nil)
		for what, token := range map[string]string{
			"another audience": old.Token("ann", testenv.Vars{"aud": "other"}), "another issuer": old.Token("ann", testenv.Vars{"iss": "other"}),
			"an unpublished key": next.Token("ann", nil), "an empty secret": testenv.Token("", "ann", time.Hour),
		} {
			equal(t, what, b.Client(token).Post(ordersQuery, nil).Code(), "UNAUTHENTICATED")
		}

		provider.Publish(next)
		equal(t, "a crowd with a new key", tally(crowd(t, 40, func(i int) (testenv.OrderPayload, error) {
			return insist(t, []*testenv.Node{a, b}[i%2].Client(next.Token(numbered("fan", i), nil)), testenv.OrderInput{Sku: "shoe", Key: "k"})
		})), map[string]int{"CONFIRMED": 40})
		equal(t, "a new token with the withdrawn key", b.Client(old.Token("cy", nil)).Post(ordersQuery, nil).Code(), "UNAUTHENTICATED")
		provider.Publish()
		b.Client(next.Token("di", nil)).Buy("shoe")
	})
}

func TestWrongProviderSettingsAreNamed(t *testing.T) {
	t.Parallel()
	provider := testenv.StartProvider(t, testenv.NewKey(t, "ES256"))
	shop := testenv.Embedded(t, provider.Options()...)
	for _, name := range []string{"FLASHSALE_JWKS_URL", "FLASHSALE_JWT_ISSUER", "FLASHSALE_JWT_AUDIENCE"} {
		refused(t, shop.With(testenv.Env(name, "")).Run("serve"), name)
	}
	provider.Publish()
	refused(t, shop.Run("serve"), "FLASHSALE_JWKS_URL")
}

func TestEveryStreamEndsWithAProvidersToken(t *testing.T) {
	t.Parallel()
	key := testenv.NewKey(t, "ES256")
	node := testenv.Embedded(t, testenv.StartProvider(t, key).Options()...).Start()
	startDrop(t, roomOf(time.Hour, 1, 300), 5, node)
	joins(t, node.Buyer("ann"), nil)
	expiry := time.Now().Add(8 * time.Second).Truncate(time.Second)
	brief := node.Client(key.Token("ann", testenv.Vars{"exp": expiry.Unix()}))
	socket := brief.Dial()
	var overSSE []testenv.Stream
	for _, query := range []string{queueUpdated, `subscription { skuUpdated(ids: ["m"]) { viewerAllowance } }`} {
		overSSE = append(overSSE, brief.Subscribe(testenv.SSE, query, nil))
		testenv.Await[any](t, overSSE[len(overSSE)-1], nil)
		testenv.Await[any](t, socket.Subscribe(query, nil), nil)
	}
	equal(t, "the close code", websocket.CloseStatus(socket.End(testenv.Patience)), 4403)
	equal(t, "it lasted until the expiry", time.Until(expiry) < 10*time.Millisecond, true)
	for _, stream := range overSSE {
		equal(t, "the end of SSE", testenv.Code(stream.End(testenv.Patience)), "UNAUTHENTICATED")
	}
}

func TestBuyerRateCountsEveryMutation(t *testing.T) {
	t.Parallel()
	// A burst of one mutation, and no more for the length of the test.
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		node := shop.Start()
		node.Admin().UpsertSkus(unlimited("shoe", 10))
		editCampaign(t, "drop", roomOf(time.Hour, 1, 300), node)
		ann := node.Buyer("ann")
		order := ann.Buy("shoe")
		equal(t, "an order", ann.PlaceOrder(testenv.OrderInput{Sku: "shoe"}).Outcome(), "RATE_LIMITED")
		equal(t, "a cancel", ann.CancelOrder(order.ID).Outcome(), "RATE_LIMITED")
		equal(t, "joining", joins(t, ann, nil), "RATE_LIMITED")
		equal(t, "another token", outcomeOf(node.Buyer("ann", "openid"), "shoe"), "RATE_LIMITED")
		contains(t, "on a socket", string(ann.Dial().Do(joinQueue, nil).Data), "RATE_LIMITED")
		equal(t, "a read", ann.Order(order.ID).Status, "CONFIRMED")
		node.Buyer("bob").Buy("shoe")
		for range 3 {
			node.Staff(testenv.ScopeOrders).Buy("shoe")
		}
		equal(t, "stock", ann.Sku("shoe").Stock, 5)
	}, testenv.Env("FLASHSALE_BUYER_RATE", "0.001"))
}

func TestBuyerRateCountsAliases(t *testing.T) {
	t.Parallel()
	node := testenv.Embedded(t).Start()
	node.Admin().UpsertSkus(unlimited("shoe", 0))
	const aliases, burst, perSecond = 150, 100, 20
	var document strings.Builder
	for i := range aliases {
		fmt.Fprintf(&document, `a%d: placeOrder(input: $in) { errors { code } } `, i)
	}
	began := time.Now()
	reply := node.Buyer("ann").Post("mutation($in: PlaceOrderInput!) {"+document.String()+"}", testenv.Vars{"in": testenv.Vars{"skuId": "shoe", "idempotencyKey": "k"}})
	noError(t, reply.Err())
	ran, limited := strings.Count(string(reply.Data), "SOLD_OUT"), strings.Count(string(reply.Data), "RATE_LIMITED")
	if ran+limited != aliases || ran < burst || ran > burst+int(time.Since(began).Seconds()*perSecond) {
		t.Errorf("%d ran and %d were limited in %v", ran, limited, time.Since(began))
	}
	becomes(t, "a moment later", func() string { return outcomeOf(node.Buyer("ann"), "shoe") }, "SOLD_OUT")
}
