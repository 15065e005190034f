package recovery_test

import (
	"strings"
	"testing"

	"flashsale/internal/testenv"
)

func TestAPaymentIsRecordedOnce(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		node := open(shop, shoes(3))
		ann, till := node.Buyer("ann"), node.Staff(testenv.ScopePayments)
		order := ann.Buy("shoe")
		expect(t, till.MarkOrderPaid(order.ID, ""), "INVALID_INPUT")
		expect(t, till.MarkOrderPaid(order.ID, strings.Repeat("x", 256)), "INVALID_INPUT")
		expect(t, till.MarkOrderPaid("no such order", "pay-1"), "NOT_FOUND")
		expect(t, till.MarkOrderPaid(strings.Repeat("0", len(order.ID)), "pay-1"), "NOT_FOUND")
		expect(t, till.MarkOrderRefunded(order.ID, true), "INVALID_STATE")

		paid := expect(t, till.MarkOrderPaid(order.ID, "pay-1"), "PAID")
		equal(t, "the reference", paid.PaymentReference, "pay-1")
		equal(t, "the time of payment", paid.PaidAt, paid.UpdatedAt)
		equal(t, "the same payment again", expect(t, till.MarkOrderPaid(order.ID, "pay-1"), "PAID"), paid)
		expect(t, till.MarkOrderPaid(order.ID, "PAY-1"), "REFUND_REQUIRED")
		expect(t, ann.CancelOrder(order.ID), "INVALID_STATE")
		expect(t, ann.PlaceOrder(input{Sku: "shoe"}), "LIMIT_EXCEEDED")
		equal(t, "the order", *ann.Order(order.ID), paid)

		expect(t, till.MarkOrderPaid(node.Buyer("bob").Buy("shoe").ID, "pay-1"), "PAID")
		sellsExactly(t, node, "shoe", 1)
	})
}

func TestALatePaymentIsRejected(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		node := open(shop, shoes(1).With("holdSeconds", 1))
		till := node.Admin()
		expired := awaitOrder(t, node, node.Buyer("ann").Buy("shoe").ID, "EXPIRED")
		till.UpsertSkus(testenv.SkuInput{"id": "shoe", "holdSeconds": nil})
		cancelled := expect(t, till.CancelOrder(node.Buyer("cat").Buy("shoe").ID), "CANCELLED")
		expect(t, till.MarkOrderPaid(node.Buyer("bob").Buy("shoe").ID, "in time"), "PAID")

		for _, order := range []testenv.Order{expired, cancelled, expired} {
			expect(t, till.MarkOrderPaid(order.ID, "late"), "REFUND_REQUIRED")
			equal(t, "the order", *till.Order(order.ID), order)
		}
		sellsExactly(t, node, "shoe", 0)
		if !shop.IsEmbedded() {
			equal(t, "the number of rejected payments", rows(t, shop, "rejected_payments WHERE reference = 'late'"), 2)
		}
	})
}

func TestARefundRestocksOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		node := open(shop, shoes(2))
		ann, till := node.Buyer("ann"), node.Admin()
		kept := expect(t, till.MarkOrderPaid(ann.Buy("shoe").ID, "pay-1"), "PAID")
		returned := expect(t, till.MarkOrderPaid(node.Buyer("bob").Buy("shoe").ID, "pay-2"), "PAID")

		refunded := expect(t, till.MarkOrderRefunded(kept.ID, false), "REFUNDED")
		equal(t, "a second refund", expect(t, till.MarkOrderRefunded(kept.ID, true), "REFUNDED"), refunded)
		equal(t, "its payment again", expect(t, till.MarkOrderPaid(kept.ID, "pay-1"), "REFUNDED"), refunded)
		equal(t, "the status after saving the SKU again", till.UpsertSkus(shoes(2))[0].Status, "SOLD_OUT")
		expect(t, ann.PlaceOrder(input{Sku: "shoe"}), "SOLD_OUT")

		expect(t, till.MarkOrderRefunded(returned.ID, true), "REFUNDED")
		expect(t, till.MarkOrderRefunded(returned.ID, true), "REFUNDED")
		equal(t, "the stock", ann.Sku("shoe").Stock, 1)
		ann.Buy("shoe")
		sellsExactly(t, node, "shoe", 0)
	})
}

func TestChangingAPendingOrderWaitsForIt(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	acceptor, proxy := behindSQLProxy(t, shop, shoes(2))
	other := shop.Start()
	proxy.Cut()
	toPay, toCancel := accept(t, acceptor.Buyer("ann"), "shoe"), accept(t, acceptor.Buyer("bob"), "shoe")

	equal(t, "the version", expect(t, other.Admin().MarkOrderPaid(toPay.ID, "pay"), "PAID").Version, 2)
	equal(t, "the version", expect(t, other.Buyer("bob").CancelOrder(toCancel.ID), "CANCELLED").Version, 2)
	if stale, _ := acceptor.Admin().TryOrder(t.Context(), toPay.ID); stale != nil {
		t.Errorf("the node without SQL shows the paid order as %s", stale.Status)
	}
	proxy.Heal()
	awaitOrder(t, acceptor, toCancel.ID, "CANCELLED")
	sellsExactly(t, acceptor, "shoe", 1)
	awaitRest(t, shop)
}

func TestPaymentsAndCancelsShareATransaction(t *testing.T) {
	t.Parallel()
	const crowd = 40
	shop := testenv.Real(t)
	node, proxy := behindSQLProxy(t, shop, shoes(crowd+1))
	orders, till := rush(t, node, "shoe", crowd), node.Admin()
	awaitRest(t, shop)

	slowCommit := proxy.HoldRequest(testenv.Named("COMMIT"))
	first := placing(t, stranger(node), input{Sku: "shoe"})
	slowCommit.Wait()
	recording := proxy.Record()
	changes := together(t, crowd, func(i int) (payload, error) {
		if i%2 == 0 {
			return till.TryCancelOrder(t.Context(), orders[i].Order.ID)
		}
		return till.TryMarkOrderPaid(t.Context(), orders[i].Order.ID, "pay")
	})
	becomes(t, "the backlog", func() float64 { return node.Metric("flashsale_backlog", "queue", "writer") }, crowd)
	slowCommit.Release()

	expect(t, first()[0], "CONFIRMED")
	equal(t, "the number paid", count(changes(), "PAID"), crowd/2)
	equal(t, "the number cancelled", count(changes(), "CANCELLED"), crowd/2)
	equal(t, "the number of transactions that changed stock", recording.Count(testenv.Containing("UPDATE skus")), 1)
	awaitStock(t, "shoe", crowd/2, node)
}
