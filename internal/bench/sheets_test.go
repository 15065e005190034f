package bench_test

import (
	"bufio"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

const (
	importedRows   = 200_000
	exportedOrders = 1_000_000
	sheetHeader    = "id,name,description,image_url,price,compare_at_price,currency,total,per_buyer_limit,hold_seconds,starts_at,ends_at,state"
)

// onEachShop leaves the nodes to the benchmark.
func onEachShop(b *testing.B, run func(*testing.B, *testenv.Shop)) {
	b.Run("real", func(b *testing.B) { run(b, testenv.Real(b)) })
	b.Run("embedded", func(b *testing.B) { run(b, testenv.Embedded(b)) })
}

func savedSheet(b *testing.B, write func(io.Writer) error) string {
	file, err := os.CreateTemp(b.TempDir(), "skus")
	if err != nil {
		b.Fatal(err)
	}
	w := bufio.NewWriter(file)
	if err := errors.Join(write(w), w.Flush(), file.Close()); err != nil {
		b.Fatal(err)
	}
	return file.Name()
}

// rowTexts is the id, name, description and image of the nth row. The ids are not in order.
func rowTexts(n int) [4]string {
	id := fmt.Sprintf("sku-%06d", n*7919%importedRows)
	return [4]string{id, "Trail sneaker " + id, "A light shoe for rough ground, in a numbered box. This one is " + id + ".", "https://cdn.example.com/" + id + ".jpg"}
}

func csvSheet(b *testing.B, rows, cents int) string {
	return savedSheet(b, func(w io.Writer) error {
		_, err := fmt.Fprintln(w, sheetHeader)
		for n := 0; n < rows && err == nil; n++ {
			t := rowTexts(n)
			_, err = fmt.Fprintf(w, "%s,%s,%q,%s,%d.%02d,999.00,USD,%d,2,600,2020-01-31 09:00,2090-02-%02d,ACTIVE\n", t[0], t[1], t[2], t[3], n%900, cents, endlessStock, 1+n%28)
		}
		return err
	})
}

// xlsxSheet is csvSheet as Excel stores it, with shared strings and serial dates.
func xlsxSheet(b *testing.B) string {
	words := append(strings.Split(sheetHeader, ","), "USD", "ACTIVE")
	return savedSheet(b, testenv.Workbook{
		Formats: []string{"yyyy-mm-dd hh:mm", "yyyy-mm-dd"},
		Strings: func(yield func(string) bool) {
			for _, word := range words {
				yield("<t>" + word + "</t>")
			}
			for n := range importedRows {
				for _, text := range rowTexts(n) {
					yield("<t>" + text + "</t>")
				}
			}
		},
		Sheets: []testenv.Worksheet{{Name: "SKUs", Content: func(yield func(string) bool) {
			const shared, usd, active = ` t="s"`, 13, 14
			row := func(number int, attributes []string, values ...any) {
				yield(fmt.Sprintf(`<row r="%d" spans="1:13">`, number))
				for i, value := range values {
					yield(fmt.Sprintf(`<c r="%c%d"%s><v>%v</v></c>`, 'A'+i, number, attributes[i%len(attributes)], value))
				}
				yield("</row>")
			}
			yield("<sheetData>")
			row(1, []string{shared}, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)
			for n := range importedRows {
				at := len(words) + 4*n
				row(n+2, []string{shared, shared, shared, shared, "", "", shared, "", "", "", ` s="1"`, ` s="2"`, shared},
					at, at+1, at+2, at+3, fmt.Sprint(n%900, ".99"), 999, usd, endlessStock, 2, 600, 43861.375, 69431+n%28, active)
			}
			yield("</sheetData>")
		}}},
	}.Write)
}

// measured runs a command whose output must have some text, and reports its time and memory.
func measured(b *testing.B, shop *testenv.Shop, name, want string, args ...string) {
	b.Helper()
	began := time.Now()
	result := shop.Run(args...)
	if result.Code != 0 || !strings.Contains(result.Stdout+result.Stderr, want) {
		b.Fatalf("%q: exit status %d, want %q in: %.2000s%.2000s", args, result.Code, want, result.Stdout, result.Stderr)
	}
	b.ReportMetric(time.Since(began).Seconds(), name+"-s")
	b.ReportMetric(float64(result.PeakBytes)/1e6, name+"-MB")
}

func BenchmarkImportCSV(b *testing.B) {
	onEachShop(b, func(b *testing.B, shop *testenv.Shop) {
		node := shop.Start()
		measured(b, shop, "new", "200000 new", "import", "--timezone=UTC", csvSheet(b, importedRows, 99))
		committed := time.Now()
		testenv.Eventually(b, testenv.Patience, func() error {
			if node.Anonymous().Sku("sku-199999") == nil {
				return errors.New("the node does not show the import")
			}
			return nil
		})
		b.ReportMetric(time.Since(committed).Seconds(), "s-until-shown")
		measured(b, shop, "changed", "200000 changed", "import", "--timezone=UTC", csvSheet(b, importedRows, 50))
	})
}

func BenchmarkImportXLSX(b *testing.B) {
	onEachShop(b, func(b *testing.B, shop *testenv.Shop) {
		measured(b, shop, "new", "200000 new", "import", "--timezone=UTC", xlsxSheet(b))
	})
}

// BenchmarkImportInMidSale changes 1,000 SKUs, the selling one among them, three times during a rush.
func BenchmarkImportInMidSale(b *testing.B) {
	onEachShop(b, func(b *testing.B, shop *testenv.Shop) {
		shop.MustRun("import", "--timezone=UTC", csvSheet(b, 1000, 0))
		rush := orderLoad(rowTexts(0)[0], shop.Start()).start(b)
		for cents := 1; cents <= 3; cents++ {
			time.Sleep(500 * time.Millisecond)
			measured(b, shop, "import", "1000 changed", "import", "--timezone=UTC", csvSheet(b, 1000, cents))
		}
		orders := rush.stop().only(b, "CONFIRMED")
		b.ReportMetric(orders.millis(0.5), "order-p50-ms")
		b.ReportMetric(orders.millis(1), "slowest-order-ms")
	})
}

// BenchmarkExport also exports a tenth of the orders, to show that memory does not grow with them.
func BenchmarkExport(b *testing.B) {
	onEachShop(b, func(b *testing.B, shop *testenv.Shop) {
		shop.MustRun("import", "--timezone=UTC", csvSheet(b, 1000, 99))
		seedOrders(b, shop)
		out := filepath.Join(b.TempDir(), "orders.csv")
		measured(b, shop, "all", fmt.Sprint(": ", exportedOrders), "export", "-o", out)
		measured(b, shop, "tenth", fmt.Sprint(": ", exportedOrders/10), "export", "-o", out, "--status=CONFIRMED,EXPIRED", "--updated-since=2020-01-01T00:00:00Z")
	})
}

// seedOrders writes in plain SQL what would take minutes to sell: a thousand orders for each of the thousand SKUs.
func seedOrders(b *testing.B, shop *testenv.Shop) {
	var db *sql.DB
	if shop.IsEmbedded() {
		var err error
		if db, err = sql.Open("sqlite", filepath.Join(shop.DataDir, "shop.db")); err != nil {
			b.Fatal(err)
		}
		defer db.Close()
	} else {
		db = shop.DB.DB
	}
	if _, err := db.ExecContext(b.Context(), `INSERT INTO orders (created_us, id, buyer_id, sku_id, idempotency_key, quantity, unit_price_minor,
			currency, expires_us, status, restocked, version, sku_version, updated_us, paid_us, payment_reference)
		WITH numbered AS (SELECT id, ROW_NUMBER() OVER (ORDER BY id) - 1 AS n FROM skus),
			pairs AS (SELECT a.id AS sku, 1700000000000000 + a.n * 1000 + b.n AS t FROM numbered a CROSS JOIN numbered b)
		SELECT t, CONCAT('k7x2m9qa', t), CONCAT('buyer-', t), sku, CONCAT('key-', t), 2, 1999, 'USD', t + 600000000,
			CASE WHEN t % 10 = 0 THEN 'EXPIRED' ELSE 'PAID' END, 0, 2, 2, t, t, CONCAT('pay-', t) FROM pairs ORDER BY t`); err != nil {
		b.Fatal(err)
	}
}
