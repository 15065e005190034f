package e2e

import (
	"fmt"
	"testing"

	"flashsale/internal/testenv"
)

// sight is what a node shows of the catalog's only SKU, and whether it had to work out the list again.
type sight struct {
	Stock       int
	ListRebuilt bool
}

func look(node *testenv.Node) sight {
	misses := func() float64 { return node.Metric("flashsale_cache_lookups_total", "kind", "page", "result", "miss") }
	before := misses()
	stock := readSkus(node.Anonymous(), nil)[0].Stock
	return sight{stock, misses() > before}
}

func TestPolicies(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]struct {
		setting               string
		afterOrder, afterLast sight
	}{
		"item, the default": {"", sight{1, false}, sight{0, true}},
		"all":               {"all", sight{1, true}, sight{0, true}},
		"none":              {"none", sight{2, false}, sight{2, false}},
	} {
		t.Run(name, func(t *testing.T) {
			testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
				a, b := twoNodes(shop)
				a.Admin().UpsertSkus(testenv.NewSku("shoe", 2))
				connectERP(t, shop).awaitOutbox()
				stockBecomes(t, "shoe", 2, b)
				news := watchAll(t, b, b.Admin(), testenv.SSE, `subscription { orderUpdated { id } }`)
				look(a)
				look(b)
				buy := func(buyer string, want sight) {
					a.Buyer(buyer).Buy("shoe")
					equal(t, "on the node that sold to "+buyer, look(a), want)
					testenv.Await[item](t, news, nil)
					if !shop.IsEmbedded() {
						equal(t, "on the other node", look(b), want)
						contains(t, "the copy in Redis", redisCopy(t, shop, "shoe"), fmt.Sprintf(`"k":%d,`, 2-want.Stock))
					}
				}

				buy("ann", want.afterOrder)
				buy("bob", want.afterLast)
				equal(t, "an order, whatever the caches say", outcome(b, "cy", "shoe", 1), "SOLD_OUT")

				a.Admin().UpsertSkus(testenv.SkuInput{"id": "shoe", "total": 9})
				equal(t, "after a staff edit", look(a), sight{7, true})
				stockBecomes(t, "shoe", 7, b)
			}, testenv.Env("FLASHSALE_INVALIDATE_ON_ORDER", want.setting))
		})
	}
}

func TestRollbackInvalidatesNothing(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t, testenv.Env("FLASHSALE_INVALIDATE_ON_ORDER", "all"))
	node := startTapped(t, shop)
	node.Admin().UpsertSkus(testenv.NewSku("shoe", 5))
	connectERP(t, shop).awaitOutbox()
	look(node.Node)
	cached := redisCopy(t, shop, "shoe")
	// The outbox row is a transaction's last write, so all the others are made and then undone.
	_, err := shop.DB.ExecContext(t.Context(), "CREATE TRIGGER refuse BEFORE INSERT ON outbox FOR EACH ROW SIGNAL SQLSTATE '45000'")
	noError(t, err)
	sql, redis := node.sql.Record(), node.redis.Record()

	if saved, err := node.Admin().TryUpsertSkus(t.Context(), testenv.SkuInput{"id": "shoe", "total": 9}); err == nil && len(saved.Errors) == 0 {
		t.Fatal("the edit was committed")
	}
	if placed, err := node.Buyer("ann").TryPlaceOrder(t.Context(), testenv.OrderInput{Sku: "shoe"}); err == nil && placed.Outcome() == "CONFIRMED" {
		t.Fatal("the order was committed")
	}

	if sql.Count(testenv.Containing("INSERT INTO skus")) == 0 || sql.Count(testenv.Containing("INSERT INTO orders")) == 0 {
		t.Fatalf("there was nothing to roll back:\n%v", sql)
	}
	equal(t, "the process's copies", look(node.Node), sight{5, false})
	equal(t, "the copy in Redis", redisCopy(t, shop, "shoe"), cached)
	equal(t, "SKUs published", redis.Count(testenv.Named("PUBLISH"), testenv.Containing(`"skus"`)), 0)
}
