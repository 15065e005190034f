package e2e

import (
	"errors"
	"fmt"
	"testing"

	"flashsale/internal/testenv"
)

// It is not parallel: the crowd would starve the tests that count round trips.
func TestCrowdBuysExactlyTheStock(t *testing.T) {
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		buyers := 5000
		if shop.IsEmbedded() {
			buyers = 1000
		}
		a, b := twoNodes(shop)
		a.Admin().UpsertSkus(testenv.NewSku("shoe", 100))

		answers := rush(t, "shoe", "fan", buyers, a, b)

		equal(t, "outcomes", tally(answers), map[string]int{"CONFIRMED": 100, "SOLD_OUT": buyers - 100})
		winnersKeepTheirOrders(t, answers, "fan", a, b)
		stockBecomes(t, "shoe", 0, a, b)
		equal(t, "status", b.Anonymous().Sku("shoe").Status, "SOLD_OUT")
		if !shop.IsEmbedded() {
			equal(t, "buyers in SQL", sqlNumber(t, shop, "SELECT COUNT(DISTINCT buyer_id) FROM orders WHERE status = 'CONFIRMED'"), 100)
			equal(t, "units in SQL", sqlNumber(t, shop, "SELECT SUM(quantity) FROM orders WHERE status = 'CONFIRMED'"), 100)
		}
	})
}

func TestSoldOutCostsNoSQLAndLiftsAtARestock(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	a, b := startTapped(t, shop), shop.Start()
	b.Admin().UpsertSkus(testenv.NewSku("shoe", 2))
	winners := rush(t, "shoe", "winner", 2, a.Node, b)

	// A node checks refusals against SQL until it is sure that Redis has heard of every commit.
	testenv.Eventually(t, testenv.Patience, func() error {
		sql, reads := a.sql.Record(), a.Metric("flashsale_sql_reads_total")
		defer sql.Stop()
		equal(t, "late buyers", tally(rush(t, "shoe", "late", 300, a.Node)), map[string]int{"SOLD_OUT": 300})
		// The reconciler reads the SKU's row once a second, however many buyers come.
		return errors.Join(
			differs("statements on orders", sql.Count(onSaleData, testenv.Containing(" orders ")), 0),
			differs("locks", sql.Count(testenv.Containing("FOR UPDATE")), 0),
			differs("reads for requests", a.Metric("flashsale_sql_reads_total"), reads))
	})
	winnersKeepTheirOrders(t, winners, "winner", a.Node, b)

	b.Admin().UpsertSkus(testenv.SkuInput{"id": "shoe", "total": 4})
	equal(t, "refused buyers, under the same keys", tally(rush(t, "shoe", "late", 2, a.Node, b)), map[string]int{"CONFIRMED": 2})
	equal(t, "the next ones", tally(rush(t, "shoe", "later", 2, a.Node, b)), map[string]int{"SOLD_OUT": 2})
}

func TestRestockInMidSale(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		a, b := twoNodes(shop)
		a.Admin().UpsertSkus(testenv.NewSku("shoe", 20))

		answers := crowd(t, 400, func(i int) (testenv.OrderPayload, error) {
			if i == 150 {
				saved, err := b.Admin().TryUpsertSkus(t.Context(), testenv.SkuInput{"id": "shoe", "total": 60})
				if err != nil || len(saved.Errors) > 0 {
					return testenv.OrderPayload{}, errors.Join(err, fmt.Errorf("restock: %+v", saved.Errors))
				}
			}
			return insist(t, []*testenv.Node{a, b}[i%2].Buyer(numbered("fan", i)), testenv.OrderInput{Sku: "shoe", Key: "fan"})
		})
		// The crowd may have passed before the restock was committed.
		answers = append(answers, rush(t, "shoe", "late", 50, a, b)...)

		equal(t, "outcomes", tally(answers), map[string]int{"CONFIRMED": 60, "SOLD_OUT": 390})
		stockBecomes(t, "shoe", 0, a, b)
	})
}

func TestMissingGateIsRebuiltFromSQL(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	a, b := twoNodes(shop)
	a.Admin().UpsertSkus(testenv.NewSku("shoe", 10))
	early := rush(t, "shoe", "early", 6, a, b)
	connectERP(t, shop).awaitOutbox()

	deleteKeys(t, shop, gates)
	equal(t, "a winner's second order", b.Buyer(numbered("early", 0)).PlaceOrder(testenv.OrderInput{Sku: "shoe"}).Outcome(), "LIMIT_EXCEEDED")
	gateOpens(t, shop, "shoe")
	equal(t, "refills on both nodes", a.Metric("flashsale_repairs_total", "kind", "refilled_gate")+b.Metric("flashsale_repairs_total", "kind", "refilled_gate"), 1)
	winnersKeepTheirOrders(t, early, "early", a, b)

	deleteKeys(t, shop, gates)
	equal(t, "a crowd that meets no gate", tally(rush(t, "shoe", "late", 100, a, b)), map[string]int{"CONFIRMED": 4, "SOLD_OUT": 96})
	gateOpens(t, shop, "shoe")
	// The gate may open while orders that went past it are uncommitted, and then accept the same four units again; never all ten.
	if failed := sqlNumber(t, shop, "SELECT COUNT(*) FROM orders WHERE status = 'FAILED'"); failed > 4 {
		t.Errorf("Redis let %d orders through wrongly", failed)
	}
	stockBecomes(t, "shoe", 0, a, b)
}

