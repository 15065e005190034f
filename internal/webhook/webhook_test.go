package webhook_test

import (
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

const allDelivered = "waiting: 0\ngiven up: 0"

func TestEveryEventCarriesItsOrder(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		shop, r := receive(t, shop, http.StatusNoContent)
		node := shop.Start()
		staff, ann := node.Admin(), node.Buyer("ann")
		staff.UpsertSkus(testenv.NewSku("shoe", 9).With("perBuyerLimit", nil), testenv.NewSku("hold", 1).With("holdSeconds", 1))
		want := map[string]testenv.Order{}
		expect := func(kind string, order *testenv.Order) string {
			want[kind+" "+order.ID] = *order
			return order.ID
		}
		paid := expect("order.confirmed", ann.PlaceOrder(testenv.OrderInput{Sku: "shoe", Quantity: 2}).Order)
		expect("order.paid", staff.MarkOrderPaid(paid, "pay-1").Order)
		staff.MarkOrderPaid(paid, "pay-1")
		expect("order.refunded", staff.MarkOrderRefunded(paid, true).Order)
		cancelled := expect("order.confirmed", new(ann.Buy("shoe")))
		expect("order.cancelled", ann.CancelOrder(cancelled).Order)
		for _, reference := range []string{"late-1", "late-2", "late-1"} {
			staff.MarkOrderPaid(cancelled, reference)
			expect("payment.rejected"+reference, ann.Order(cancelled))
		}
		held := expect("order.confirmed", new(ann.Buy("hold")))
		r.await(t, len(want)+1)
		expect("order.expired", ann.Order(held))

		// The gate does not hear of this, so it accepts an order that SQL refuses.
		execute(t, shop, "UPDATE skus SET state = 'PAUSED', version = version - 1, seal = seal - 1 WHERE id = 'shoe'")
		expect("order.failed", ann.PlaceOrder(testenv.OrderInput{Sku: "shoe"}).Order)

		got := map[string]testenv.Order{}
		for _, e := range r.await(t, len(want)) {
			got[e.Type+e.Data.Reference+" "+e.Data.ID] = e.Data.Order
			if e.Timestamp.Before(e.Data.CreatedAt.Add(-time.Second)) {
				t.Errorf("an event is older than its order: %+v", e)
			}
		}
		if !maps.Equal(got, want) {
			t.Errorf("got %+v\nwant %+v", got, want)
		}
		awaitCounts(t, shop, allDelivered)
	})
}

func TestNodesShareTheWork(t *testing.T) {
	t.Parallel()
	const orders = 1500
	shop, r := receive(t, testenv.Real(t), http.StatusOK)
	rush(t, orders, shop.Start(), shop.Start(), shop.Start())
	r.await(t, orders)
	awaitCounts(t, shop, allDelivered)
	if n := r.requests.Load(); n != orders {
		t.Errorf("%d requests for %d events", n, orders)
	}
}

func TestKilledNodesLeaseIsTakenOver(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		const orders = 300
		shop, r := receive(t, shop, hang)
		node := shop.Start()
		rush(t, orders, node) // A receiver that hangs holds up no order.
		r.awaitRequests(t, 1)
		node.Kill()
		r.status.Store(http.StatusOK)
		execute(t, shop, "UPDATE webhooks SET due_us = due_us - 30000000")
		shop.Start()
		r.await(t, orders)
		awaitCounts(t, shop, allDelivered)
	})
}

func TestStoppingNodeGivesItsLeaseBack(t *testing.T) {
	t.Parallel()
	shop, r := receive(t, testenv.Real(t), hang)
	node := shop.Start()
	rush(t, 3, node)
	r.awaitRequests(t, 3)
	if err := node.Stop(); err != nil {
		t.Fatal(err)
	}
	var due int
	err := shop.DB.QueryRowContext(t.Context(), "SELECT COUNT(*) FROM webhooks WHERE due_us < (UNIX_TIMESTAMP() + 2) * 1000000").Scan(&due)
	if err != nil || due != 3 {
		t.Errorf("%d events are due, want 3: %v", due, err)
	}
}

func TestFailingReceiverIsSparedTheBacklog(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		const orders = 600
		shop, r := receive(t, shop, http.StatusServiceUnavailable)
		node := shop.Start()
		rush(t, orders, node)
		awaitMetric(t, node, orders, "backlog", "queue", "webhooks")
		awaitMetric(t, node, 1, "webhook_oldest_seconds")
		awaitMetric(t, node, 1, "webhook_attempts_total", "outcome", "failed")
		if n := r.requests.Load(); n > orders/2 {
			t.Errorf("a failing receiver got %d requests", n)
		}
		r.status.Store(http.StatusOK)
		r.await(t, orders)
	})
}

func TestGivenUpEventsAreKeptAndSentAgain(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		shop, r := receive(t, shop, http.StatusTemporaryRedirect)
		node := shop.Start()
		rush(t, 1, node)
		r.awaitRequests(t, 2)
		execute(t, shop, "UPDATE webhooks SET queued_us = queued_us - 72 * 3600000000")
		awaitMetric(t, node, 1, "webhook_attempts_total", "outcome", "given_up")
		awaitMetric(t, node, 1, "webhooks_given_up")
		awaitCounts(t, shop, "waiting: 0\ngiven up: 1\nlast error: the receiver answered 307")
		r.status.Store(http.StatusOK)
		if out := shop.MustRun("webhooks", "--resend"); out != "queued again: 1" {
			t.Errorf("--resend printed %q", out)
		}
		r.await(t, 1)
		awaitCounts(t, shop, allDelivered)
	})
}

func TestNothingIsQueuedWithoutAURL(t *testing.T) {
	t.Parallel()
	shop := testenv.Embedded(t)
	rush(t, 1, shop.Start())
	awaitCounts(t, shop, allDelivered)
}

func TestWrongSettingsStopStartUp(t *testing.T) {
	t.Parallel()
	const address = "http://127.0.0.1/hook"
	for _, c := range []struct{ url, secret, named string }{
		{"", secret, "URL"},
		{"127.0.0.1/hook", secret, "URL"},
		{"ftp://user:hunter2@127.0.0.1/hook", secret, "URL"},
		{address, "", "SECRET"},
		{address, strings.TrimPrefix(secret, "whsec_"), "SECRET"},
		{address, "whsec_hunter2!", "SECRET"},
		{address, "whsec_c2hvcnQ=", "SECRET"},
	} {
		result := testenv.Embedded(t, testenv.Env("FLASHSALE_WEBHOOK_URL", c.url), testenv.Env("FLASHSALE_WEBHOOK_SECRET", c.secret)).Run("serve")
		if result.Code != 1 || !strings.Contains(result.Stderr, "FLASHSALE_WEBHOOK_"+c.named+":") || strings.Contains(result.Stderr, "hunter2") {
			t.Errorf("%+v: %+v", c, result)
		}
	}
}
