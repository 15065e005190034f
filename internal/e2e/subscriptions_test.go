package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

func subscribersBecome(t *testing.T, node *testenv.Node, want int) {
	t.Helper()
	becomes(t, "open subscriptions", func() int { return int(node.Metric("flashsale_subscriptions")) }, want)
}

// watchAll returns once the subscription is in place, which neither protocol says. No other may be ending meanwhile.
func watchAll(t *testing.T, node *testenv.Node, client *testenv.Client, transport testenv.Transport, query string) testenv.Stream {
	t.Helper()
	before := int(node.Metric("flashsale_subscriptions"))
	stream := client.Subscribe(transport, query, nil)
	subscribersBecome(t, node, before+1)
	return stream
}

func watchOne(client *testenv.Client, transport testenv.Transport, id string) testenv.Stream {
	return client.Subscribe(transport, testenv.OrderUpdated, testenv.Vars{"id": id})
}

func TestConfirmedArrivesOnTheOtherNode(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	a, b := startTapped(t, shop), shop.Start()
	a.Admin().UpsertSkus(testenv.NewSku("shoe", 100))
	gateOpens(t, shop, "shoe")

	for _, moment := range []struct {
		name  string
		stall func(...testenv.Match) *testenv.Trap
		first string
	}{
		{"before the commit", a.sql.HoldRequest, "PENDING"},
		{"between the commit and its news", a.sql.HoldReply, "CONFIRMED"},
	} {
		for _, transport := range testenv.Transports {
			buyer := fmt.Sprint(moment.name, " on ", transport)
			all := watchAll(t, b, b.Buyer(buyer), transport, testenv.OrderUpdated)
			commit := moment.stall(testenv.Named("COMMIT"))
			placed := a.Buyer(buyer).PlaceOrder(testenv.OrderInput{Sku: "shoe", NoWait: true})
			equal(t, buyer+": the answer", placed.Outcome(), "PENDING")
			commit.Wait()

			during := watchOne(b.Buyer(buyer), transport, placed.Order.ID)
			last := testenv.Await[testenv.Order](t, during, nil)
			equal(t, buyer+": the first event", last.Status, moment.first)
			commit.Release()

			if last.Status == "PENDING" {
				last = testenv.Await[testenv.Order](t, during, nil)
			}
			equal(t, buyer+": the last event", last.Status, "CONFIRMED")
			equal(t, buyer+": without an id", testenv.Await[testenv.Order](t, all, nil), last)
			equal(t, buyer+": afterwards", testenv.Await[testenv.Order](t, watchOne(b.Buyer(buyer), transport, last.ID), nil), last)
		}
	}
}

func TestSubscribingInARaceWithTheCommit(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		a, b := twoNodes(shop)
		a.Admin().UpsertSkus(testenv.NewSku("shoe", 100))

		streams := crowd(t, 100, func(i int) (testenv.Stream, error) {
			placed, err := a.Buyer(numbered("fan", i)).TryPlaceOrder(t.Context(), testenv.OrderInput{Sku: "shoe", NoWait: true})
			if placed.Order == nil {
				return nil, errors.Join(err, fmt.Errorf("no order: %+v", placed.Errors))
			}
			return b.Buyer(numbered("fan", i)).TrySubscribe(t.Context(), testenv.Transports[i%2], testenv.OrderUpdated, testenv.Vars{"id": placed.Order.ID})
		})

		for i, stream := range streams {
			equal(t, "buyer", testenv.AwaitStatus(t, stream, "CONFIRMED").BuyerID, numbered("fan", i))
		}
	})
}

func TestFinalStateArrivesWhileTheRedisLinkDrops(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	a, b := startTapped(t, shop), startTapped(t, shop)
	a.Admin().UpsertSkus(testenv.NewSku("shoe", 10))
	gateOpens(t, shop, "shoe")
	commit := a.sql.HoldRequest(testenv.Named("COMMIT"))
	id := a.Buyer("ann").PlaceOrder(testenv.OrderInput{Sku: "shoe", NoWait: true}).Order.ID
	var one, all []testenv.Stream
	for _, transport := range testenv.Transports {
		stream := watchOne(b.Buyer("ann"), transport, id)
		testenv.AwaitStatus(t, stream, "PENDING")
		one, all = append(one, stream), append(all, watchAll(t, b.Node, b.Buyer("ann"), transport, testenv.OrderUpdated))
	}

	b.redis.Cut()
	for i, transport := range testenv.Transports {
		equal(t, "the end of a stream that may miss an order", testenv.Code(all[i].End(testenv.Patience)), "UNAVAILABLE")
		one = append(one, watchOne(b.Buyer("ann"), transport, id))
	}
	commit.Release()

	for _, stream := range one {
		testenv.AwaitStatus(t, stream, "CONFIRMED")
	}
}

