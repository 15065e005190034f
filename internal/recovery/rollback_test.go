package recovery_test

import (
	"slices"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

func TestUnitsOfALostOrderAreFreed(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t, testenv.Env("FLASHSALE_ORDER_TIMEOUT", "2s"))
	doomed, proxy := behindSQLProxy(t, shop, shoes(2))
	survivor := shop.Start(testenv.Via(proxy))
	proxy.Cut()
	lost := accept(t, doomed.Buyer("ann"), "shoe")
	accept(t, doomed.Buyer("bob"), "shoe")
	becomes(t, "whether the other node sees the order", func() bool {
		order, _ := survivor.Admin().TryOrder(t.Context(), lost.ID)
		return order != nil
	}, true)
	events := survivor.Buyer("ann").Subscribe(testenv.SSE, testenv.OrderUpdated, testenv.Vars{"id": lost.ID})
	testenv.AwaitStatus(t, events, "PENDING")
	doomed.Kill()
	check(t, shop.Redis.Client.Del(t.Context(), onlyKey(t, shop, "*:queue")).Err())
	proxy.Heal()

	awaitRepair(t, survivor, "orphaned_units")
	equal(t, "the end of its subscription", testenv.Code(events.End(testenv.Patience)), "NOT_FOUND")
	again := expect(t, survivor.Buyer("ann").PlaceOrder(input{Sku: "shoe", Key: "accepted"}), "CONFIRMED")
	equal(t, "the id of the order placed afresh", again.ID, lost.ID)
	sellsExactly(t, survivor, "shoe", 1)
	awaitRest(t, shop)
}

func TestAGateThatWasRolledBackIsMended(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	node := open(shop, shoes(1))
	remember := func() (rollBack func()) {
		awaitRest(t, shop)
		gate := onlyKey(t, shop, "*:gate:shoe")
		dump, err := shop.Redis.Client.Dump(t.Context(), gate).Result()
		check(t, err)
		return func() {
			awaitRest(t, shop)
			check(t, shop.Redis.Client.RestoreReplace(t.Context(), gate, 0, dump).Err())
		}
	}
	toFull := remember()
	order := node.Buyer("ann").Buy("shoe")
	toSoldOut := remember()

	expect(t, node.Buyer("ann").CancelOrder(order.ID), "CANCELLED")
	toSoldOut()
	sellsExactly(t, node, "shoe", 1)

	toFull()
	equal(t, "the number confirmed", count(rush(t, node, "shoe", 5), "CONFIRMED"), 0)
	awaitRest(t, shop)
}

func TestRedisRestartsFromAnOldSnapshot(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	node := open(shop, shoes(1), testenv.NewSku("hat", 1))
	order := node.Buyer("ann").Buy("shoe")
	awaitRest(t, shop)
	shop.Redis.Save()

	expect(t, node.Buyer("ann").CancelOrder(order.ID), "CANCELLED")
	winner := input{Sku: "hat", Key: "winner"}
	hat := expect(t, node.Buyer("bob").PlaceOrder(winner), "CONFIRMED")
	node.Admin().UpsertSkus(testenv.SkuInput{"id": "shoe", "price": testenv.USD("5.00")})
	awaitRest(t, shop)
	check(t, node.Stop())
	shop.Redis.Restart()
	node.Start()

	// No waiting: the snapshot must never be believed, not even at first.
	shoe := node.Anonymous().Sku("shoe")
	equal(t, "the stock", shoe.Stock, 1)
	equal(t, "the price", shoe.Price, testenv.USD("5.00"))
	equal(t, "the stock of hats", node.Anonymous().Sku("hat").Stock, 0)
	node.Buyer("cat").Buy("shoe")
	expect(t, node.Buyer("cat").PlaceOrder(input{Sku: "hat", NoWait: true}), "SOLD_OUT")
	equal(t, "the winner's retry", expect(t, node.Buyer("bob").PlaceOrder(winner), "CONFIRMED"), hat)

	expect(t, node.Buyer("bob").CancelOrder(hat.ID), "CANCELLED")
	epochs := node.Metric("flashsale_repairs_total", "kind", "epoch")
	shop.Redis.Restart()
	becomes(t, "whether the running node changed the epoch", func() bool { return node.Metric("flashsale_repairs_total", "kind", "epoch") > epochs }, true)
	awaitStock(t, "shoe", 0, node)
	sellsExactly(t, node, "hat", 1)
	awaitRest(t, shop)
}

// backUp copies the tables that a sale changes. The function that it returns puts them back in one instant.
func backUp(t *testing.T, shop *testenv.Shop) (restore func()) {
	t.Helper()
	tables := []string{"skus", "orders", "outbox", "deployment"}
	for _, table := range tables {
		execute(t, shop, "CREATE TABLE saved_"+table+" AS SELECT * FROM "+table)
	}
	return func() {
		tx, err := shop.DB.BeginTx(t.Context(), nil)
		check(t, err)
		_, err = tx.ExecContext(t.Context(), unsealSkus)
		check(t, err)
		// Orders refer to SKUs, so they go first and come back last.
		for _, table := range slices.Backward(tables) {
			_, err := tx.ExecContext(t.Context(), "DELETE FROM "+table)
			check(t, err)
		}
		for _, table := range tables {
			_, err := tx.ExecContext(t.Context(), "INSERT INTO "+table+" SELECT * FROM saved_"+table)
			check(t, err)
		}
		check(t, tx.Commit())
	}
}

func TestTheDatabaseIsRestoredFromABackup(t *testing.T) {
	t.Parallel()
	for name, stopped := range map[string]bool{"under a running node": false, "while no node runs": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shop := testenv.Real(t)
			node := open(shop, shoes(3))
			kept := node.Buyer("ann").Buy("shoe")
			awaitRest(t, shop)
			restore := backUp(t, shop)

			in := input{Sku: "shoe", Key: "forgotten"}
			forgotten := expect(t, node.Buyer("bob").PlaceOrder(in), "CONFIRMED")
			sellsExactly(t, node, "shoe", 1)
			node.Admin().UpsertSkus(testenv.NewSku("hat", 1))
			awaitStock(t, "hat", 1, node)
			awaitRest(t, shop)
			if stopped {
				check(t, node.Stop())
				restore()
				node.Start()
			} else {
				restore()
			}

			awaitStock(t, "shoe", 2, node)
			becomes(t, "the SKU that the backup lacks", func() *testenv.Sku { return node.Anonymous().Sku("hat") }, nil)
			equal(t, "the order in the backup", *node.Admin().Order(kept.ID), kept)
			equal(t, "the order that the backup lacks", node.Admin().Order(forgotten.ID), nil)
			expect(t, node.Buyer("bob").PlaceOrder(in), "CONFIRMED")
			sellsExactly(t, node, "shoe", 1)
			awaitRest(t, shop)
		})
	}
}

func TestARetryFindsItsQueuedOrderWhenTheGateIsGone(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	stalled, proxy := behindSQLProxy(t, shop, shoes(2))
	other := shop.Start()
	proxy.Cut()
	pending := accept(t, stalled.Buyer("ann"), "shoe")
	other.Admin().UpsertSkus(testenv.SkuInput{"id": "shoe", "endsAt": time.Now()})
	check(t, shop.Redis.Client.Del(t.Context(), onlyKey(t, shop, "*:gate:shoe")).Err())

	retry := expect(t, other.Buyer("ann").PlaceOrder(input{Sku: "shoe", Key: "accepted"}), "CONFIRMED")
	equal(t, "the retry's order", retry.ID, pending.ID)
}