func TestWaitingOrdersShareOneTransaction(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	node := startTapped(t, shop)
	node.Admin().UpsertSkus(testenv.NewSku("shoe", 100), testenv.NewSku("hat", 100))
	gateOpens(t, shop, "shoe")
	gateOpens(t, shop, "hat")
	sql, commit := node.sql.Record(), node.sql.HoldRequest(testenv.Named("COMMIT"))
	node.Buyer("first").PlaceOrder(testenv.OrderInput{Sku: "shoe", NoWait: true})
	commit.Wait()

	answers := crowd(t, 40, func(i int) (testenv.OrderPayload, error) {
		return node.Buyer(numbered("fan", i)).TryPlaceOrder(t.Context(), testenv.OrderInput{Sku: []string{"shoe", "hat"}[i%2], NoWait: true})
	})
	equal(t, "outcomes behind a slow commit", tally(answers), map[string]int{"PENDING": 40})
	commit.Release()

	becomes(t, "confirmed", func() int { return sqlNumber(t, shop, "SELECT COUNT(*) FROM orders WHERE status = 'CONFIRMED'") }, 41)
	equal(t, "inserts", sql.Count(testenv.Containing("INSERT INTO orders")), 2)
}

func TestWaitChoosesWhenTheAnswerComes(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	a, b := startTapped(t, shop), shop.Start()
	a.Admin().UpsertSkus(testenv.NewSku("shoe", 10))
	gateOpens(t, shop, "shoe")

	a.Buyer("ann").Buy("shoe")
	equal(t, "rows when CONFIRMED is said", sqlNumber(t, shop, "SELECT COUNT(*) FROM orders"), 1)

	commit := a.sql.HoldRequest(testenv.Named("COMMIT"))
	hasty := a.Buyer("bob").PlaceOrder(testenv.OrderInput{Sku: "shoe", Key: "k", NoWait: true})
	if hasty.Outcome() != "PENDING" {
		t.Fatalf("without wait: %+v", hasty)
	}
	equal(t, "its total", hasty.Order.Total, testenv.Money{})
	equal(t, "its status on the other node", b.Buyer("bob").Order(hasty.Order.ID).Status, "PENDING")
	equal(t, "what a stranger sees of it", b.Buyer("ann").Order(hasty.Order.ID), nil)
	equal(t, "its place in the list", listed(t, b.Buyer("bob"), ordersQuery, nil), nil)
	commit.Release()

	settled := b.Buyer("bob").PlaceOrder(testenv.OrderInput{Sku: "shoe", Key: "k"})
	equal(t, "the same key, with wait", settled.Outcome(), "CONFIRMED")
	equal(t, "its id", settled.Order.ID, hasty.Order.ID)
	stockBecomes(t, "shoe", 8, a.Node, b)
}

func TestEmbeddedKeepsEveryAnswerThroughSIGKILL(t *testing.T) {
	t.Parallel()
	node := testenv.Embedded(t).Start()
	node.Admin().UpsertSkus(testenv.NewSku("shoe", 300))

	answers := crowd(t, 300, func(i int) (testenv.OrderPayload, error) {
		if i == 200 {
			node.Kill()
		}
		// An embedded queue dies with the process, so even these answers have to follow the commit.
		answer, err := node.Buyer(numbered("fan", i)).TryPlaceOrder(t.Context(), testenv.OrderInput{Sku: "shoe", Key: "fan", NoWait: i%2 == 0})
		if err != nil {
			answer.Errors = []testenv.UserError{{Code: "no answer"}}
		}
		return answer, nil
	})
	told := tally(answers)
	if told["CONFIRMED"] < 100 || told["no answer"] == 0 || told["PENDING"] > 0 {
		t.Fatalf("outcomes before the restart: %v", told)
	}
	node.Start()

	for _, answer := range answers {
		if answer.Order != nil {
			equal(t, "a confirmed order", node.Admin().Order(answer.Order.ID), answer.Order)
		}
	}
	stored := len(walk(t, node.Admin(), ordersQuery, nil, 100))
	equal(t, "stock", node.Anonymous().Sku("shoe").Stock, 300-stored)
	equal(t, "everyone's retry", tally(rush(t, "shoe", "fan", 300, node)), map[string]int{"CONFIRMED": 300})
	equal(t, "one more", tally(rush(t, "shoe", "late", 1, node)), map[string]int{"SOLD_OUT": 1})
}

func TestTwoShopsShareARedis(t *testing.T) {
	t.Parallel()
	first := testenv.Real(t)
	a, b := first.Start(), testenv.Real(t, testenv.Env("FLASHSALE_REDIS_URL", first.Redis.URL)).Start()
	a.Admin().UpsertSkus(testenv.NewSku("shoe", 1), testenv.NewSku("hat", 1))
	b.Admin().UpsertSkus(testenv.NewSku("shoe", 5).With("price", testenv.USD("5.00")))
	news := watchAll(t, b, b.Admin(), testenv.SSE, testenv.OrderUpdated)

	inA, inB := rush(t, "shoe", "fan", 1, a)[0].Order, rush(t, "shoe", "fan", 1, b)[0].Order

	equal(t, "totals", []testenv.Money{inA.Total, inB.Total}, []testenv.Money{testenv.USD("19.99"), testenv.USD("5.00")})
	equal(t, "the first event in the second shop", testenv.Await[testenv.Order](t, news, nil), *inB)
	equal(t, "the other shop's order", b.Admin().Order(inA.ID), nil)
	equal(t, "the other shop's SKU", b.Anonymous().Sku("hat"), nil)
	stockBecomes(t, "shoe", 0, a)
	stockBecomes(t, "shoe", 4, b)
}
