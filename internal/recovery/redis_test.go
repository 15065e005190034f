package recovery_test

import (
	"testing"
	"time"

	"flashsale/internal/testenv"
)

func TestTheScriptsReplyIsDropped(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	node, proxy := behindRedisProxy(t, shop, shoes(3))
	stranger(node).Buy("shoe") // Redis now knows the script, so the next call runs it.
	awaitRest(t, shop)

	dropped := proxy.DropReply(testenv.Containing("the-lost-reply"))
	in := input{Sku: "shoe", Key: "the-lost-reply"}
	order := expect(t, node.Buyer("ann").PlaceOrder(in), "CONFIRMED")
	dropped.Wait()
	awaitRest(t, shop)
	equal(t, "a retry", expect(t, node.Buyer("ann").PlaceOrder(in), "CONFIRMED"), order)
	equal(t, "the number of ann's orders", rows(t, shop, "orders WHERE buyer_id = 'ann'"), 1)
	sellsExactly(t, node, "shoe", 1)
}

func TestAScriptThatRunsLateTakesNothing(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	node, proxy := behindRedisProxy(t, shop, shoes(2))
	stranger(node).Buy("shoe")
	awaitRest(t, shop)

	late := proxy.HoldRequest(testenv.Containing("the-late-script"))
	order := expect(t, node.Buyer("ann").PlaceOrder(input{Sku: "shoe", Key: "the-late-script"}), "CONFIRMED")
	late.Wait()
	expect(t, node.Buyer("ann").CancelOrder(order.ID), "CANCELLED")
	late.Release()
	awaitRest(t, shop)
	awaitOrder(t, node, order.ID, "CANCELLED")
	sellsExactly(t, node, "shoe", 1)
}

func TestTheSaleGoesOnWhenRedisForgets(t *testing.T) {
	t.Parallel()
	for name, command := range map[string][]any{
		"its scripts": {"script", "flush"},
		"its queues":  {"eval", "for _, key in ipairs(redis.call('KEYS', '*:queue')) do redis.call('DEL', key) end return 1", 0},
		"everything":  {"flushall"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shop := testenv.Real(t)
			node := open(shop, shoes(63))
			winner := input{Sku: "shoe", Key: "winner"}
			order := expect(t, node.Buyer("ann").PlaceOrder(winner), "CONFIRMED")
			answers := together(t, 60, func(i int) (payload, error) {
				if i%20 == 10 {
					if err := shop.Redis.Client.Do(t.Context(), command...).Err(); err != nil {
						return payload{}, err
					}
				}
				return stranger(node).TryPlaceOrder(t.Context(), input{Sku: "shoe"})
			})()
			equal(t, "the number confirmed", count(answers, "CONFIRMED"), 60)
			sellsExactly(t, node, "shoe", 2)
			equal(t, "the winner's retry", expect(t, node.Buyer("ann").PlaceOrder(winner), "CONFIRMED"), order)
			awaitGate(t, node, "shoe")
			awaitRest(t, shop)
		})
	}
}

// awaitGate waits until Redis, and not SQL, turns buyers away from a sold-out SKU.
func awaitGate(t *testing.T, node *testenv.Node, sku string) {
	t.Helper()
	becomes(t, "the number of orders that went past the gate", func() float64 {
		before := node.Metric("flashsale_orders_direct_total")
		expect(t, stranger(node).PlaceOrder(input{Sku: sku}), "SOLD_OUT")
		return node.Metric("flashsale_orders_direct_total") - before
	}, 0)
}

func TestTheSaleOutlivesRedis(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]struct{ begin, end func(*testenv.Process) }{
		"down": {(*testenv.Process).Kill, (*testenv.Process).Start},
		"hung": {(*testenv.Process).Pause, (*testenv.Process).Resume},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shop := testenv.Real(t)
			one, two := open(shop, shoes(10), testenv.NewSku("hat", 1).With("holdSeconds", 1)), shop.Start()
			winner := input{Sku: "shoe", Key: "winner"}
			order := expect(t, one.Buyer("ann").PlaceOrder(winner), "CONFIRMED")
			awaitStock(t, "shoe", 9, one, two)

			fault.begin(shop.Redis.Process)
			answers := rush(t, one, "shoe", 20)
			equal(t, "the number confirmed", count(answers, "CONFIRMED"), 9)
			equal(t, "the number refused", count(answers, "SOLD_OUT"), 11)
			awaitDegraded(t, two, "redis", true)
			two.WaitReady()
			awaitStock(t, "shoe", 0, one, two)
			equal(t, "the winner's retry", expect(t, two.Buyer("ann").PlaceOrder(winner), "CONFIRMED"), order)
			expect(t, two.Buyer("ann").CancelOrder(order.ID), "CANCELLED")
			awaitOrder(t, two, stranger(one).Buy("hat").ID, "EXPIRED")

			fault.end(shop.Redis.Process)
			awaitDegraded(t, one, "redis", false)
			awaitStock(t, "shoe", 1, one, two)
			sellsExactly(t, one, "shoe", 1)
			awaitGate(t, one, "shoe")
			awaitRest(t, shop)
		})
	}
}