func TestEventsGoToTheirReadersWithCurrentStock(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		a, b := twoNodes(shop)
		for _, transport := range testenv.Transports {
			sku := string(transport)
			a.Admin().UpsertSkus(unlimited(sku, 10))
			const query = `subscription { orderUpdated { id sku { stock } } }`
			own, staff := watchAll(t, b, b.Buyer("ann"), transport, query), watchAll(t, b, b.Staff(testenv.ScopeOrders), transport, query)
			var strangers testenv.Stream

			for i, buyer := range []string{"bob", "ann", "bob", "ann"} {
				want := testenv.Order{ID: a.Buyer(buyer).Buy(sku).ID, Sku: testenv.Sku{Stock: 9 - i}}
				equal(t, "staff's event", testenv.Await[testenv.Order](t, staff, nil), want)
				if buyer == "ann" {
					equal(t, "the buyer's event", testenv.Await[testenv.Order](t, own, nil), want)
				} else if strangers == nil {
					strangers = watchOne(b.Buyer("ann"), transport, want.ID)
				}
			}

			if event, err := strangers.Next(200 * time.Millisecond); !errors.Is(err, testenv.ErrTimeout) {
				t.Errorf("watching another buyer's order: %s, %v", event.Data, err)
			}
			equal(t, "without a token", testenv.Code(b.Anonymous().Subscribe(transport, query, nil).End(testenv.Patience)), "UNAUTHENTICATED")
		}
	})
}

func TestStreamsEndWithTheirToken(t *testing.T) {
	t.Parallel()
	node := testenv.Embedded(t).Start()
	node.Admin().UpsertSkus(unlimited("shoe", 10))
	id := node.Buyer("ann").Buy("shoe").ID
	brief := node.Client(node.Token("ann", 8*time.Second))
	socket := brief.Dial()
	overSocket, overSSE := socket.Subscribe(testenv.OrderUpdated, testenv.Vars{"id": id}), watchOne(brief, testenv.SSE, id)
	testenv.AwaitStatus(t, overSocket, "CONFIRMED")
	testenv.AwaitStatus(t, overSSE, "CONFIRMED")

	equal(t, "the end of SSE", testenv.Code(overSSE.End(testenv.Patience)), "UNAUTHENTICATED")
	response, err := socket.TryDo(`mutation { placeOrder(input: {skuId: "shoe", idempotencyKey: "late"}) { order { id } } }`, nil)
	if err == nil && response.Code() != "UNAUTHENTICATED" {
		t.Errorf("a mutation ran on the socket: %+v", response)
	}
	if err := socket.End(testenv.Patience); errors.Is(err, testenv.ErrTimeout) {
		t.Error("the socket is still open")
	}
	equal(t, "stock", node.Anonymous().Sku("shoe").Stock, 9)
}

func TestBadSubscribersHoldUpNobody(t *testing.T) {
	t.Parallel()
	node := testenv.Embedded(t).Start()
	node.Admin().UpsertSkus(unlimited("shoe", 100).With("description", strings.Repeat("x", 1<<20)))
	node.Buyer("ann").Buy("shoe")
	baseline := node.Metric("go_goroutines")
	silent := node.Proxy(t)

	// Its events are large enough to fill every buffer on the way.
	node.Admin().Via(silent).Subscribe(testenv.SSE, `subscription { orderUpdated { sku { description } } }`, nil)
	var good, leaving []testenv.Stream
	for i := range 199 {
		switch transport := testenv.Transports[i%2]; {
		case i < 40:
			node.Buyer("ann").Via(silent).Subscribe(testenv.WebSocket, testenv.OrderUpdated, nil)
		case i < 80:
			leaving = append(leaving, node.Buyer("ann").Subscribe(transport, testenv.OrderUpdated, nil))
		default:
			good = append(good, node.Buyer("ann").Subscribe(transport, testenv.OrderUpdated, nil))
		}
	}
	subscribersBecome(t, node, 200)
	silent.Hang()
	for _, stream := range leaving {
		stream.Close()
	}

	var last string
	for range 20 {
		last = node.Buyer("ann").Buy("shoe").ID
	}
	for _, stream := range good {
		testenv.Await(t, stream, func(order testenv.Order) bool { return order.ID == last })
		stream.Close()
	}

	// A silent socket is found out only when it misses its pings.
	testenv.Eventually(t, 3*testenv.Patience, func() error {
		if open, running := node.Metric("flashsale_subscriptions"), node.Metric("go_goroutines"); open > 0 || running > baseline+15 {
			return fmt.Errorf("%v subscriptions and %v goroutines, from %v", open, running, baseline)
		}
		return nil
	})
}
