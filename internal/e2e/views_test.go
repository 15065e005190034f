package e2e

import (
	"testing"

	"flashsale/internal/testenv"
)

func recordViews(t *testing.T, node *testenv.Node, sku string, count int) {
	t.Helper()
	crowd(t, count, func(int) (bool, error) {
		counted, err := testenv.Call[bool](t.Context(), node.Anonymous(), `mutation($id: ID!) { recordView(skuId: $id) }`, testenv.Vars{"id": sku})
		if err != nil {
			return false, err
		}
		return true, differs("counted", counted, true)
	})
}

const storedViews = "SELECT COALESCE(SUM(total), 0) FROM views"

func TestViewsAreCountedAndShown(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		a, b := twoNodes(shop)
		seed(t, a, b, testenv.NewSku("shoe", 1), testenv.NewSku("hat", 1))
		const query = `{ skus { nodes { views } } }`
		equal(t, "at first", storeReply(t, b, query), `{"skus":{"nodes":[{"views":0},{"views":0}]}}`)
		recordViews(t, a, "shoe", 70)
		recordViews(t, b, "shoe", 30)
		recordViews(t, b, "hat", 1)
		becomes(t, "views", func() string { return string(b.Anonymous().Post(query, nil).Data) }, `{"skus":{"nodes":[{"views":1},{"views":100}]}}`)
	})
}

func TestViewsLeaveTheSkuAlone(t *testing.T) {
	t.Parallel()
	shop := coldShop(t, testenv.NewSku("shoe", 1))
	node := startTapped(t, shop)
	const query = `{ sku(id: "shoe") { stock } }`
	storeReply(t, node.Node, query)
	tx, err := shop.DB.BeginTx(t.Context(), nil)
	noError(t, err)
	defer func() { _ = tx.Rollback() }()
	_, err = tx.ExecContext(t.Context(), "UPDATE skus SET name = 'Locked'")
	noError(t, err)
	sql, hits := node.sql.Record(), replyHits(node.Node)

	equal(t, "what they cost the SKU", node.costOf(func() {
		recordViews(t, node.Node, "shoe", 1000)
		becomes(t, "views in SQL", func() int { return sqlNumber(t, shop, storedViews) }, 1000)
		node.Anonymous().Query(query, nil, nil)
	}), cost{})
	equal(t, "hits on its stored reply", replyHits(node.Node), hits+1)
	if writes := sql.Count(testenv.Containing("INSERT INTO views")); writes > 10 {
		t.Errorf("1,000 views took %d writes", writes)
	}
}

func TestAFlushOfViewsThatIsCutOffOrRepeated(t *testing.T) {
	t.Parallel()
	write := testenv.Containing("INSERT INTO views")
	for name, strike := range map[string]func(*testing.T, *testenv.Shop, tapped) (struck func()){
		"the node dies before its commit": func(_ *testing.T, shop *testenv.Shop, node tapped) func() {
			trap := node.sql.HoldReply(write)
			return func() { trap.Wait(); node.Kill(); trap.Release(); shop.Start() }
		},
		"the node dies after it": func(_ *testing.T, shop *testenv.Shop, node tapped) func() {
			trap := node.sql.HoldReply(testenv.Named("COMMIT"))
			return func() { trap.Wait(); node.Kill(); shop.Start() }
		},
		"the reply to the commit is lost": func(_ *testing.T, _ *testenv.Shop, node tapped) func() {
			return node.sql.DropReply(testenv.Named("COMMIT")).Wait
		},
		"another node flushes the same batch": func(t *testing.T, shop *testenv.Shop, node tapped) func() {
			trap := node.sql.HoldRequest(write)
			return func() {
				trap.Wait()
				shop.Start()
				becomes(t, "the other node has flushed", func() bool { return sqlNumber(t, shop, storedViews) > 0 }, true)
				trap.Release()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shop := testenv.Real(t)
			node := startTapped(t, shop)
			node.Admin().UpsertSkus(testenv.NewSku("shoe", 1))
			struck := strike(t, shop, node)
			recordViews(t, node.Node, "shoe", 40)
			struck()

			becomes(t, "keys of views left in Redis", func() int {
				return len(keysLike(t, shop, "flashsale:*}:views")) + len(keysLike(t, shop, "flashsale:*}:view-batch"))
			}, 0)
			equal(t, "views in SQL", sqlNumber(t, shop, storedViews), 40)
		})
	}
}

func TestViewsAreCountedWithRedisDown(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	node := startTapped(t, shop)
	node.Admin().UpsertSkus(testenv.NewSku("shoe", 1))
	node.redis.Cut()
	becomes(t, "redis is up", func() float64 { return node.Metric("flashsale_store_up", "store", "redis") }, 0)

	recordViews(t, node.Node, "shoe", 40)
	becomes(t, "views in SQL", func() int { return sqlNumber(t, shop, storedViews) }, 40)
}
