package bench_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

// filledShop has migrated tables, filled by statements that may select from `numbers`, which counts n from 0.
// Its server has the buffer pool that a database of this size would be given.
func filledShop(b *testing.B, numbers int, statements ...string) *testenv.Shop {
	b.Helper()
	shop := testenv.Real(b, testenv.OwnSQL("--innodb-buffer-pool-size=1G"))
	shop.MustRun("migrate")
	conn, err := shop.DB.Conn(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	defer conn.Close()
	for _, statement := range append([]string{
		"SET unique_checks = 0, foreign_key_checks = 0",
		"CREATE TABLE thousand AS WITH RECURSIVE t (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM t WHERE n < 999) SELECT n FROM t",
		fmt.Sprint("CREATE VIEW numbers AS SELECT a.n * 1000 + b.n AS n FROM thousand a STRAIGHT_JOIN thousand b WHERE a.n < ", numbers/1000),
	}, statements...) {
		if _, err := conn.ExecContext(b.Context(), statement); err != nil {
			b.Fatal(err)
		}
	}
	return shop
}

// pageLoad asks for pages one after another. A reply's outcome is "rows", "empty" or its errors.
func pageLoad(node *testenv.Node, token, query string, variables func(n int) testenv.Vars) load {
	return load{
		nodes: []*testenv.Node{node}, connections: 1, count: 300, duration: time.Second,
		request: func(n int) (string, string) {
			body, _ := json.Marshal(map[string]any{"query": query, "variables": variables(n)})
			return token, string(body)
		},
		outcome: func(reply []byte) string {
			switch {
			case bytes.HasPrefix(reply, []byte(`{"errors"`)):
				return string(reply)
			case bytes.Contains(reply, []byte(`"nodes":[]`)):
				return "empty"
			}
			return "rows"
		},
	}
}

func cursorAt(format string, args ...any) string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, format, args...))
}

// BenchmarkLargeCatalog makes every request a new one, so that neither a stored reply nor a cached page answers it.
func BenchmarkLargeCatalog(b *testing.B) {
	const skus = 200_000
	shop := filledShop(b, skus, `INSERT INTO skus (id, name, price_minor, currency, total, edited_at)
		SELECT CONCAT('sku-', LPAD(n, 6, '0')), CONCAT('Limited Edition Running Shoe 运动鞋 ', CRC32(n), ' no. ', n, '.'), 1999, 'USD', IF(n % 20000 = 19999, 0, 100), NULL FROM numbers`)
	began := time.Now()
	node := shop.Start()
	b.ReportMetric(time.Since(began).Seconds(), "s-to-ready")
	testenv.Eventually(b, longestLoad, func() error {
		if loaded := node.Metric("flashsale_cache_lookups_total", "level", "sql", "kind", "sku", "result", "hit"); loaded < skus {
			return fmt.Errorf("%v SKUs are warm", loaded)
		}
		return nil
	})
	b.ReportMetric(time.Since(began).Seconds(), "s-to-warm")
	b.ReportMetric(node.Metric("process_resident_memory_bytes")/1e6, "MB-warm")

	const query = `query($filter: SkuFilter, $after: String) { skus(filter: $filter, after: $after) { nodes { id name price { amount } stock status } } }`
	for name, variables := range map[string]func(n int) testenv.Vars{
		"search": func(n int) testenv.Vars {
			return testenv.Vars{"filter": testenv.Vars{"search": fmt.Sprintf("NO. %d.", n*661)}}
		},
		"common-search": func(n int) testenv.Vars {
			return testenv.Vars{"filter": testenv.Vars{"search": fmt.Sprint("运动鞋 ", 100+n)}}
		},
		"rare-status": func(n int) testenv.Vars {
			return testenv.Vars{"filter": testenv.Vars{"status": []string{"SOLD_OUT"}}, "after": cursorAt("sku:sku-%06d", n)}
		},
		"last-page": func(n int) testenv.Vars {
			return testenv.Vars{"after": cursorAt("sku:sku-%06d-%d", skus-101, n)}
		},
	} {
		b.ReportMetric(pageLoad(node, "", query, variables).lasting(3*time.Second).run(b).only(b, "rows").millis(0.99), name+"-p99-ms")
	}

	walk := pageLoad(node, "", query, func(n int) testenv.Vars { return testenv.Vars{"after": cursorAt("sku:sku-%06d", n*100%skus)} })
	walk.connections = 16
	walk.times(3*skus/100).lasting(longestLoad).run(b).only(b, "rows")
	b.ReportMetric(node.Metric("process_resident_memory_bytes")/1e6, "MB-all-read")
}

