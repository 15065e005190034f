package recovery_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

func TestTheReplyToCommitIsDropped(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	node, proxy := behindSQLProxy(t, shop, shoes(2))
	other := shop.Start()
	awaitStock(t, "shoe", 2, node, other)

	dropped := proxy.DropReply(testenv.Named("COMMIT"))
	order := node.Buyer("ann").Buy("shoe")
	dropped.Wait()
	equal(t, "the number of orders", rows(t, shop, "orders"), 1)
	awaitStock(t, "shoe", 1, node, other)
	sellsExactly(t, other, "shoe", 1)

	dropped = proxy.DropReply(testenv.Named("COMMIT"))
	equal(t, "the version", expect(t, node.Buyer("ann").CancelOrder(order.ID), "CANCELLED").Version, 2)
	dropped.Wait()
	awaitStock(t, "shoe", 1, node, other)
	sellsExactly(t, other, "shoe", 1)
	awaitRest(t, shop)
}

func TestAnOrderThatSQLRejectsFailsAlone(t *testing.T) {
	t.Parallel()
	for name, rule := range map[string]string{
		"as confirmed": "buyer_id <> 'poison' OR status = 'FAILED'",
		"in any form":  "buyer_id <> 'poison'",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shop := testenv.Real(t)
			node, proxy := behindSQLProxy(t, shop, shoes(21))
			execute(t, shop, "ALTER TABLE orders ADD CONSTRAINT no_poison CHECK ("+rule+")")
			proxy.Cut() // They all wait, and so share a batch.
			bad := accept(t, node.Buyer("poison"), "shoe")
			good := acceptMany(t, node, 20)
			proxy.Heal()

			for _, order := range good {
				awaitOrder(t, node, order.ID, "CONFIRMED")
			}
			equal(t, "the failure", awaitOrder(t, node, bad.ID, "FAILED").Failure, "INVALID_INPUT")
			expect(t, node.Admin().MarkOrderPaid(bad.ID, "pay"), "REFUND_REQUIRED")
			equal(t, "the number of rejected payments", rows(t, shop, "rejected_payments"), 1)

			execute(t, shop, "ALTER TABLE orders DROP CONSTRAINT no_poison")
			awaitRest(t, shop)
			retry := func() {
				retried := expect(t, node.Buyer("poison").PlaceOrder(input{Sku: "shoe", Key: "accepted"}), "INVALID_INPUT")
				equal(t, "a retry's status", retried.Status, "FAILED")
			}
			retry()
			sellsExactly(t, node, "shoe", 1)
			check(t, shop.Redis.Client.FlushAll(t.Context()).Err())
			awaitGate(t, node, "shoe")
			retry()
			awaitRest(t, shop)
			shop.MustRun("audit")
		})
	}
}

func TestAnOrderFailsIfItsSkuIsDeleted(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	node, proxy := behindSQLProxy(t, shop, shoes(1))
	proxy.Cut()
	order := accept(t, node.Buyer("ann"), "shoe")
	execute(t, shop, unsealSkus)
	execute(t, shop, "DELETE FROM skus")
	proxy.Heal()

	equal(t, "the failure", awaitOrder(t, node, order.ID, "FAILED").Failure, "NOT_FOUND")
	expect(t, node.Admin().MarkOrderPaid(order.ID, "pay"), "REFUND_REQUIRED")
	equal(t, "the number of rejected payments", rows(t, shop, "rejected_payments"), 1)
	awaitRest(t, shop)
}

func acceptMany(t *testing.T, node *testenv.Node, n int) []testenv.Order {
	t.Helper()
	orders := make([]testenv.Order, n)
	for i := range orders {
		orders[i] = accept(t, stranger(node), "shoe")
	}
	return orders
}

func TestWithSQLDownReadsGoOnAndNothingIsConfirmed(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t, testenv.OwnSQL(), testenv.Env("FLASHSALE_ORDER_TIMEOUT", "5m"))
	node := open(shop, shoes(3), testenv.NewSku("hat", 3).With("holdSeconds", 3))
	confirmed, cached := node.Buyer("ann").Buy("shoe"), *node.Anonymous().Sku("shoe")
	holds := rush(t, node, "hat", 3)

	shop.SQL.Kill()
	awaitDegraded(t, node, "sql", true)
	node.WaitReady()
	equal(t, "the SKU", *node.Anonymous().Sku("shoe"), cached)
	expect(t, node.Admin().MarkOrderPaid(confirmed.ID, "pay"), "UNAVAILABLE")
	expect(t, node.Buyer("ann").CancelOrder(confirmed.ID), "UNAVAILABLE")
	// This waits its five seconds, in which the holds fall due.
	pending := insist(t, node.Buyer("bob"), input{Sku: "shoe", Key: "in the dark"}, "PENDING")

	shop.SQL.Start()
	awaitDegraded(t, node, "sql", false)
	awaitOrder(t, node, pending.ID, "CONFIRMED")
	equal(t, "the order from before the crash", *node.Admin().Order(confirmed.ID), confirmed)
	for _, hold := range holds {
		awaitOrder(t, node, hold.Order.ID, "EXPIRED")
	}
	awaitStock(t, "hat", 3, node)
	sellsExactly(t, node, "shoe", 1)
	awaitRest(t, shop)
}

