package sheet_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"flashsale/internal/cli"
	"flashsale/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, cli.Main) }

func importing(t *testing.T, shop *testenv.Shop, content string, flags ...string) testenv.Result {
	t.Helper()
	path := filepath.Join(t.TempDir(), "skus.csv")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return shop.Run(append([]string{"import", path}, flags...)...)
}

// says checks the exit status, and that the output has each part, whatever its spacing.
func says(t *testing.T, result testenv.Result, code int, parts ...string) {
	t.Helper()
	output := result.Stdout + result.Stderr
	if result.Code != code {
		t.Fatalf("the exit status is %d, want %d:\n%.3000s", result.Code, code, output)
	}
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(output), " "), part) {
			t.Errorf("%q is missing from:\n%.3000s", part, output)
		}
	}
}

func shows(t *testing.T, node *testenv.Node, want testenv.Sku) {
	t.Helper()
	testenv.Eventually(t, testenv.Patience, func() error {
		if got := node.Anonymous().Sku(want.ID); got == nil || *got != want {
			return fmt.Errorf("the SKU is %+v, want %+v", got, want)
		}
		return nil
	})
}

// catalogOf has a SKU named bulk-N for each N below count.
func catalogOf(count int, price string) string {
	var file strings.Builder
	file.WriteString("id,name,price,currency,total\n")
	for i := range count {
		fmt.Fprintf(&file, "bulk-%d,Item %d,%s,USD,10\n", i, i, price)
	}
	return file.String()
}

func TestImportFillsAShopThatWasNeverServed(t *testing.T) {
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		template := shop.MustRun("import", "--template") + "\n"
		says(t, importing(t, shop, template, "--dry-run", "--timezone", "Asia/Tokyo"), 0,
			`row 3: create "sticker"`, "hold_seconds (none) (default)", "Thu 31 Jan 2030 17:00:00 JST (2030-01-31T08:00:00Z)", "2 new")
		says(t, shop.Run("export"), 1) // The dry run has made no shop.
		says(t, importing(t, shop, template), 0, "2 new, 0 changed, 0 unchanged")
		says(t, importing(t, shop, template), 0, "0 new, 0 changed, 2 unchanged")

		node := shop.Start()
		shows(t, node, testenv.Sku{
			ID: "sneaker-42", Name: "Trail sneaker, size 42", Description: "Held for ten minutes until it is paid.", ImageURL: "https://shop.example.com/sneaker.jpg",
			Price: testenv.USD("129.00"), CompareAtPrice: testenv.USD("159.00"), Stock: 100, Total: 100, PerBuyerLimit: 1, HoldSeconds: 600,
			StartsAt: time.Date(2030, 1, 31, 8, 0, 0, 0, time.UTC), EndsAt: time.Date(2030, 1, 31, 20, 0, 0, 0, time.UTC), State: "ACTIVE", Status: "UPCOMING",
		})
		node.Buyer("ann").Buy("sticker")
		node.Buyer("ann").Buy("sticker")
		shop.MustRun("audit")
	})
}

func TestImportChangesOnlyWhatTheSheetSays(t *testing.T) {
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		node := shop.Start()
		node.Admin().UpsertSkus(testenv.NewSku("shoe", 1).With("description", "Red").With("holdSeconds", 900).With("imageUrl", "/shoe.jpg"))
		node.Buyer("ann").Buy("shoe")
		want := node.Admin().UpsertSkus(testenv.SkuInput{"id": "shoe"})[0]

		const prices = "id,price\nshoe,\"4,20\"\n"
		says(t, importing(t, shop, prices, "--dry-run"), 0, `row 2: change "shoe" price 19.99 USD -> 4.20 USD Dry run`)
		says(t, importing(t, shop, prices), 0, "1 changed")
		want.Price = testenv.USD("4.20")
		shows(t, node, want)

		says(t, importing(t, shop, "id,name,description,hold_seconds,total,ends_at\nshoe,,(none),(None),2,2090-07-01\n", "--timezone", "America/New_York"), 0,
			`ends_at "2090-07-01" is the end of that day in America/New_York: Sun 2 Jul 2090 00:00:00 EDT`)
		want.Description, want.HoldSeconds, want.Total, want.Stock, want.Status = "", 0, 2, 1, "ON_SALE"
		want.EndsAt = time.Date(2090, 7, 2, 4, 0, 0, 0, time.UTC)
		shows(t, node, want)
		node.Buyer("bob").Buy("shoe")

		refused := importing(t, shop, "id,name,price,currency,total,campaign_id,Remarks\n"+
			"good,Good,1,USD,1,,\nshoe,,,,1,,\nbad,,abc,USD,x,nowhere,\ngood,Again,1,USD,1,,\nplain,Plain,?,,1,,\n")
		says(t, refused, 1, `"Remarks" is unknown`, `row 3, column total, "1": 2 units are taken`, `row 4, column price, "abc"`, `row 4, column total, "x"`,
			`row 4, column name, for the id "bad": name is needed`, `row 4, column campaign_id, "nowhere": No campaign`, `row 5, column id, "good": Row 2`,
			`row 6, column currency, for the id "plain": A new SKU needs`, `row 6, column price, "?"`, "nothing was imported, because the sheet has 8 problems")
		says(t, shop.Run("export", "--sku-id", "good"), 1, "no SKU has the id")
	})
}

