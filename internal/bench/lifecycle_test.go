package bench_test

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

var saleOrders = flag.Int("sale-orders", 100_000, "orders in the sales of the life cycle and recovery benchmarks")

const endlessStock = 100_000_000

// soldSale starts a node on which the SKU "hot" has a sale's worth of confirmed orders, and more stock.
func soldSale(b *testing.B, sku testenv.SkuInput) (*testenv.Shop, *testenv.Node, tally) {
	b.Helper()
	shop := testenv.Real(b)
	node := shop.Start()
	node.Admin().UpsertSkus(sku)
	return shop, node, orderLoad("hot", node).times(*saleOrders).run(b).only(b, "CONFIRMED")
}

func sqlColumn[T any](b *testing.B, shop *testenv.Shop, query string) (values []T) {
	b.Helper()
	rows, err := shop.DB.QueryContext(b.Context(), query)
	if err != nil {
		b.Fatal(err)
	}
	defer rows.Close()
	for rows.Next() {
		var value T
		if err := rows.Scan(&value); err != nil {
			b.Fatal(err)
		}
		values = append(values, value)
	}
	if err := rows.Err(); err != nil {
		b.Fatal(err)
	}
	return values
}

func BenchmarkHoldsFallDueTogether(b *testing.B) {
	shop, node, _ := soldSale(b, testenv.NewSku("hot", endlessStock).With("holdSeconds", 3600))
	node.Admin().UpsertSkus(testenv.NewSku("other", endlessStock))
	// No sale places them all in one instant, so their deadlines are moved to one, while no node can see it happen.
	if err := node.Stop(); err != nil {
		b.Fatal(err)
	}
	if _, err := shop.DB.ExecContext(b.Context(), "UPDATE orders SET expires_us = 1"); err != nil {
		b.Fatal(err)
	}
	node.Start()
	due := time.Now()
	meanwhile := orderLoad("other", node).start(b)
	testenv.Eventually(b, longestLoad, func() error {
		if stock := node.Anonymous().Sku("hot").Stock; stock != endlessStock {
			return fmt.Errorf("%d units are still held", endlessStock-stock)
		}
		return nil
	})
	b.ReportMetric(time.Since(due).Seconds(), "s-to-expire-all")
	orders := meanwhile.stop().only(b, "CONFIRMED")
	b.ReportMetric(orders.rate("CONFIRMED"), "orders/s-meanwhile")
	b.ReportMetric(orders.millis(0.99), "order-p99-ms")
}

func BenchmarkPaymentsOnAHotSku(b *testing.B) {
	shop, node, ordersAlone := soldSale(b, testenv.NewSku("hot", endlessStock))
	token := node.Token("till", time.Hour, testenv.ScopePayments)
	payments := func(ids []string) load {
		return load{nodes: []*testenv.Node{node}, connections: 256, count: len(ids), request: func(n int) (string, string) {
			return token, fmt.Sprintf(`{"query":"mutation($id:ID!,$ref:String!){markOrderPaid(id:$id,paymentReference:$ref){order{id status} errors{code}}}",`+
				`"variables":{"id":%q,"ref":"payment-%[1]s"}}`, ids[n])
		}}
	}
	ids := sqlColumn[string](b, shop, "SELECT id FROM orders ORDER BY id")
	alone := payments(ids[:len(ids)/2]).run(b).only(b, "PAID")
	orders := orderLoad("hot", node).start(b)
	beside := payments(ids[len(ids)/2:]).run(b).only(b, "PAID")
	b.ReportMetric(orders.stop().only(b, "CONFIRMED").rate("CONFIRMED"), "orders/s-together")
	b.ReportMetric(beside.rate("PAID"), "payments/s-together")
	b.ReportMetric(ordersAlone.rate("CONFIRMED"), "orders/s-alone")
	b.ReportMetric(alone.rate("PAID"), "payments/s-alone")
}
