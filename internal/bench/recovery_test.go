package bench_test

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

func BenchmarkOrdersWithRedisDown(b *testing.B) {
	shop := testenv.Real(b)
	node := shop.Start()
	node.Admin().UpsertSkus(testenv.NewSku("hot", endlessStock))
	shop.Redis.Kill()
	testenv.Eventually(b, testenv.Patience, func() error {
		if !strings.Contains(node.Ready(), "redis") {
			return errors.New("the node has not noticed")
		}
		return nil
	})
	orders := orderLoad("hot", node).times(*saleOrders).run(b).only(b, "CONFIRMED")
	b.ReportMetric(orders.rate("CONFIRMED"), "orders/s")
	b.ReportMetric(orders.millis(0.99), "p99-ms")
}

func onlyGate(b *testing.B, shop *testenv.Shop) string {
	b.Helper()
	keys, err := shop.Redis.Client.Keys(b.Context(), "*:gate:*").Result()
	if err != nil || len(keys) != 1 {
		b.Fatalf("gates are %v: %v", keys, err)
	}
	return keys[0]
}

func BenchmarkLostGateComesBack(b *testing.B) {
	shop, node, _ := soldSale(b, testenv.NewSku("hot", endlessStock))
	gate := onlyGate(b, shop)
	if err := shop.Redis.Client.Unlink(b.Context(), gate).Err(); err != nil {
		b.Fatal(err)
	}
	lost := time.Now()
	meanwhile := orderLoad("hot", node).start(b)
	testenv.Eventually(b, longestLoad, func() error {
		if shop.Redis.Client.HGet(b.Context(), gate, "open").Val() != "1" {
			return errors.New("the gate is shut")
		}
		return nil
	})
	b.ReportMetric(time.Since(lost).Seconds(), "s-to-reopen")
	orders := meanwhile.stop().only(b, "CONFIRMED")
	b.ReportMetric(orders.rate("CONFIRMED"), "orders/s-meanwhile")
	b.ReportMetric(orders.millis(0.99), "order-p99-ms")
}

// BenchmarkBytesForEachOrder uses buyer ids of 14 bytes and keys of 36.
func BenchmarkBytesForEachOrder(b *testing.B) {
	shop := testenv.Real(b)
	node := shop.Start()
	node.Admin().UpsertSkus(testenv.NewSku("hot", endlessStock))
	redisBytes := func() float64 {
		used, err := strconv.ParseFloat(shop.Redis.Client.InfoMap(b.Context(), "memory").Item("Memory", "used_memory"), 64)
		if err != nil {
			b.Fatal(err)
		}
		return used
	}
	outboxBytes := func() float64 {
		const keyBytes = "16"
		return sqlColumn[float64](b, shop, "SELECT COALESCE(SUM("+keyBytes+" + LENGTH(changed)), 0) FROM outbox")[0]
	}
	drained := func() error {
		if left := outboxBytes(); left > 0 {
			return fmt.Errorf("the outbox holds %v bytes", left)
		}
		return nil
	}
	node.Buyer("first").Buy("hot") // Redis allocates for the scripts once.
	before, count := redisBytes(), float64(*saleOrders)

	sale := orderLoad("hot", node).times(*saleOrders).start(b)
	var redisPeak, outboxPeak float64
	testenv.Eventually(b, longestLoad, func() error {
		redisPeak, outboxPeak = max(redisPeak, redisBytes()), max(outboxPeak, outboxBytes())
		if sold := endlessStock - node.Anonymous().Sku("hot").Stock; sold <= *saleOrders {
			return fmt.Errorf("only %d are sold", sold)
		}
		return drained()
	})
	sale.wait().only(b, "CONFIRMED")
	b.ReportMetric((redisPeak-before)/count, "redis-B/order-at-peak")
	b.ReportMetric((redisBytes()-before)/count, "redis-B/order-after")
	b.ReportMetric(outboxPeak, "outbox-B-at-peak")
	b.ReportMetric(outboxBytes(), "outbox-B-after")

	// This is what the gate's time to live does ten minutes after the last order.
	if err := shop.Redis.Client.Del(b.Context(), onlyGate(b, shop)).Err(); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric((redisBytes()-before)/count, "redis-B/order-once-idle")

	// Only without Redis do all of a sale's rows stay in the outbox.
	shop.Redis.Kill()
	kept := orderLoad("hot", node).times(*saleOrders/10).run(b).only(b, "CONFIRMED")
	b.ReportMetric(outboxBytes()/float64(len(kept.latencies)), "outbox-B/order-undelivered")
}
