package sheet_test

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

// table parses an export, without its header.
func table(t *testing.T, export string) [][]string {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(export)).ReadAll()
	if err != nil || len(rows) == 0 {
		t.Fatalf("%v in %.500q", err, export)
	}
	return rows[1:]
}

func TestExportKeepsTextAsTextAndFilters(t *testing.T) {
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		node := shop.Start()
		node.Admin().Query(`mutation { upsertCampaign(input: {id: "drop", name: "Drop"}) { errors { code } } }`, nil, nil)
		node.Admin().UpsertSkus(testenv.NewSku("0017", 9).With("name", "=1+1").With("perBuyerLimit", 3),
			testenv.NewSku("shoe", 9).With("name", "限量球鞋, \"42\"").With("campaignId", "drop"))
		first := node.Buyer("@x").PlaceOrder(testenv.OrderInput{Sku: "0017", Quantity: 3}).Order
		second := node.Admin().MarkOrderPaid(node.Buyer("ann").Buy("shoe").ID, "-ref").Order
		stamp := func(at time.Time) string { return at.UTC().Format("2006-01-02T15:04:05.000000Z") }

		export := shop.MustRun("export")
		const header = "\ufeffid,status,sku_id,sku_name,campaign_id,buyer_id,quantity,unit_price,total,currency,created_at,updated_at,paid_at,expires_at,payment_reference,failure,restocked\n"
		want := [][]string{
			{second.ID, "PAID", "shoe", `限量球鞋, "42"`, "drop", "ann", "1", "19.99", "19.99", "USD", stamp(second.CreatedAt), stamp(second.UpdatedAt), stamp(second.PaidAt), "", "'-ref", "", "false"},
			{first.ID, "CONFIRMED", "'0017", "'=1+1", "", "'@x", "3", "19.99", "59.97", "USD", stamp(first.CreatedAt), stamp(first.UpdatedAt), "", "", "", "", "false"},
		}
		if !strings.HasPrefix(export, header) || !slices.EqualFunc(table(t, export), want, slices.Equal) {
			t.Errorf("the export is\n%s\nwant %q", export, want)
		}
		says(t, shop.Run("export", "--raw", "--semicolons"), 0, ";0017;=1+1;;@x;3;19,99;59,97;USD;")

		for filter, id := range map[string]string{
			"--sku-id=0017": first.ID, "--buyer-id=@x": first.ID, "--campaign-id=drop": second.ID,
			"--status=paid,refunded": second.ID, "--updated-since=" + stamp(second.UpdatedAt): second.ID,
		} {
			if rows := table(t, shop.MustRun("export", filter)); len(rows) != 1 || rows[0][0] != id {
				t.Errorf("%s gives %q", filter, rows)
			}
		}
		says(t, shop.Run("export", "--status=SHIPPED"), 1, "SHIPPED")
		says(t, shop.Run("export", "--updated-since=2030-01-31"), 1, "offset")
	})
}

// addOrders writes orders that all have one timestamp.
func addOrders(t *testing.T, shop *testenv.Shop, prefix string, count int) {
	t.Helper()
	values := make([]string, count)
	for i := range values {
		values[i] = fmt.Sprintf("(1e15, '%[1]s%[2]d', '%[1]s%[2]d', 'bulk-0', 'k', 1, 100, 'USD', 'PAID', 0, 1, 1, 1e15)", prefix, i)
	}
	if _, err := shop.DB.Exec("INSERT INTO orders (created_us, id, buyer_id, sku_id, idempotency_key, quantity, unit_price_minor, currency," +
		" status, restocked, version, sku_version, updated_us) VALUES " + strings.Join(values, ",")); err != nil {
		t.Fatal(err)
	}
}

func TestExportIsOneSnapshotOrFailsVisibly(t *testing.T) {
	const count = 7500 // More than a page.
	shop := testenv.Real(t)
	says(t, importing(t, shop, catalogOf(1, "1.00")), 0)
	addOrders(t, shop, "old", count)
	proxy := shop.DB.Proxy(t)

	// interrupted does something when the export asks for its second page.
	interrupted := func(meanwhile func(), flags ...string) testenv.Result {
		trap := proxy.HoldRequest(testenv.Containing("FROM orders"), testenv.Containing("created_us <"))
		result := make(chan testenv.Result, 1)
		go func() {
			defer close(result)
			result <- shop.With(testenv.Via(proxy)).Run(append([]string{"export"}, flags...)...)
		}()
		trap.Wait()
		meanwhile()
		trap.Release()
		defer proxy.Heal()
		return <-result
	}

	whole := interrupted(func() {
		addOrders(t, shop, "new", 100) // These sort after the old ones, into the page that is still to come.
		if _, err := shop.DB.Exec("UPDATE orders SET status = 'REFUNDED'"); err != nil {
			t.Fatal(err)
		}
	})
	says(t, whole, 0)
	rows, seen := table(t, whole.Stdout), map[string]bool{}
	for _, row := range rows {
		if seen[row[0]] || !strings.HasPrefix(row[0], "old") || row[1] != "PAID" {
			t.Fatalf("%q is repeated, or from after the snapshot", row)
		}
		seen[row[0]] = true
	}
	if len(rows) != count {
		t.Errorf("%d orders were exported, want %d", len(rows), count)
	}

	broken := interrupted(proxy.Cut)
	says(t, broken, 1, "the export is incomplete")
	if !strings.HasSuffix(broken.Stdout, "\nERROR: THIS EXPORT IS INCOMPLETE\n") {
		t.Error("the broken export does not end with its mark")
	}

	folder := t.TempDir()
	says(t, interrupted(proxy.Cut, "--output", filepath.Join(folder, "orders.csv")), 1, "incomplete")
	if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
		t.Errorf("the broken export left %v: %v", left, err)
	}
}