func TestReadsWithRedisDownAreOneQuery(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	open(shop, testenv.NewSku("a", 1), testenv.NewSku("b", 1), testenv.NewSku("c", 1))
	shop.Redis.Kill()
	node := shop.Start()
	node.Anonymous().Sku("a")

	before := node.Metric("flashsale_sql_reads_total", "table", "skus")
	var got struct{ Skus struct{ Nodes []testenv.Sku } }
	node.Anonymous().Query(`{ skus(filter: {ids: ["c", "unknown", "a", "c"]}) { nodes { id stock } } }`, nil, &got)
	equal(t, "the number of SKUs", len(got.Skus.Nodes), 2)
	equal(t, "their order", got.Skus.Nodes[0].ID+got.Skus.Nodes[1].ID, "ca")
	equal(t, "the number of queries", node.Metric("flashsale_sql_reads_total", "table", "skus")-before, 1)
}

func TestSubscribersOutliveADroppedLink(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	deaf, proxy := behindRedisProxy(t, shop, shoes(5))
	other, ann := shop.Start(), deaf.Buyer("ann")
	id := ann.Buy("shoe").ID
	watch := func(transport testenv.Transport) testenv.Stream {
		stream := ann.Subscribe(transport, testenv.OrderUpdated, testenv.Vars{"id": id})
		testenv.Await[testenv.Order](t, stream, nil)
		return stream
	}
	before, everything := watch(testenv.WebSocket), ann.Subscribe(testenv.SSE, testenv.OrderUpdated, nil)

	proxy.Cut()
	during := watch(testenv.SSE)
	expect(t, other.Admin().MarkOrderPaid(id, "pay"), "PAID")
	testenv.AwaitStatus(t, before, "PAID")
	equal(t, "the end of the stream that may have missed a change", testenv.Code(everything.End(testenv.Patience)), "UNAVAILABLE")

	expect(t, other.Admin().MarkOrderRefunded(id, true), "REFUNDED")
	proxy.Heal()
	testenv.AwaitStatus(t, before, "REFUNDED")
	testenv.AwaitStatus(t, during, "REFUNDED")
	awaitStock(t, "shoe", 5, deaf)
}

func TestAnotherNodeRelaysForOneWithoutRedis(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	alone, proxy := behindRedisProxy(t, shop, shoes(1))
	other := shop.Start()
	awaitStock(t, "shoe", 1, other)
	proxy.Cut()
	awaitDegraded(t, alone, "redis", true)

	winner := input{Sku: "shoe", Key: "winner"}
	order := expect(t, alone.Buyer("ann").PlaceOrder(winner), "CONFIRMED")
	equal(t, "a retry at a gate that has not heard", expect(t, other.Buyer("ann").PlaceOrder(winner), "CONFIRMED"), order)
	awaitStock(t, "shoe", 0, other)
	events := other.Buyer("ann").Subscribe(testenv.SSE, testenv.OrderUpdated, testenv.Vars{"id": order.ID})
	testenv.AwaitStatus(t, events, "CONFIRMED")

	expect(t, alone.Buyer("ann").CancelOrder(order.ID), "CANCELLED")
	testenv.AwaitStatus(t, events, "CANCELLED")
	awaitRepair(t, other, "relayed")
	awaitStock(t, "shoe", 1, other)
	sellsExactly(t, other, "shoe", 1)
	awaitRest(t, shop)
}

func TestASaleLeavesNothingBehindForGood(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	node := open(shop, shoes(80))
	equal(t, "the number confirmed", count(rush(t, node, "shoe", 100), "CONFIRMED"), 80)
	awaitRest(t, shop)

	// All that stays is one number and the empty queue. The rest is gone, or has a time to live.
	becomes(t, "the number of keys that would stay", func() (n int) {
		for _, key := range keys(t, shop, "*") {
			ttl, err := shop.Redis.Client.TTL(t.Context(), key).Result()
			check(t, err)
			if ttl == -1 {
				n++
			}
		}
		return n - len(keys(t, shop, "*:beat")) - len(keys(t, shop, "*:queue"))
	}, 0)
	gate := onlyKey(t, shop, "*:gate:shoe")
	ttl := shop.Redis.Client.TTL(t.Context(), gate).Val()
	becomes(t, "whether the idle gate ages", func() bool { return shop.Redis.Client.TTL(t.Context(), gate).Val() < ttl-2*time.Second }, true)
}
