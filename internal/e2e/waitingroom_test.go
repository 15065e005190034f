package e2e

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

const (
	ticketFields = `{ admitted ahead soldOut pollAfterSeconds }`
	joinQueue    = `mutation($id: ID! = "drop") { joinQueue(campaignId: $id) { ticket ` + ticketFields + ` errors { ` + testenv.ErrorFields + ` } } }`
	queueTicket  = `query($id: ID! = "drop") { queueTicket(campaignId: $id) ` + ticketFields + ` }`
	queueUpdated = `subscription($id: ID! = "drop") { queueUpdated(campaignId: $id) ` + ticketFields + ` }`
)

type ticket struct {
	Admitted, SoldOut bool
	Ahead             *int
	PollAfterSeconds  int
}

func (t *ticket) place() string {
	switch {
	case t == nil:
		return "none"
	case t.Admitted:
		return "admitted"
	case t.Ahead == nil:
		return "not drawn"
	}
	return fmt.Sprint(*t.Ahead)
}

type queuePayload struct {
	Ticket *ticket
	Errors []testenv.UserError
}

// joins gives the buyer's place, or the code that refuses one.
func joins(t *testing.T, buyer *testenv.Client, vars testenv.Vars) string {
	payload, err := testenv.Call[queuePayload](t.Context(), buyer, joinQueue, vars)
	switch {
	case err != nil:
		return testenv.Code(err)
	case len(payload.Errors) > 0:
		return payload.Errors[0].Code
	}
	return payload.Ticket.place()
}

func placeOf(t *testing.T, buyer *testenv.Client) string {
	t.Helper()
	return field[*ticket](t, buyer, queueTicket, nil).place()
}

func awaitAdmission(t *testing.T, buyer *testenv.Client) {
	t.Helper()
	becomes(t, "the place", func() string { return placeOf(t, buyer) }, "admitted")
}

// roomOf is the fields of a campaign whose room opens some time from now.
func roomOf(opensIn time.Duration, perSecond, admissionSeconds int) testenv.SkuInput {
	return testenv.SkuInput{"waitingRoom": testenv.Vars{"opensAt": time.Now().Add(opensIn), "admitPerSecond": perSecond, "admissionSeconds": admissionSeconds}}
}

func TestWaitingRoomFromLotteryToOrder(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		a, b := twoNodes(shop)
		startDrop(t, roomOf(time.Hour, 1, 300), 100, a, b)
		const early = 60
		fan := func(i int) *testenv.Client { return []*testenv.Node{a, b}[i%2].Buyer(numbered("fan", i)) }
		equal(t, "before joining", placeOf(t, fan(0)), "none")
		for i := range early {
			equal(t, "before the opening", joins(t, fan(i), nil), "not drawn")
		}
		equal(t, "an order before the opening", outcomeOf(fan(0), "m"), "NOT_ADMITTED")

		editCampaign(t, "drop", roomOf(0, 1, 300).With("paused", true), a, b)
		var order []int
		for i := range early {
			order = append(order, *field[ticket](t, fan(i), queueTicket, nil).Ahead)
			equal(t, "joining again, on the other node", joins(t, []*testenv.Node{b, a}[i%2].Buyer(numbered("fan", i)), nil), fmt.Sprint(order[i]))
		}
		if sorted := slices.Sorted(slices.Values(order)); slices.IsSorted(order) || len(slices.Compact(sorted)) != early || sorted[early-1] != early-1 {
			t.Errorf("the places, in order of arrival, are %v", order)
		}
		equal(t, "a late buyer", joins(t, fan(early), nil), fmt.Sprint(early))
		var streams []testenv.Stream
		for i, transport := range testenv.Transports {
			equal(t, "a later one", joins(t, fan(early+1+i), nil), fmt.Sprint(early+1+i))
			streams = append(streams, fan(early+1+i).Subscribe(transport, queueUpdated, nil))
			equal(t, "the first event", *testenv.Await[ticket](t, streams[i], nil).Ahead, early+1+i)
		}
		equal(t, "an order in the pause", outcomeOf(fan(slices.Index(order, 0)), "m") != "CONFIRMED", true)

		const perSecond = 40
		began := time.Now()
		editCampaign(t, "drop", roomOf(0, perSecond, 300).With("paused", false), a, b)
		awaitAdmission(t, fan(early))
		// Two nodes that each kept the rate would take half of this.
		if took, least := time.Since(began), early*time.Second/perSecond-300*time.Millisecond; took < least {
			t.Errorf("%d buyers were admitted in %v", early, took)
		}
		for i := range early {
			equal(t, "a buyer who was ahead", placeOf(t, fan(i)), "admitted")
		}
		for _, stream := range streams {
			testenv.Await(t, stream, func(got ticket) bool { return got.Admitted })
			equal(t, "the stream's end", stream.End(testenv.Patience), testenv.ErrComplete)
		}
		fan(0).Buy("m")
		fan(1).Buy("s")
		equal(t, "an order past the queue", outcomeOf(a.Buyer("stranger"), "m"), "NOT_ADMITTED")
		equal(t, "staff past the queue", outcomeOf(a.Admin(), "m"), "NOT_ADMITTED")
	})
}