func TestLargeImportsWaitForTheSaleAndReachTheNodes(t *testing.T) {
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		node := shop.Start()
		node.Admin().UpsertSkus(testenv.NewSku("hot", 10))
		node.Buyer("ann").Buy("hot")
		bulk := func(n int, price string, stock int) testenv.Sku {
			return testenv.Sku{ID: fmt.Sprint("bulk-", n), Name: fmt.Sprint("Item ", n), Price: testenv.USD(price), Stock: stock, Total: 10, PerBuyerLimit: 1, State: "ACTIVE", Status: "ON_SALE"}
		}
		says(t, importing(t, shop, catalogOf(1001, "1.00")), 0, "1001 new")
		shows(t, node, bulk(1000, "1.00", 10))
		says(t, importing(t, shop, catalogOf(1001, "2.00")), 0, "1001 changed")
		shows(t, node, bulk(1000, "2.00", 10))

		node.Buyer("ann").Buy("bulk-7")
		says(t, importing(t, shop, catalogOf(1001, "3.00")), 1, `it changes "bulk-7"`, "split the sheet")
		// Only the rows that change count.
		says(t, importing(t, shop, catalogOf(1000, "3.00")+"bulk-1000,Item 1000,2.00,USD,10\n"), 0, "1000 changed, 1 unchanged")
		shows(t, node, bulk(7, "3.00", 9))
		node.Buyer("bob").Buy("hot")
		if shop.IsEmbedded() {
			says(t, importing(t, shop, strings.ReplaceAll(catalogOf(10_001, "1.00"), "bulk", "more")), 1, "an embedded shop would stop selling")
		}
		// The embedded Redis may still be busy with a thousand gates.
		testenv.Eventually(t, testenv.Patience, func() error {
			audit := shop.Run("audit")
			if strings.Contains(audit.Stderr, "redis is unreachable") {
				return errors.New(audit.Stderr)
			}
			says(t, audit, 0)
			return nil
		})
	})
}

func TestImportLeavesUnchangedRowsAlone(t *testing.T) {
	shop := testenv.Real(t)
	says(t, importing(t, shop, catalogOf(2, "1.00")), 0)
	tx, err := shop.DB.Begin()
	if err != nil {
		t.Fatal(err)
	}
	defer tx.Rollback()
	var version int
	if err := tx.QueryRow("SELECT version FROM skus WHERE id = 'bulk-0' FOR UPDATE").Scan(&version); err != nil {
		t.Fatal(err)
	}
	// Locking or writing the held row would time out.
	says(t, importing(t, shop, "id,price\nbulk-0,1\nbulk-1,2\n"), 0, "1 changed, 1 unchanged")
}

func TestLargeImportIsAllOrNone(t *testing.T) {
	shop := testenv.Real(t)
	says(t, importing(t, shop, catalogOf(1, "1.00")), 0)
	// This id is the last in order, so a thousand rows have been sent before it is refused.
	if _, err := shop.DB.Exec("ALTER TABLE skus ADD CONSTRAINT unlucky CHECK (id <> 'bulk-999')"); err != nil {
		t.Fatal(err)
	}
	says(t, importing(t, shop, catalogOf(1500, "2.00")), 1, "nothing was imported")
	var count, price int
	if err := shop.DB.QueryRow("SELECT COUNT(*), MAX(price_minor) FROM skus").Scan(&count, &price); err != nil || count != 1 || price != 100 {
		t.Errorf("%d SKUs at up to %d are left: %v", count, price, err)
	}
}

func TestImportChecksAgainUnderItsLocks(t *testing.T) {
	shop := testenv.Real(t)
	node := shop.Start()
	node.Admin().UpsertSkus(testenv.NewSku("shoe", 5))
	proxy := shop.DB.Proxy(t)
	trap := proxy.HoldRequest(testenv.Containing("START TRANSACTION"))
	bought := make(chan struct{})
	go func() {
		defer close(bought)
		defer trap.Release()
		select {
		case <-trap.Sprung():
			if _, err := node.Buyer("ann").TryPlaceOrder(t.Context(), testenv.OrderInput{Sku: "shoe"}); err != nil {
				t.Error(err)
			}
		case <-t.Context().Done():
		}
	}()
	says(t, importing(t, shop.With(testenv.Via(proxy)), "id,total\nshoe,0\n"), 1, `row 2, column total, "0": 1 units are taken`)
	<-bought
}

func TestImportWithoutRedisIsRelayed(t *testing.T) {
	shop := testenv.Real(t)
	node := shop.Start()
	want := node.Admin().UpsertSkus(testenv.NewSku("shoe", 5))[0]
	shows(t, node, want)
	cut := shop.Redis.Proxy(t)
	cut.Cut()
	says(t, importing(t, shop.With(testenv.Via(cut)), "id,state\nshoe,paused\n"), 0, "1 changed")
	want.State, want.Status = "PAUSED", "PAUSED"
	shows(t, node, want)
}
