package sale

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"flashsale/internal/testenv/property"
)

func confirmed() *Order {
	return Deployment{ID: "shop", Partitions: 1}.NewOrder("ann", "shoe", "key", 2, 0).Confirm(fullSku(), 0)
}

func TestMoves(t *testing.T) {
	due := Instant(0).Add(time.Minute)
	for name, c := range map[string]struct {
		moves       []Move
		at          Instant
		status      OrderStatus
		refusal     ErrorCode
		held, taken int
	}{
		"cancel twice":           {[]Move{Cancel, Cancel}, 0, Cancelled, "", 0, 0},
		"expire early":           {[]Move{Expire}, due - 1, Confirmed, InvalidState, 2, 2},
		"expire, then pay":       {[]Move{Expire, Pay("a")}, due, Expired, RefundRequired, 0, 0},
		"pay late, then expire":  {[]Move{Pay("a"), Expire}, due, Paid, InvalidState, 2, 2},
		"pay twice":              {[]Move{Pay("a"), Pay("b")}, 0, Paid, RefundRequired, 2, 2},
		"refund unpaid":          {[]Move{Refund(true)}, 0, Confirmed, InvalidState, 2, 2},
		"the first refund rules": {[]Move{Pay("a"), Refund(false), Refund(true)}, 0, Refunded, "", 0, 2},
		"repeat after a refund":  {[]Move{Pay("a"), Refund(true), Pay("a")}, 0, Refunded, "", 0, 0},
	} {
		order, refusal := confirmed(), ErrorCode("")
		for _, move := range c.moves {
			order, refusal = move(order, c.at)
		}
		if order.Status != c.status || refusal != c.refusal || order.Held() != c.held || order.Taken() != c.taken {
			t.Errorf("%s: %s, %q, %d held, %d taken", name, order.Status, refusal, order.Held(), order.Taken())
		}
	}
}

func TestOrdersOnlyMoveForward(t *testing.T) {
	moves := []Move{Cancel, Expire, Pay("a"), Pay("b"), Refund(true), Refund(false)}
	follows := map[OrderStatus][]OrderStatus{Confirmed: {Paid, Cancelled, Expired}, Paid: {Refunded}}
	property.Check(t, func(t *rapid.T) {
		order := confirmed()
		for range 6 {
			before := *order
			now := Instant(0).Add(time.Duration(rapid.IntRange(0, 120).Draw(t, "second")) * time.Second)
			next, refusal := rapid.SampledFrom(moves).Draw(t, "move")(order, now)
			if !reflect.DeepEqual(*order, before) {
				t.Fatal("a move changed the version that others share")
			}
			if next != order && (refusal != "" || !slices.Contains(follows[order.Status], next.Status) ||
				next.Version != order.Version+1 || next.UpdatedAt < order.UpdatedAt || next.Taken() > order.Taken()) {
				t.Fatalf("%+v became %+v, with %q", order, next, refusal)
			}
			order = next
		}
	})
}