func TestWaitingRoomOpensByTheClockAndAdmissionsEnd(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		a, b := twoNodes(shop)
		startDrop(t, roomOf(time.Second, 10, 2), 5, a, b)
		ann, in := a.Buyer("ann"), testenv.OrderInput{Sku: "m", Key: "k"}
		var won testenv.OrderPayload
		becomes(t, "an order", func() string {
			joins(t, ann, nil) // On a slow machine an admission may run out unused.
			won = ann.PlaceOrder(in)
			time.Sleep(100 * time.Millisecond)
			return won.Outcome()
		}, "CONFIRMED")
		becomes(t, "the place", func() string { return placeOf(t, ann) }, "none")
		equal(t, "a new order", outcomeOf(b.Buyer("ann"), "m"), "NOT_ADMITTED")
		equal(t, "the winner's retry", b.Buyer("ann").PlaceOrder(in), won)
		shop.MustRun("resync")
		equal(t, "the same, with the gate gone", ann.PlaceOrder(in), won)
		equal(t, "a payment", a.Admin().MarkOrderPaid(won.Order.ID, "payment").Outcome(), "PAID")
	})
}

func TestWaitingRoomHaltsWhileSoldOut(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		a, b := twoNodes(shop)
		startDrop(t, roomOf(0, 1000, 300), 1, a, b)
		ann, bob := a.Buyer("ann"), b.Buyer("bob")
		joins(t, ann, nil)
		awaitAdmission(t, ann)
		var last string
		for _, size := range dropSizes {
			last = ann.Buy(size).ID
			stockBecomes(t, size, 0, a, b)
		}
		equal(t, "joining", joins(t, bob, nil), "0")
		stream := bob.Subscribe(testenv.WebSocket, queueUpdated, nil)
		equal(t, "the ticket", testenv.Await[ticket](t, stream, nil), ticket{Ahead: new(0), SoldOut: true, PollAfterSeconds: 1})
		if event, err := stream.Next(600 * time.Millisecond); !errors.Is(err, testenv.ErrTimeout) {
			t.Errorf("with nothing in stock: %s, %v", event.Data, err)
		}
		ann.CancelOrder(last)
		testenv.Await(t, stream, func(got ticket) bool { return got.Admitted && !got.SoldOut })
		bob.Buy("l")
	})
}

