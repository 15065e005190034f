package e2e

import (
	"strings"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

// The cases share their nodes, which are slow to start, and each has SKUs of its own.
func TestOrderRules(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		a, b := twoNodes(shop)
		refusalsCostNothing(t, a, b)
		badInputTakesNoStock(t, a, b)
		limitHoldsUnderABurst(t, a, b)
		retryIsTheSameOrder(t, a, b)
		savingAgainKeepsWhatIsSold(t, a, b)
		lookAlikesAreDistinct(t, a, b)
		eachFieldShowsItsOwnStock(t, a, b)
		allowanceIsTheViewers(t, a, b)
		windowFollowsTheClock(t, a, b)
	})
}

func outcome(node *testenv.Node, buyer, sku string, quantity int) string {
	return node.Buyer(buyer).PlaceOrder(testenv.OrderInput{Sku: sku, Quantity: quantity}).Outcome()
}

func refusalsCostNothing(t *testing.T, a, b *testenv.Node) {
	a.Admin().UpsertSkus(testenv.NewSku("early", 3).With("startsAt", time.Now().Add(time.Hour)))
	tooSoon := testenv.OrderInput{Sku: "early", Key: "k"}
	equal(t, "before the start", b.Buyer("bob").PlaceOrder(tooSoon).Outcome(), "NOT_STARTED")
	a.Admin().UpsertSkus(testenv.SkuInput{"id": "early", "startsAt": nil})

	clicks := crowd(t, 10, func(i int) (testenv.OrderPayload, error) {
		return insist(t, []*testenv.Node{a, b}[i%2].Buyer("ann"), testenv.OrderInput{Sku: "early", Key: numbered("click", i)})
	})

	equal(t, "ten clicks", tally(clicks), map[string]int{"CONFIRMED": 1, "LIMIT_EXCEEDED": 9})
	equal(t, "the refused key", b.Buyer("bob").PlaceOrder(tooSoon).Outcome(), "CONFIRMED")
	a.Buyer("cy").Buy("early")
	stockBecomes(t, "early", 0, a, b)
}

func badInputTakesNoStock(t *testing.T, a, b *testenv.Node) {
	a.Admin().UpsertSkus(unlimited("yacht", 4).With("price", testenv.USD("10000000.00")))
	for _, bad := range []struct {
		field, code string
		value       any
	}{
		{"quantity", "INVALID_INPUT", 0}, {"quantity", "INVALID_INPUT", -1}, {"quantity", "INVALID_INPUT", 2147483647},
		{"idempotencyKey", "INVALID_INPUT", ""}, {"idempotencyKey", "INVALID_INPUT", strings.Repeat("k", 129)},
		{"idempotencyKey", "INVALID_INPUT", strings.Repeat("é", 65)},
		{"skuId", "NOT_FOUND", "no such thing"}, {"skuId", "NOT_FOUND", "yacht "}, {"skuId", "NOT_FOUND", ""},
	} {
		input := testenv.Vars{"skuId": "yacht", "idempotencyKey": "k"}
		input[bad.field] = bad.value
		got := field[testenv.OrderPayload](t, b.Buyer("ann"),
			`mutation($in: PlaceOrderInput!) { placeOrder(input: $in) { order { status } errors { code field } } }`, testenv.Vars{"in": input})
		equal(t, bad.field, got, testenv.OrderPayload{Errors: []testenv.UserError{{Code: bad.code, Field: []string{"input", bad.field}}}})
	}
	equal(t, "more than the stock", outcome(b, "ann", "yacht", 5), "SOLD_OUT")

	bought := b.Buyer("ann").PlaceOrder(testenv.OrderInput{Sku: "yacht", Quantity: 3, Key: strings.Repeat("k", 128)})
	equal(t, "total", bought.Order.Total, testenv.USD("30000000.00"))
	stockBecomes(t, "yacht", 1, a, b)
}

func limitHoldsUnderABurst(t *testing.T, a, b *testenv.Node) {
	a.Admin().UpsertSkus(testenv.NewSku("pair", 50).With("perBuyerLimit", 2))
	a.Buyer("dee").Buy("pair")

	documents := crowd(t, 10, func(i int) (aliases map[string]testenv.OrderPayload, err error) {
		response, err := []*testenv.Node{a, b}[i%2].Buyer("dee").TryPost(t.Context(), `mutation($x: String!, $y: String!) {
			x: placeOrder(input: {skuId: "pair", idempotencyKey: $x}) { order { status } errors { code } }
			y: placeOrder(input: {skuId: "pair", idempotencyKey: $y}) { order { status } errors { code } }
		}`, testenv.Vars{"x": numbered("x", i), "y": numbered("y", i)})
		if err == nil {
			err = response.Decode(&aliases)
		}
		return aliases, err
	})

	var answers []testenv.OrderPayload
	for _, aliases := range documents {
		answers = append(answers, aliases["x"], aliases["y"])
	}
	equal(t, "twenty orders", tally(answers), map[string]int{"CONFIRMED": 1, "LIMIT_EXCEEDED": 19})
	stockBecomes(t, "pair", 48, a, b)
}

