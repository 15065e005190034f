package recovery_test

import (
	"testing"

	"flashsale/internal/testenv"
)

func TestACancelReturnsUnitsAndAllowanceOnce(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		node := open(shop, shoes(3).With("perBuyerLimit", 2))
		ann := node.Buyer("ann")
		order := expect(t, ann.PlaceOrder(input{Sku: "shoe", Key: "pair", Quantity: 2}), "CONFIRMED")
		expect(t, ann.PlaceOrder(input{Sku: "shoe"}), "LIMIT_EXCEEDED")

		cancelled := expect(t, ann.CancelOrder(order.ID), "CANCELLED")
		equal(t, "the version", cancelled.Version, order.Version+1)
		equal(t, "a second cancel", expect(t, ann.CancelOrder(order.ID), "CANCELLED"), cancelled)
		equal(t, "a retry", expect(t, ann.PlaceOrder(input{Sku: "shoe", Key: "pair", Quantity: 2}), "CANCELLED"), cancelled)
		equal(t, "the stock", ann.Sku("shoe").Stock, 3)
		expect(t, ann.PlaceOrder(input{Sku: "shoe", Quantity: 2}), "CONFIRMED")
		sellsExactly(t, node, "shoe", 1)
	})
}

func TestACancelLiftsSoldOutOnEveryNode(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	one, two := open(shop, shoes(1)), shop.Start()
	order := one.Buyer("ann").Buy("shoe")
	awaitStock(t, "shoe", 0, one, two)
	sellsExactly(t, two, "shoe", 0)

	expect(t, one.Buyer("ann").CancelOrder(order.ID), "CANCELLED")
	awaitStock(t, "shoe", 1, one, two)
	equal(t, "the status", two.Anonymous().Sku("shoe").Status, "ON_SALE")
	sellsExactly(t, two, "shoe", 1)
}

func TestEachFieldAndEventShowsCurrentStock(t *testing.T) {
	t.Parallel()
	type stocked struct {
		Status string
		Sku    struct{ Stock int }
	}
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		ann := open(shop, shoes(5).With("perBuyerLimit", 5)).Buyer("ann")
		id := testenv.Vars{"id": ann.Buy("shoe").ID}
		events := ann.Subscribe(testenv.WebSocket, `subscription($id: ID) { orderUpdated(id: $id) { status sku { stock } } }`, id)
		equal(t, "the first event's stock", testenv.Await[stocked](t, events, nil).Sku.Stock, 4)

		var got struct{ Placed, Cancelled struct{ Order stocked } }
		ann.Query(`mutation($id: ID!) {
			placed: placeOrder(input: {skuId: "shoe", quantity: 2, idempotencyKey: "pair"}) { order { sku { stock } } }
			cancelled: cancelOrder(id: $id) { order { sku { stock } } }
		}`, id, &got)
		equal(t, "the stock after the order", got.Placed.Order.Sku.Stock, 2)
		equal(t, "the stock after the cancel", got.Cancelled.Order.Sku.Stock, 3)
		event := testenv.Await[stocked](t, events, nil)
		equal(t, "the second event's status", event.Status, "CANCELLED")
		equal(t, "the second event's stock", event.Sku.Stock, 3)
	})
}

func TestWhoMayChangeAnOrder(t *testing.T) {
	t.Parallel()
	node := open(testenv.Embedded(t), shoes(100).With("perBuyerLimit", nil))
	ann := node.Buyer("ann")
	for _, c := range []struct {
		name                string
		caller              *testenv.Client
		cancel, pay, refund string
	}{
		{"nobody", node.Anonymous(), "UNAUTHENTICATED", "UNAUTHENTICATED", "UNAUTHENTICATED"},
		{"its buyer", ann, "CANCELLED", "FORBIDDEN", "FORBIDDEN"},
		{"another buyer", node.Buyer("bob"), "NOT_FOUND", "FORBIDDEN", "FORBIDDEN"},
		{"catalog staff", node.Staff(testenv.ScopeCatalog), "NOT_FOUND", "FORBIDDEN", "FORBIDDEN"},
		{"orders staff", node.Staff(testenv.ScopeOrders), "FORBIDDEN", "FORBIDDEN", "FORBIDDEN"},
		{"payments staff", node.Staff(testenv.ScopePayments), "CANCELLED", "PAID", "REFUNDED"},
		{"an admin", node.Admin(), "CANCELLED", "PAID", "REFUNDED"},
	} {
		try := func(order testenv.Order, want string, change func() (payload, error)) {
			t.Helper()
			answer, err := change()
			got := testenv.Code(err)
			if err == nil {
				got = answer.Outcome()
			}
			equal(t, "the answer to "+c.name, got, want)
			if answer.Order == nil {
				equal(t, "the order after refusing "+c.name, *ann.Order(order.ID), order)
			}
		}
		toCancel, toPay := ann.Buy("shoe"), ann.Buy("shoe")
		toRefund := expect(t, node.Admin().MarkOrderPaid(ann.Buy("shoe").ID, "pay"), "PAID")
		try(toCancel, c.cancel, func() (payload, error) { return c.caller.TryCancelOrder(t.Context(), toCancel.ID) })
		try(toPay, c.pay, func() (payload, error) { return c.caller.TryMarkOrderPaid(t.Context(), toPay.ID, "pay") })
		try(toRefund, c.refund, func() (payload, error) { return c.caller.TryMarkOrderRefunded(t.Context(), toRefund.ID, true) })
	}
}