func TestWaitingRoomRefusals(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		node := shop.Start()
		startDrop(t, roomOf(time.Hour, 1, 300).With("requiredScope", "member"), 5, node)
		editCampaign(t, "open", testenv.Vars{}, node)
		ann := node.Buyer("ann")
		for id, code := range map[string]string{"drop": "FORBIDDEN", "open": "INVALID_STATE", "Drop": "NOT_FOUND", "": "NOT_FOUND"} {
			vars := testenv.Vars{"id": id}
			equal(t, "joining "+id, joins(t, ann, vars), code)
			equal(t, "the ticket for "+id, field[*ticket](t, ann, queueTicket, vars), nil)
			for _, transport := range testenv.Transports {
				equal(t, "watching "+id, testenv.Code(ann.Subscribe(transport, queueUpdated, vars).End(testenv.Patience)), "NOT_FOUND")
			}
		}
		member := node.Buyer("ann", "member")
		equal(t, "a member", joins(t, member, nil), "not drawn")
		editCampaign(t, "drop", testenv.Vars{"waitingRoom": nil}, node)
		member.Buy("m")
	})
}

func TestWaitingRoomWithoutRedis(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]struct {
		begin, end func(*testenv.RedisServer)
		place      string
	}{
		"hung":      {(*testenv.RedisServer).Pause, (*testenv.RedisServer).Resume, "admitted"},
		"restarted": {(*testenv.RedisServer).Kill, (*testenv.RedisServer).Start, "none"},
		"flushed":   {nil, func(r *testenv.RedisServer) { r.Client.FlushAll(t.Context()) }, "none"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shop := testenv.Real(t)
			a, b := twoNodes(shop)
			startDrop(t, roomOf(0, 100, 300), 5, a, b)
			editCampaign(t, "later", roomOf(time.Hour, 1, 300), a, b)
			a.Admin().UpsertSkus(unlimited("hat", 5))
			ann, in, later := a.Buyer("ann"), testenv.OrderInput{Sku: "m", Key: "k"}, testenv.Vars{"id": "later"}
			joins(t, ann, nil)
			awaitAdmission(t, ann)
			won := ann.PlaceOrder(in)
			joins(t, ann, later)
			stream := b.Buyer("ann").Subscribe(testenv.SSE, queueUpdated, later)
			testenv.Await[ticket](t, stream, nil)

			if fault.begin != nil {
				fault.begin(shop.Redis)
				for _, node := range []*testenv.Node{a, b} {
					equal(t, "joining", joins(t, node.Buyer("bob"), nil), "UNAVAILABLE")
					equal(t, "asking", node.Buyer("ann").Post(queueTicket, nil).Code(), "UNAVAILABLE")
					equal(t, "an order past the queue", outcomeOf(node.Buyer("cy"), "m"), "UNAVAILABLE")
					equal(t, "an admitted buyer's order", outcomeOf(node.Buyer("ann"), "s"), "UNAVAILABLE")
					equal(t, "a winner's retry", node.Buyer("ann").PlaceOrder(in), won)
				}
				a.Buyer("bob").Buy("hat")
			}
			fault.end(shop.Redis)

			for _, node := range []*testenv.Node{a, b} {
				becomes(t, "an order past the queue", func() string {
					time.Sleep(50 * time.Millisecond)
					outcome := outcomeOf(node.Buyer("cy"), "m")
					equal(t, "it is confirmed", outcome == "CONFIRMED", false)
					return outcome
				}, "NOT_ADMITTED")
			}
			equal(t, "the place afterwards", placeOf(t, ann), fault.place)
			equal(t, "a winner's retry afterwards", ann.PlaceOrder(in), won)
			if fault.place == "none" {
				equal(t, "the end of a stream", testenv.Code(stream.End(testenv.Patience)), "NOT_FOUND")
			} else {
				editCampaign(t, "later", roomOf(0, 1, 300), a)
				equal(t, "the stream goes on", testenv.Await[ticket](t, stream, nil).Ahead, new(0))
			}
			joins(t, ann, nil)
			awaitAdmission(t, ann)
			ann.Buy("l")
		})
	}
}