func TestAnOrderTimesOutAndFreesItsUnit(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t, testenv.Env("FLASHSALE_ORDER_TIMEOUT", "2s"))
	node, proxy := behindSQLProxy(t, shop, shoes(1))
	ann := node.Buyer("ann")
	proxy.Cut()
	order := accept(t, ann, "shoe")
	events := ann.Subscribe(testenv.WebSocket, testenv.OrderUpdated, testenv.Vars{"id": order.ID})
	testenv.AwaitStatus(t, events, "PENDING")
	time.Sleep(time.Until(order.CreatedAt.Add(2100 * time.Millisecond)))
	proxy.Heal()

	failed := testenv.AwaitStatus(t, events, "FAILED")
	equal(t, "the failure", failed.Failure, "TIMED_OUT")
	equal(t, "a retry", insist(t, ann, input{Sku: "shoe", Key: "accepted"}, "TIMED_OUT"), failed)
	// The writer may reach the database before the node's reads do.
	becomes(t, "the answer to a cancel", func() string { return ann.CancelOrder(order.ID).Outcome() }, "INVALID_STATE")
	sellsExactly(t, node, "shoe", 1)
	awaitRest(t, shop)
}

func TestALockedRowStopsOnlyItsOwnSku(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t, testenv.Env("FLASHSALE_ORDER_TIMEOUT", "5m"))
	node := open(shop, shoes(2).With("holdSeconds", 2), testenv.NewSku("hat", 20).With("holdSeconds", 2))
	held := stranger(node).Buy("shoe")
	release := lockSku(t, shop, "shoe")
	node.Admin().UpsertSkus(testenv.NewSku("cap", 1))
	stuck := accept(t, node.Buyer("ann"), "shoe")

	hat := insist(t, node.Buyer("bob"), input{Sku: "hat", Key: "hat"}, "CONFIRMED")
	equal(t, "the number confirmed", count(rush(t, node, "hat", 19), "CONFIRMED"), 19)
	awaitOrder(t, node, hat.ID, "EXPIRED")
	sellsExactly(t, node, "cap", 1)
	equal(t, "the locked SKU's order", node.Admin().Order(stuck.ID).Status, "PENDING")

	release()
	awaitOrder(t, node, held.ID, "EXPIRED")
	awaitOrder(t, node, stuck.ID, "EXPIRED")
	awaitRest(t, shop)
}

func TestWritersEditsAndExpiryDoNotDeadlock(t *testing.T) {
	t.Parallel()
	const rounds, buyers = 12, 10
	var skus []testenv.SkuInput
	for i := range 5 {
		skus = append(skus, testenv.NewSku(fmt.Sprint("sku-", i), 1000).With("holdSeconds", 1))
	}
	shop := testenv.Real(t)
	nodes := []*testenv.Node{open(shop, skus...), shop.Start()}
	slices.Reverse(skus)

	together(t, buyers+2, func(i int) (payload, error) {
		for round := range rounds {
			if err := churn(t, nodes[i%2], skus, i >= buyers, i+round); err != nil {
				return payload{}, err
			}
			time.Sleep(150 * time.Millisecond) // The first rounds' holds fall due among the later rounds.
		}
		return payload{}, nil
	})()
	for _, sku := range skus {
		awaitStock(t, sku["id"].(string), 1000, nodes...)
	}
	equal(t, "the number of orders", rows(t, shop, "orders WHERE status IN ('CANCELLED', 'EXPIRED')"), rounds*buyers)
	awaitRest(t, shop)
	equal(t, "whether a node met a deadlock", strings.Contains(nodes[0].Log()+nodes[1].Log(), "deadlock"), false)
}

// churn renames all the SKUs, or else orders one and perhaps cancels.
func churn(t *testing.T, node *testenv.Node, skus []testenv.SkuInput, edit bool, n int) error {
	if edit {
		renamed := make([]testenv.SkuInput, len(skus))
		for i, sku := range skus {
			renamed[i] = sku.With("name", fmt.Sprint("Name ", n))
		}
		if answer, err := node.Admin().TryUpsertSkus(t.Context(), renamed...); err != nil || len(answer.Errors) > 0 {
			return fmt.Errorf("edit: %v: %w", answer.Errors, err)
		}
		return nil
	}
	buyer := stranger(node)
	answer, err := buyer.TryPlaceOrder(t.Context(), input{Sku: skus[n%len(skus)]["id"].(string)})
	if err == nil && answer.Outcome() == "CONFIRMED" && n%2 == 0 {
		answer, err = buyer.TryCancelOrder(t.Context(), answer.Order.ID)
	}
	if err == nil && !slices.Contains([]string{"CONFIRMED", "CANCELLED", "INVALID_STATE"}, answer.Outcome()) {
		err = fmt.Errorf("a buyer heard %s", answer.Outcome())
	}
	return err
}

func TestStartUpWarnsOfUnflushedCommits(t *testing.T) {
	t.Parallel()
	const warning = "does not flush every commit"
	shop := testenv.Real(t, testenv.OwnSQL())
	equal(t, "whether a safe database draws the warning", strings.Contains(shop.Start().Log(), warning), false)
	execute(t, shop, "SET GLOBAL innodb_flush_log_at_trx_commit = 2")
	if log := shop.Start().Log(); !strings.Contains(log, warning) || !strings.Contains(log, "innodb_flush_log_at_trx_commit=2") {
		t.Fatalf("the log has no warning that names the setting:\n%s", log)
	}
}
