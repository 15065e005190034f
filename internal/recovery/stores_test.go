package recovery_test

import (
	"database/sql"
	"testing"

	"flashsale/internal/testenv"
)

// unsealSkus lifts the guard that stops plain SQL from deleting SKUs.
const unsealSkus = "UPDATE skus SET sealed_id = NULL, edited_at = edited_at"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func execute(t *testing.T, shop *testenv.Shop, statement string) {
	t.Helper()
	_, err := shop.DB.ExecContext(t.Context(), statement)
	check(t, err)
}

// rows counts what follows FROM.
func rows(t *testing.T, shop *testenv.Shop, from string) (n int) {
	t.Helper()
	check(t, shop.DB.QueryRowContext(t.Context(), "SELECT COUNT(*) FROM "+from).Scan(&n))
	return n
}

// lockSku holds a SKU's row, as a person at an SQL prompt might.
func lockSku(t *testing.T, shop *testenv.Shop, sku string) (release func()) {
	t.Helper()
	tx, err := shop.DB.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	check(t, err)
	check(t, tx.QueryRowContext(t.Context(), "SELECT id FROM skus WHERE id = ? FOR UPDATE", sku).Scan(&sku))
	return func() { check(t, tx.Rollback()) }
}

func keys(t *testing.T, shop *testenv.Shop, pattern string) []string {
	t.Helper()
	found, err := shop.Redis.Client.Keys(t.Context(), pattern).Result()
	check(t, err)
	return found
}

func onlyKey(t *testing.T, shop *testenv.Shop, pattern string) string {
	t.Helper()
	found := keys(t, shop, pattern)
	equal(t, "the number of keys like "+pattern, len(found), 1)
	return found[0]
}

func queued(t *testing.T, shop *testenv.Shop) (n int) {
	t.Helper()
	for _, queue := range keys(t, shop, "*:queue") {
		length, err := shop.Redis.Client.HLen(t.Context(), queue).Result()
		check(t, err)
		n += int(length)
	}
	return n
}

// awaitRest waits until no work is left in either store, and checks that every SKU's count is that of its orders.
func awaitRest(t *testing.T, shop *testenv.Shop) {
	t.Helper()
	becomes(t, "the number of queued orders", func() int { return queued(t, shop) }, 0)
	becomes(t, "the number of outbox rows", func() int { return rows(t, shop, "outbox") }, 0)
	equal(t, "the number of SKUs that do not add up", rows(t, shop, `skus WHERE taken <> (SELECT COALESCE(SUM(quantity), 0) FROM orders
		WHERE sku_id = skus.id AND (status IN ('CONFIRMED', 'PAID') OR (status = 'REFUNDED' AND NOT restocked)))`), 0)
}

// behindSQLProxy starts a node whose link to the database the test can break.
func behindSQLProxy(t *testing.T, shop *testenv.Shop, skus ...testenv.SkuInput) (*testenv.Node, *testenv.Proxy) {
	t.Helper()
	proxy := shop.DB.Proxy(t)
	return open(shop.With(testenv.Via(proxy)), skus...), proxy
}

// behindRedisProxy starts a node whose link to Redis the test can break.
func behindRedisProxy(t *testing.T, shop *testenv.Shop, skus ...testenv.SkuInput) (*testenv.Node, *testenv.Proxy) {
	t.Helper()
	proxy := shop.Redis.Proxy(t)
	return open(shop.With(testenv.Via(proxy)), skus...), proxy
}
