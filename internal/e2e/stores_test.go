package e2e

import (
	"testing"

	"flashsale/internal/testenv"
)

// tapped is a node whose stores are behind proxies.
type tapped struct {
	*testenv.Node
	sql, redis *testenv.Proxy
}

func startTapped(t *testing.T, shop *testenv.Shop) tapped {
	t.Helper()
	sql, redis := shop.DB.Proxy(t), shop.Redis.Proxy(t)
	return tapped{shop.Start(testenv.Via(sql), testenv.Via(redis)), sql, redis}
}

// cost is what a node sent to its stores, apart from the polling that it does when idle.
type cost struct{ Statements, MGets int }

func (n tapped) costOf(work func()) cost {
	sql, redis := n.sql.Record(), n.redis.Record()
	defer sql.Stop()
	defer redis.Stop()
	work()
	return cost{sql.Count(onSaleData), redis.Count(testenv.Named("MGET"))}
}

func onSaleData(request testenv.Request) bool {
	for _, table := range []string{"skus", "descriptions", "orders"} {
		if testenv.Containing(" " + table + " ")(request) {
			return !testenv.Containing("expires_us <=")(request) && !testenv.Containing("edited_at IS NOT NULL")(request)
		}
	}
	return false
}

// The patterns of Redis keys.
const (
	cachedSkus         = "flashsale:*}:sku*"
	cachedDescriptions = "flashsale:*}:description*"
	gates              = "flashsale:*}:gate:*"
)

func keysLike(t *testing.T, shop *testenv.Shop, pattern string) []string {
	t.Helper()
	keys, err := shop.Redis.Client.Keys(t.Context(), pattern).Result()
	noError(t, err)
	return keys
}

func deleteKeys(t *testing.T, shop *testenv.Shop, pattern string) {
	t.Helper()
	noError(t, shop.Redis.Client.Del(t.Context(), keysLike(t, shop, pattern)...).Err())
}

// redisCopy is what Redis holds of a SKU; empty if nothing.
func redisCopy(t *testing.T, shop *testenv.Shop, sku string) string {
	t.Helper()
	for _, key := range keysLike(t, shop, cachedSkus+":"+sku) {
		return shop.Redis.Client.Get(t.Context(), key).Val()
	}
	return ""
}

// gateOpens waits until Redis judges a SKU's orders.
func gateOpens(t *testing.T, shop *testenv.Shop, sku string) {
	t.Helper()
	becomes(t, "the gate is open", func() bool {
		keys := keysLike(t, shop, gates+sku)
		return len(keys) == 1 && shop.Redis.Client.HGet(t.Context(), keys[0], "open").Val() == "1"
	}, true)
}

func sqlNumber(t *testing.T, shop *testenv.Shop, query string) (n int) {
	t.Helper()
	noError(t, shop.DB.QueryRowContext(t.Context(), query).Scan(&n))
	return n
}

// seed creates SKUs on one node, and waits until another has heard of them, without making it read any.
func seed(t *testing.T, on, reader *testenv.Node, input ...testenv.SkuInput) {
	t.Helper()
	on.Admin().UpsertSkus(input...)
	// News arrives in order, so a later SKU vouches for the earlier ones.
	on.Admin().UpsertSkus(testenv.NewSku("marker", 1).With("state", "ARCHIVED"))
	stockBecomes(t, "marker", 1, reader)
}
