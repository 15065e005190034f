package recovery_test

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"

	"flashsale/internal/testenv"
)

// dieAfterCommit kills a node that has committed what the call asks for, and has told nobody.
func dieAfterCommit(t *testing.T, node *testenv.Node, proxy *testenv.Proxy, call func() (payload, error)) {
	t.Helper()
	committed := proxy.HoldReply(testenv.Named("COMMIT"))
	unanswered := together(t, 1, func(int) (payload, error) {
		if _, err := call(); err == nil {
			return payload{}, errors.New("the node answered before it knew of its commit")
		}
		return payload{}, nil
	})
	committed.Wait()
	node.Kill()
	unanswered()
}

func TestANodeDiesBetweenItsCommitAndRedis(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	doomed, proxy := behindSQLProxy(t, shop, shoes(1))
	survivor := shop.Start()
	awaitStock(t, "shoe", 1, survivor)

	in := input{Sku: "shoe", Key: "once"}
	dieAfterCommit(t, doomed, proxy, func() (payload, error) { return doomed.Buyer("ann").TryPlaceOrder(t.Context(), in) })
	awaitStock(t, "shoe", 0, survivor)
	awaitRest(t, shop)
	order := expect(t, survivor.Buyer("ann").PlaceOrder(in), "CONFIRMED")
	equal(t, "the number of orders", rows(t, shop, "orders"), 1)
	sellsExactly(t, survivor, "shoe", 0)

	doomed.Start()
	dieAfterCommit(t, doomed, proxy, func() (payload, error) { return doomed.Buyer("ann").TryCancelOrder(t.Context(), order.ID) })
	awaitStock(t, "shoe", 1, survivor)
	expect(t, survivor.Buyer("ann").CancelOrder(order.ID), "CANCELLED")
	sellsExactly(t, survivor, "shoe", 1)
	awaitRest(t, shop)
}

func TestANodeDiesBetweenAnExpiryAndRedis(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	node, proxy := behindSQLProxy(t, shop, shoes(1).With("holdSeconds", 3600))
	order := node.Buyer("ann").Buy("shoe")
	awaitStock(t, "shoe", 0, node)
	committed := proxy.HoldReply(testenv.Named("COMMIT"))
	execute(t, shop, "UPDATE orders SET expires_us = created_us")
	committed.Wait()
	node.Kill()

	nodes := []*testenv.Node{shop.Start(), shop.Start()}
	awaitStock(t, "shoe", 1, nodes...)
	equal(t, "the version", awaitOrder(t, nodes[0], order.ID, "EXPIRED").Version, 2)
	sellsExactly(t, nodes[1], "shoe", 1)
	awaitRest(t, shop)
}

func TestADeadNodesOrdersAreAdopted(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	doomed, proxy := behindSQLProxy(t, shop, shoes(11))
	survivor := shop.Start()
	proxy.Cut()
	orders := acceptMany(t, doomed, 10)
	doomed.Kill()

	testenv.AwaitStatus(t, survivor.Admin().Subscribe(testenv.SSE, testenv.OrderUpdated, testenv.Vars{"id": orders[9].ID}), "CONFIRMED")
	for _, order := range orders {
		equal(t, "the time of acceptance", awaitOrder(t, survivor, order.ID, "CONFIRMED").CreatedAt, order.CreatedAt)
	}
	awaitRepair(t, survivor, "adopted")
	sellsExactly(t, survivor, "shoe", 1)
	awaitRest(t, shop)
}

