package bench_test

import (
	"bytes"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"flashsale/internal/testenv"
)

var subscribers = flag.Int("subscribers", 10_000, "subscribers of one SKU, each on a connection of its own")

// forAll runs so many calls, up to atOnce at a time.
func forAll(b *testing.B, count, atOnce int, call func(i int) error) {
	b.Helper()
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i := range count {
		group.Go(func() error { return call(i) })
	}
	if err := group.Wait(); err != nil {
		b.Fatal(err)
	}
}

func BenchmarkSubscribersOfOneSku(b *testing.B) {
	for _, transport := range testenv.Transports {
		b.Run(string(transport), func(b *testing.B) {
			node := testenv.Real(b).Start()
			node.Admin().UpsertSkus(testenv.NewSku("hot", endlessStock))
			resident := func() float64 { return node.Metric("process_resident_memory_bytes") }
			before := resident()
			streams := make([]testenv.Stream, *subscribers)
			forAll(b, len(streams), 64, func(i int) (err error) {
				if streams[i], err = node.Buyer(fmt.Sprint("fan-", i)).TrySubscribe(b.Context(), transport, `subscription { skuUpdated(ids: ["hot"]) { id stock status } }`, nil); err == nil {
					_, err = streams[i].Next(testenv.Patience)
				}
				return err
			})

			var slowest time.Duration
			const changes = 10
			for change := 1; change <= changes; change++ {
				time.Sleep(time.Duration(200+10*change) * time.Millisecond) // So that the changes fall at all points of the feed's cycle.
				began := time.Now()
				node.Buyer(fmt.Sprint("buyer-", change)).Buy("hot")
				// Each stream has a reader of its own, so the last to be looked at here has waited for none of the others.
				want := fmt.Appendf(nil, `"stock":%d,`, endlessStock-change)
				for _, stream := range streams {
					if event, err := stream.Next(testenv.Patience); !bytes.Contains(event.Data, want) {
						b.Fatalf("after change %d: %s, %v", change, event.Data, err)
					}
				}
				slowest = max(slowest, time.Since(began))
			}
			b.ReportMetric(slowest.Seconds()*1000, "ms-until-all-heard")
			b.ReportMetric((resident()-before)/1000/float64(len(streams)), "resident-KB-each")
			b.ReportMetric(node.Metric("go_memstats_stack_inuse_bytes")/1000/float64(len(streams)), "stack-KB-each")
			b.ReportMetric(node.Metric("go_goroutines")/float64(len(streams)), "goroutines-each")
		})
	}
}

// BenchmarkResultsOnAnotherNode places orders on one node without waiting, and subscribes to each on the other.
// An order's updatedAt is taken before its transaction writes, so the times include the commit itself.
func BenchmarkResultsOnAnotherNode(b *testing.B) {
	const perSecond, seconds, sockets = 2000, 5, 200
	shop := testenv.Real(b)
	seller, other := shop.Start(), shop.Start()
	seller.Admin().UpsertSkus(testenv.NewSku("hot", endlessStock))
	connections := make([]*testenv.Socket, sockets)
	for i := range connections {
		// One token that may read every order saves a connection for each buyer.
		connections[i] = other.Staff(testenv.ScopeOrders).Dial()
	}

	var (
		mu       sync.Mutex
		delays   tally
		watchers errgroup.Group
	)
	watch := func(socket *testenv.Socket, id string) error {
		stream := socket.Subscribe(`subscription($id: ID) { orderUpdated(id: $id) { status updatedAt } }`, testenv.Vars{"id": id})
		defer stream.Close()
		for {
			event, err := stream.Next(testenv.Patience)
			if err != nil {
				return err
			}
			order, err := testenv.Field[testenv.Order](event)
			if order.Status == "CONFIRMED" {
				mu.Lock()
				defer mu.Unlock()
				delays.latencies = append(delays.latencies, time.Since(order.UpdatedAt))
				return nil
			} else if order.Status != "PENDING" {
				return fmt.Errorf("the order is %q: %w", order.Status, err)
			}
		}
	}
	began := time.Now()
	orders := orderLoad("hot", seller).times(perSecond * seconds)
	orders.request = func(n int) (string, string) {
		time.Sleep(time.Until(began.Add(time.Duration(n) * time.Second / perSecond)))
		return seller.Token(fmt.Sprint("buyer-", n), time.Hour),
			`{"query":"mutation{placeOrder(input:{skuId:\"hot\",idempotencyKey:\"k\",wait:false}){order{id status} errors{code}}}"}`
	}
	var placed atomic.Int64
	orders.outcome = func(reply []byte) string {
		_, rest, _ := strings.Cut(string(reply), `"id":"`)
		id, _, _ := strings.Cut(rest, `"`)
		watchers.Go(func() error { return watch(connections[placed.Add(1)%sockets], id) })
		return orderOutcome(reply)
	}
	accepted := orders.run(b).only(b, "PENDING")
	if err := watchers.Wait(); err != nil {
		b.Fatal(err)
	}
	slices.Sort(delays.latencies)
	b.ReportMetric(accepted.rate("PENDING"), "orders/s")
	b.ReportMetric(delays.millis(0.5), "p50-ms")
	b.ReportMetric(delays.millis(0.99), "p99-ms")
}
