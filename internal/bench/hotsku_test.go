package bench_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

// BenchmarkHotSku reads a SKU on one node while another sells it, and then renames it in plain SQL.
func BenchmarkHotSku(b *testing.B) {
	shop := testenv.Real(b)
	seller, reader := shop.Start(), shop.Start()
	seller.Admin().UpsertSkus(testenv.NewSku("hot", endlessStock))
	selling := orderLoad("hot", seller)
	selling.connections = 4
	orders := selling.start(b)
	shows := func(name string) {
		testenv.Eventually(b, testenv.Patience, func() error {
			if sku := reader.Anonymous().Sku("hot"); sku == nil || !strings.HasPrefix(sku.Name, name) {
				return fmt.Errorf("the SKU is %+v", sku)
			}
			return nil
		})
	}
	shows("")

	storeReads := func() float64 {
		return reader.Metric("flashsale_redis_calls_total", "call", "mget") + reader.Metric("flashsale_sql_reads_total", "table", "skus")
	}
	before := storeReads()
	reads := load{nodes: []*testenv.Node{reader}, connections: 64, duration: 3 * time.Second, request: func(int) (string, string) {
		return "", `{"query":"{ sku(id: \"hot\") { name stock status } }"}`
	}}.run(b).only(b, "ON_SALE")
	b.ReportMetric(reads.rate("ON_SALE"), "reads/s")
	b.ReportMetric((storeReads()-before)/reads.elapsed.Seconds(), "store-reads/s")

	var slowest time.Duration
	for i := range 6 {
		name, began := fmt.Sprint("Name ", i), time.Now()
		if _, err := shop.DB.ExecContext(b.Context(), "UPDATE skus SET name = ? WHERE id = 'hot'", name); err != nil {
			b.Fatal(err)
		}
		// An order's news would carry the name too, but only the sweep clears the stamp.
		for len(sqlColumn[string](b, shop, "SELECT id FROM skus WHERE edited_at IS NOT NULL")) > 0 && time.Since(began) < testenv.Patience {
			time.Sleep(5 * time.Millisecond)
		}
		shows(name)
		slowest = max(slowest, time.Since(began))
	}
	b.ReportMetric(slowest.Seconds(), "s-to-show-plain-edit")
	b.ReportMetric(orders.stop().only(b, "CONFIRMED").rate("CONFIRMED"), "orders/s")
}