// It runs alone, because it takes every core.
func TestAFullQueueRefusesNewOrdersAndLosesNone(t *testing.T) {
	const queueCap, aliases = 20_000, 20
	shop := testenv.Real(t, testenv.Env("FLASHSALE_ORDER_TIMEOUT", "10m"))
	doomed, proxy := behindSQLProxy(t, shop, shoes(2*queueCap).With("perBuyerLimit", nil))
	proxy.Cut()

	var requests, accepted atomic.Int64
	mutation := manyOrders(aliases, false)
	together(t, 50, func(int) (payload, error) {
		for accepted.Load() < queueCap && requests.Add(1) <= 2*queueCap/aliases {
			response, err := stranger(doomed).TryPost(t.Context(), mutation, nil)
			var answers map[string]payload
			if err = errors.Join(err, response.Decode(&answers)); err != nil {
				return payload{}, err
			}
			for _, answer := range answers {
				if answer.Outcome() == "PENDING" {
					accepted.Add(1)
				}
			}
		}
		return payload{}, nil
	})()
	expect(t, stranger(doomed).PlaceOrder(input{Sku: "shoe", NoWait: true}), "UNAVAILABLE")
	equal(t, "the number of queued orders", queued(t, shop), queueCap)
	doomed.Kill()

	survivor := shop.Start()
	for left := queueCap; left > 0; left = queued(t, shop) {
		becomes(t, "whether the queue shrinks", func() bool { return queued(t, shop) < left }, true)
	}
	awaitRest(t, shop)
	equal(t, "the number of confirmed orders", rows(t, shop, "orders WHERE status = 'CONFIRMED'"), queueCap)
	stranger(survivor).Buy("shoe")
}

func TestANodeFreezesWhileItHoldsTheRow(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	frozen, proxy := behindSQLProxy(t, shop, shoes(3))
	other := shop.Start()
	locked := proxy.HoldReply(testenv.Containing("FROM skus"), testenv.Containing("FOR UPDATE"))
	first := accept(t, frozen.Buyer("ann"), "shoe")
	locked.Wait()
	frozen.Pause()
	locked.Release()

	insist(t, other.Buyer("bob"), input{Sku: "shoe", Key: "behind the lock"}, "CONFIRMED")
	adopted := awaitOrder(t, other, first.ID, "CONFIRMED")
	frozen.Resume()
	equal(t, "the order on the node that thawed", awaitOrder(t, frozen, first.ID, "CONFIRMED"), adopted)
	awaitStock(t, "shoe", 1, frozen, other)
	sellsExactly(t, frozen, "shoe", 1)
	awaitRest(t, shop)
}

func TestStoppingFinishesWhatWasAccepted(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	node := open(shop, shoes(20))
	ann := node.Buyer("ann")
	id := testenv.Vars{"id": ann.Buy("shoe").ID}
	socket, events := ann.Dial(), ann.Subscribe(testenv.SSE, testenv.OrderUpdated, id)
	testenv.AwaitStatus(t, socket.Subscribe(testenv.OrderUpdated, id), "CONFIRMED")
	testenv.AwaitStatus(t, events, "CONFIRMED")

	release := lockSku(t, shop, "shoe")
	acceptMany(t, node, 10)
	waiting := placing(t, node.Buyer("bob"), input{Sku: "shoe"})
	becomes(t, "the number of queued orders", func() int { return queued(t, shop) }, 11)
	stopped := together(t, 1, func(int) (payload, error) { return payload{}, node.Stop() })

	equal(t, "the socket's close code", websocket.CloseStatus(socket.End(testenv.Patience)), websocket.StatusGoingAway)
	equal(t, "the end of the event stream", testenv.Code(events.End(testenv.Patience)), "UNAVAILABLE")
	becomes(t, "whether the node takes requests", func() bool {
		_, err := node.Anonymous().TrySku(t.Context(), "shoe")
		return err == nil
	}, false)
	release()
	expect(t, waiting()[0], "CONFIRMED")
	stopped()
	equal(t, "the number of confirmed orders", rows(t, shop, "orders WHERE status = 'CONFIRMED'"), 12)
	awaitRest(t, shop)
}

func TestAnEmbeddedShopKeepsItsOrdersThroughACrash(t *testing.T) {
	t.Parallel()
	node := open(testenv.Embedded(t), shoes(2), testenv.NewSku("hat", 1).With("holdSeconds", 1))
	in := input{Sku: "shoe", Key: "once", NoWait: true}
	order, hold := expect(t, node.Buyer("ann").PlaceOrder(in), "CONFIRMED"), node.Buyer("ann").Buy("hat")
	node.Restart()
	sellsExactly(t, node, "shoe", 1)
	equal(t, "a retry", expect(t, node.Buyer("ann").PlaceOrder(in), "CONFIRMED"), order)
	awaitOrder(t, node, hold.ID, "EXPIRED")
}
