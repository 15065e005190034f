package bench_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

// consolePanels is what an open console asks each second, at its longest chart.
var consolePanels = map[string]string{
	"chart":     `{ orderRate(seconds: 300) { until counts } }`,
	"campaigns": `{ units { held paid free } campaigns(first: 12) { nodes { id units { held paid free } queue { waiting } } } }`,
	"skus":      `{ skus(first: 20) { nodes { id name status units { held paid free } } } }`,
	"orders":    `{ orders(first: 10) { nodes { id status sku { name } } } }`,
	"health":    `{ health { databaseUp redisUp pendingOrders } }`,
}

// BenchmarkConsoleInMidSale polls beside a rush, with 200,000 SKUs and a million orders that all lie within the chart.
func BenchmarkConsoleInMidSale(b *testing.B) {
	const (
		lasts    = 6 * time.Second
		thousand = "INSERT INTO numbers WITH RECURSIVE r (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM r WHERE n < 999) SELECT n FROM r"
		million  = " FROM (SELECT a.n * 1000 + b.n AS n FROM numbers a, numbers b) m"
	)
	shop := testenv.Real(b)
	shop.MustRun("migrate")
	for _, statement := range []string{
		"CREATE TABLE numbers (n INT PRIMARY KEY)", thousand,
		"INSERT INTO skus (id, name, price_minor, currency, total, edited_at) SELECT LPAD(n, 6, '0'), n, 100, 'USD', 10, NULL" + million + " WHERE n < 200000 ORDER BY n",
		fmt.Sprintf("INSERT INTO orders (created_us, id, buyer_id, sku_id, idempotency_key, quantity, status, restocked, version, sku_version, updated_us) "+
			"SELECT %d + n * 100, LPAD(n, 7, '0'), LPAD(n, 7, '0'), '000000', 'k', 1, 'CANCELLED', 0, 2, 1, n", time.Now().Add(-100*time.Second).UnixMicro()) + million + " ORDER BY n",
	} {
		if _, err := shop.DB.ExecContext(b.Context(), statement); err != nil {
			b.Fatal(err)
		}
	}
	node := shop.Start()
	admin := node.Admin()
	admin.UpsertSkus(testenv.NewSku("hot", endlessStock))
	admin.Query(`mutation { upsertCampaign(input: {id: "drop", name: "Drop", waitingRoom: {opensAt: "2020-01-01T00:00:00Z", admitPerSecond: 1}}) { errors { code } } }`, nil, nil)
	millis := func(panel string) float64 {
		began := time.Now()
		admin.Query(consolePanels[panel], nil, nil)
		return time.Since(began).Seconds() * 1000
	}

	orderLoad("hot", node).lasting(time.Second).run(b)
	b.ReportMetric(orderLoad("hot", node).lasting(lasts).run(b).only(b, "CONFIRMED").rate("CONFIRMED"), "orders/s-alone")
	b.ReportMetric(millis("chart"), "first-chart-ms")

	rush, took := orderLoad("hot", node).start(b), map[string][]float64{}
	for end := time.Now().Add(lasts); time.Now().Before(end); time.Sleep(time.Second) {
		for panel := range consolePanels {
			took[panel] = append(took[panel], millis(panel))
		}
	}
	b.ReportMetric(rush.stop().only(b, "CONFIRMED").rate("CONFIRMED"), "orders/s-watched")
	for panel, times := range took {
		b.ReportMetric(slices.Max(times), panel+"-worst-ms")
	}
}