// BenchmarkAMillionOrders lists a month of orders. Half of the requests are for a first page, and the others begin anywhere, down to the last page.
func BenchmarkAMillionOrders(b *testing.B) {
	const orders, first, apart = 1_000_000, 1_700_000_000_000_000, 2_500_000
	// Two orders in five are for "hot", which has no holds, and one in fifty is by "till". Holds are paid or expire within minutes, and refunds come days later.
	shop := filledShop(b, orders,
		`INSERT INTO skus (id, name, price_minor, currency, total, state, campaign_id, sealed_campaign_id, edited_at) VALUES
			('hot', 'Hot', 1, 'USD', 0, 'ARCHIVED', 'big', 'big', NULL), ('rare', 'Rare', 1, 'USD', 0, 'ARCHIVED', 'small', 'small', NULL)`,
		fmt.Sprintf(`INSERT INTO orders (created_us, id, buyer_id, sku_id, campaign_id, idempotency_key, quantity, unit_price_minor, currency, status, restocked, version, sku_version, updated_us)
			SELECT created, LEFT(MD5(n), 24), IF(n %% 50 = 0, 'till', CONCAT('buyer-', n %% 200003)),
				CASE WHEN n %% 20000 = 7 THEN 'rare' WHEN s < 400 THEN 'hot' ELSE CONCAT('sku-', s) END,
				CASE WHEN n %% 20000 = 7 THEN 'small' WHEN s < 400 THEN 'big' WHEN s < 700 THEN 'other' END, n, 1, 1999, 'USD',
				CASE WHEN r < 1 THEN 'REFUNDED' WHEN r < 50 THEN 'CANCELLED' WHEN r < 100 THEN 'CONFIRMED' WHEN r < 250 AND s >= 400 THEN 'EXPIRED' ELSE 'PAID' END, 0, 1, 1,
				LEAST(created + CASE WHEN r < 1 THEN s * 1000000000 WHEN r BETWEEN 50 AND 99 THEN 5000 ELSE r * 600000 END, %d)
			FROM (SELECT n, %d + n * %d AS created, CRC32(n) %% 1000 AS s, CRC32(MD5(n)) %% 1000 AS r FROM numbers) drawn`, first+orders*apart, first, apart))
	node := shop.Start()
	since := func(n int64) time.Time { return time.UnixMicro(first + n*apart) }
	one := func(statuses ...string) []string { return statuses }

	const query = `query($filter: OrderFilter, $after: String) { orders(filter: $filter, after: $after) { nodes { id buyerId status createdAt } pageInfo { endCursor } } }`
	for name, filter := range map[string]testenv.Vars{
		"all":                         nil,
		"common-buyer":                {"buyerId": "till"},
		"rare-buyer":                  {"buyerId": "buyer-77"},
		"common-sku":                  {"skuId": "hot"},
		"rare-sku":                    {"skuId": "rare"},
		"common-campaign":             {"campaignId": "big"},
		"rare-campaign":               {"campaignId": "small"},
		"common-status":               {"status": one("PAID")},
		"rare-status":                 {"status": one("REFUNDED")},
		"four-statuses":               {"status": one("PAID", "CONFIRMED", "EXPIRED", "REFUNDED")},
		"since-recent":                {"updatedSince": since(orders - 20)},
		"since-middle":                {"updatedSince": since(orders / 2)},
		"since-old":                   {"updatedSince": since(1000)},
		"common-sku+common-status":    {"skuId": "hot", "status": one("PAID", "CONFIRMED")},
		"common-sku+rare-status":      {"skuId": "hot", "status": one("REFUNDED")},
		"rare-sku+common-status":      {"skuId": "rare", "status": one("PAID")},
		"common-buyer+common-sku":     {"buyerId": "till", "skuId": "hot"},
		"common-buyer+rare-status":    {"buyerId": "till", "status": one("REFUNDED")},
		"sku+another-campaign":        {"skuId": "hot", "campaignId": "other"},
		"campaign+status+recent":      {"campaignId": "big", "status": one("PAID"), "updatedSince": since(orders - 20)},
		"sku+rare-status+middle":      {"skuId": "hot", "status": one("REFUNDED"), "updatedSince": since(orders / 2)},
		"common-sku+status-never-met": {"skuId": "hot", "status": one("EXPIRED")},
	} {
		random := rand.New(rand.NewPCG(1, 1))
		pages := pageLoad(node, node.Token("staff", time.Hour, testenv.ScopeOrders), query, func(n int) testenv.Vars {
			if n%2 == 0 {
				return testenv.Vars{"filter": filter}
			}
			return testenv.Vars{"filter": filter, "after": cursorAt("order:%d:0", first+apart*[]int{random.IntN(orders), orders/2 + 10, 50}[n/2%3])}
		})
		b.ReportMetric(pages.times(200).run(b).only(b, "rows", "empty").millis(0.99), name+"-p99-ms")
	}
}