func retryIsTheSameOrder(t *testing.T, a, b *testenv.Node) {
	a.Admin().UpsertSkus(unlimited("again", 10))
	in := testenv.OrderInput{Sku: "again", Key: "k", Quantity: 2}
	copies := crowd(t, 10, func(i int) (testenv.OrderPayload, error) {
		return insist(t, []*testenv.Node{a, b}[i%2].Buyer("eve"), in)
	})
	for _, answer := range copies {
		equal(t, "a copy sent at the same time", answer.Order, copies[0].Order)
	}
	equal(t, "another quantity", b.Buyer("eve").PlaceOrder(testenv.OrderInput{Sku: "again", Key: "k"}).Outcome(), "IDEMPOTENCY_CONFLICT")

	for _, step := range []struct {
		edit    testenv.SkuInput
		refusal string
	}{
		{testenv.SkuInput{"state": "PAUSED", "price": testenv.USD("1.00")}, "PAUSED"},
		{testenv.SkuInput{"state": "ARCHIVED"}, "ENDED"},
		{testenv.SkuInput{"state": "ACTIVE", "endsAt": time.Now().Add(-time.Hour)}, "ENDED"},
	} {
		a.Admin().UpsertSkus(step.edit.With("id", "again"))
		equal(t, "a new order", outcome(b, "eve", "again", 1), step.refusal)
		equal(t, "the retry", b.Buyer("eve").PlaceOrder(in).Order, copies[0].Order)
	}
	stockBecomes(t, "again", 8, a, b)
}

func savingAgainKeepsWhatIsSold(t *testing.T, a, b *testenv.Node) {
	a.Admin().UpsertSkus(unlimited("typo", 10))
	equal(t, "four units", outcome(b, "ann", "typo", 4), "CONFIRMED")

	equal(t, "stock", a.Admin().UpsertSkus(unlimited("typo", 10).With("name", "Corrected"))[0].Stock, 6)
	equal(t, "a total below the units taken", problems(t, a, unlimited("typo", 3)), []string{"input.0.total"})
	equal(t, "seven more", outcome(b, "bob", "typo", 7), "SOLD_OUT")
	equal(t, "six more", outcome(b, "bob", "typo", 6), "CONFIRMED")
}

func lookAlikesAreDistinct(t *testing.T, a, b *testenv.Node) {
	alike := []string{"cafe", "CAFE", "caf\u00e9", "cafe\u0301"}
	for i, id := range alike {
		a.Admin().UpsertSkus(unlimited(id, 10+i))
	}
	a.Admin().UpsertSkus(testenv.NewSku("single", 10))
	orders := map[string]bool{}
	for _, text := range append(alike, "cafe ") {
		byKey := b.Buyer("fay").PlaceOrder(testenv.OrderInput{Sku: "cafe", Key: text})
		byBuyer := b.Buyer(text).Buy("single")
		orders[byKey.Order.ID] = true
		equal(t, "the orders of buyer "+text, listed(t, a.Buyer(text), ordersQuery, nil), []string{byBuyer.ID})
	}
	equal(t, "orders under five keys", len(orders), 5)
	for i, stock := range []int{5, 11, 12, 13} {
		stockBecomes(t, alike[i], stock, a, b)
	}
}

func eachFieldShowsItsOwnStock(t *testing.T, a, b *testenv.Node) {
	a.Admin().UpsertSkus(testenv.NewSku("twice", 5).With("perBuyerLimit", 3))
	got := b.Buyer("gus").Post(`mutation {
		x: placeOrder(input: {skuId: "twice", idempotencyKey: "x"}) { order { sku { stock viewerAllowance } } }
		y: placeOrder(input: {skuId: "twice", idempotencyKey: "y"}) { order { sku { stock viewerAllowance } } }
	}`, nil)
	equal(t, "two orders in a document", string(got.Data),
		`{"x":{"order":{"sku":{"stock":4,"viewerAllowance":2}}},"y":{"order":{"sku":{"stock":3,"viewerAllowance":1}}}}`)
}

func allowanceIsTheViewers(t *testing.T, a, b *testenv.Node) {
	a.Admin().UpsertSkus(testenv.NewSku("ration", 10).With("perBuyerLimit", 3), unlimited("plenty", 10))
	equal(t, "two units", outcome(b, "hal", "ration", 2), "CONFIRMED")
	allowance := func(client *testenv.Client, sku string) any {
		return field[map[string]any](t, client, `query($id: ID!) { sku(id: $id) { viewerAllowance } }`, testenv.Vars{"id": sku})["viewerAllowance"]
	}
	equal(t, "the buyer's", allowance(a.Buyer("hal"), "ration"), 1.0)
	equal(t, "another buyer's", allowance(a.Buyer("ida"), "ration"), 3.0)
	equal(t, "nobody's", allowance(a.Anonymous(), "ration"), nil)
	equal(t, "with no limit", allowance(a.Buyer("hal"), "plenty"), nil)
	a.Admin().UpsertSkus(testenv.SkuInput{"id": "ration", "perBuyerLimit": 1})
	equal(t, "under a lowered limit", allowance(a.Buyer("hal"), "ration"), 0.0)
}

func windowFollowsTheClock(t *testing.T, a, b *testenv.Node) {
	now := func() time.Time { return field[time.Time](t, b.Anonymous(), `{ serverTime }`, nil) }
	turn := now().Add(time.Second)
	a.Admin().UpsertSkus(unlimited("clock-opens", 5).With("startsAt", turn), unlimited("clock-shuts", 5).With("endsAt", turn))
	onSale := func() []string {
		return listed(t, b.Anonymous(), skusQuery, testenv.Vars{"search": "clock-", "status": []string{"ON_SALE"}})
	}

	// Asking again and again keeps the page and the SKUs cached across the turn.
	becomes(t, "on sale", onSale, []string{"clock-opens"})

	if late := now(); late.Before(turn) {
		t.Errorf("the list changed at %v, before %v", late, turn)
	}
	equal(t, "status", b.Anonymous().Sku("clock-shuts").Status, "ENDED")
	equal(t, "after the end", outcome(b, "ann", "clock-shuts", 1), "ENDED")
	equal(t, "after the start", outcome(b, "ann", "clock-opens", 1), "CONFIRMED")
}
