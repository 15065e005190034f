package recovery_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

func TestAnExpiredHoldReturnsItsUnitAndAllowance(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		node := open(shop, shoes(2).With("holdSeconds", 1))
		ann := node.Buyer("ann")
		first := expect(t, ann.PlaceOrder(input{Sku: "shoe", Key: "first"}), "CONFIRMED")
		node.Admin().UpsertSkus(testenv.SkuInput{"id": "shoe", "holdSeconds": nil})

		expired := testenv.AwaitStatus(t, ann.Subscribe(testenv.SSE, testenv.OrderUpdated, testenv.Vars{"id": first.ID}), "EXPIRED")
		equal(t, "the version", expired.Version, first.Version+1)
		equal(t, "whether it expired early", expired.UpdatedAt.Before(first.ExpiresAt), false)
		awaitStock(t, "shoe", 2, node)

		second := insist(t, ann, input{Sku: "shoe", Key: "second"}, "CONFIRMED")
		equal(t, "whether an order without a hold has a deadline", !second.ExpiresAt.IsZero(), false)
		equal(t, "the first key's order", expect(t, ann.PlaceOrder(input{Sku: "shoe", Key: "first"}), "EXPIRED"), expired)
		expect(t, ann.CancelOrder(first.ID), "INVALID_STATE")
		sellsExactly(t, node, "shoe", 1)
	})
}

func TestAPaidOrderOutlastsItsHold(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		node := open(shop, shoes(2).With("holdSeconds", 3))
		paid := expect(t, node.Admin().MarkOrderPaid(node.Buyer("ann").Buy("shoe").ID, "pay-1"), "PAID")
		awaitOrder(t, node, node.Buyer("bob").Buy("shoe").ID, "EXPIRED")
		equal(t, "the paid order", *node.Admin().Order(paid.ID), paid)
		sellsExactly(t, node, "shoe", 1)
	})
}

func TestAnUnpaidHoldCountsAgainstTheLimit(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		node := open(shop, shoes(50).With("perBuyerLimit", 2).With("holdSeconds", 600))
		ann := node.Buyer("ann")
		ann.Buy("shoe")
		singles := together(t, 15, func(int) (payload, error) { return ann.TryPlaceOrder(t.Context(), input{Sku: "shoe"}) })
		var aliased map[string]payload
		ann.Query(manyOrders(5, true), nil, &aliased)
		answers := singles()
		for _, answer := range aliased {
			answers = append(answers, answer)
		}
		equal(t, "the number confirmed", count(answers, "CONFIRMED"), 1)
		equal(t, "the number refused", count(answers, "LIMIT_EXCEEDED"), 19)
		awaitStock(t, "shoe", 48, node)
	})
}

// manyOrders is one mutation that orders a shoe under each of n keys.
func manyOrders(n int, wait bool) string {
	var fields strings.Builder
	for i := range n {
		fmt.Fprintf(&fields, `o%d: placeOrder(input: {skuId: "shoe", idempotencyKey: "%[1]d", wait: %t}) { order { status } errors { code } } `, i, wait)
	}
	return "mutation { " + fields.String() + "}"
}

func TestAHoldIgnoresTimeZones(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t, testenv.OwnSQL("--default-time-zone=+09:00"), testenv.Env("TZ", "America/Los_Angeles"))
	node := open(shop, shoes(1).With("holdSeconds", 5))
	before := time.Now()
	order := node.Buyer("ann").Buy("shoe")
	equal(t, "the hold", order.ExpiresAt.Sub(order.UpdatedAt), 5*time.Second)
	if off := order.CreatedAt.Sub(before).Abs(); off > testenv.Patience {
		t.Fatalf("the order's time is %v off", off)
	}
	awaitOrder(t, node, order.ID, "EXPIRED")
	if lasted := time.Since(before); lasted < 4900*time.Millisecond {
		t.Fatalf("the hold lasted %v", lasted)
	}
}

func TestCancelsPaymentsAndExpirersHaveOneWinner(t *testing.T) {
	t.Parallel()
	const units = 12
	shop := testenv.Real(t)
	nodes := []*testenv.Node{open(shop, shoes(units).With("holdSeconds", 1)), shop.Start()}
	orders := rush(t, nodes[0], "shoe", units)
	equal(t, "the number confirmed", count(orders, "CONFIRMED"), units)
	nodes[0].Admin().UpsertSkus(testenv.SkuInput{"id": "shoe", "holdSeconds": nil})

	// Each order's two cancels and one payment come at another moment of the expirers' round.
	answers := together(t, 3*units, func(i int) (payload, error) {
		order, staff := orders[i/3].Order, nodes[i%2].Admin()
		time.Sleep(time.Until(order.ExpiresAt.Add(time.Duration(i/3) * 30 * time.Millisecond)))
		if i%3 == 2 {
			return staff.TryMarkOrderPaid(t.Context(), order.ID, "pay")
		}
		return staff.TryCancelOrder(t.Context(), order.ID)
	})()
	told := map[string]string{
		"CANCELLED": "CANCELLED CANCELLED REFUND_REQUIRED",
		"PAID":      "INVALID_STATE INVALID_STATE PAID",
		"EXPIRED":   "INVALID_STATE INVALID_STATE REFUND_REQUIRED",
	}
	for i, placed := range orders {
		order := nodes[1].Admin().Order(placed.Order.ID)
		equal(t, "the version", order.Version, 2)
		equal(t, "what the callers of an order that ended "+order.Status+" heard",
			answers[3*i].Outcome()+" "+answers[3*i+1].Outcome()+" "+answers[3*i+2].Outcome(), told[order.Status])
	}
	free := units - count(answers, "PAID")
	awaitStock(t, "shoe", free, nodes...)
	sellsExactly(t, nodes[1], "shoe", free)
	awaitRest(t, shop)
}
