package e2e

import (
	"database/sql"
	"errors"
	"path/filepath"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

// erp is another program's connection to the shop's database.
type erp struct {
	t *testing.T
	*sql.DB
}

func connectERP(t *testing.T, shop *testenv.Shop) erp {
	t.Helper()
	if !shop.IsEmbedded() {
		return erp{t, shop.DB.DB}
	}
	db, err := sql.Open("sqlite", filepath.Join(shop.DataDir, "shop.db")+"?_pragma=busy_timeout(30000)")
	noError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return erp{t, db}
}

func (e erp) run(statement string, args ...any) {
	e.t.Helper()
	_, err := e.ExecContext(e.t.Context(), statement, args...)
	noError(e.t, err)
}

// awaitOutbox waits until Redis has heard of every commit, and none can be relayed again.
func (e erp) awaitOutbox() {
	e.t.Helper()
	becomes(e.t, "undelivered commits", func() (n int) {
		noError(e.t, e.QueryRowContext(e.t.Context(), "SELECT COUNT(*) FROM outbox").Scan(&n))
		return n
	}, 0)
}

func (e erp) awaitSweep() {
	e.t.Helper()
	becomes(e.t, "rows that are stamped", func() (n int) {
		noError(e.t, e.QueryRowContext(e.t.Context(),
			"SELECT (SELECT COUNT(edited_at) FROM skus) + (SELECT COUNT(edited_at) FROM descriptions)").Scan(&n))
		return n
	}, 0)
}

func skuBecomes(t *testing.T, want testenv.Sku, nodes ...*testenv.Node) {
	t.Helper()
	for _, node := range nodes {
		becomes(t, "the SKU on "+node.Addr, func() any {
			if got := node.Anonymous().Sku(want.ID); got != nil {
				return *got
			}
			return nil
		}, any(want))
	}
}

func TestPlainSQLEditsReachEveryNodeAndTheGate(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		a, b := twoNodes(shop)
		db := connectERP(t, shop)
		shoe := a.Admin().UpsertSkus(testenv.NewSku("shoe", 1).With("description", "Old words"))[0]
		a.Buyer("ann").Buy("shoe")
		shoe.Stock, shoe.Status = 0, "SOLD_OUT"
		for range 3 { // The replies are stored by now.
			skuBecomes(t, shoe, a, b)
			equal(t, "a search", listed(t, b.Anonymous(), skusQuery, testenv.Vars{"search": "boot"}), nil)
		}
		equal(t, "an order", outcome(b, "bob", "shoe", 1), "SOLD_OUT")

		db.run("UPDATE skus SET name = 'Boot', price_minor = 500, currency = 'JPY', total = 3 WHERE id = 'shoe'")
		shoe.Name, shoe.Price, shoe.Total, shoe.Stock, shoe.Status = "Boot", testenv.Money{Amount: "500", CurrencyCode: "JPY"}, 3, 2, "ON_SALE"
		skuBecomes(t, shoe, a, b)
		becomes(t, "a search", func() []string { return listed(t, b.Anonymous(), skusQuery, testenv.Vars{"search": "boot"}) }, []string{"shoe"})
		db.awaitOutbox()
		equal(t, "the price of a new order", b.Buyer("bob").Buy("shoe").Total, shoe.Price)
		equal(t, "the price of the old one", field[page[testenv.Order]](t, a.Buyer("ann"), `{ orders { nodes { total { amount currencyCode } } } }`, nil).Nodes[0].Total, testenv.USD("19.99"))

		db.run("UPDATE descriptions SET body = 'New words' WHERE sku_id = 'shoe'")
		shoe.Description, shoe.Stock = "New words", 1
		skuBecomes(t, shoe, a, b)

		db.run("INSERT INTO descriptions (sku_id, body) VALUES ('hat', 'Felt')")
		db.run("INSERT INTO skus (id, name, price_minor, currency, total) VALUES ('hat', 'Hat', 250, 'USD', 4)")
		hat := testenv.Sku{ID: "hat", Name: "Hat", Description: "Felt", Price: testenv.USD("2.50"), Stock: 4, Total: 4, PerBuyerLimit: 1, State: "ACTIVE", Status: "ON_SALE"}
		skuBecomes(t, hat, a, b)

		if !shop.IsEmbedded() {
			db.run("INSERT INTO skus (id, name, price_minor, currency, total) VALUES ('hat', 'Cap', 250, 'USD', 4) ON DUPLICATE KEY UPDATE name = VALUES(name)")
			hat.Name = "Cap"
			skuBecomes(t, hat, a, b)
		}

		// An edit made while no node runs must also displace the copies that Redis has kept.
		noError(t, a.Stop())
		if b != a {
			noError(t, b.Stop())
		}
		db.run("UPDATE skus SET state = 'PAUSED' WHERE id = 'hat'")
		a.Start()
		hat.State, hat.Status = "PAUSED", "PAUSED"
		skuBecomes(t, hat, a)
		equal(t, "an order", outcome(a, "cy", "hat", 1), "PAUSED")
		db.awaitSweep()
		shop.MustRun("audit")
	})
}

func TestPlainSQLEditsThatWouldBreakAPromiseAreRefused(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		node := shop.Start()
		node.Admin().Query(`mutation { upsertCampaign(input: {id: "drop", name: "Drop"}) { errors { code } } }`, nil, nil)
		node.Admin().UpsertSkus(testenv.NewSku("sold", 5).With("campaignId", "drop").With("description", "Words"), testenv.NewSku("unsold", 5))
		node.Buyer("ann").Buy("sold")
		db := connectERP(t, shop)
		db.run("INSERT INTO skus (id, name, price_minor, currency, total) VALUES ('theirs', 'Theirs', 1, 'USD', 1)")
		db.awaitSweep()

		const row = " INTO skus (id, name, price_minor, currency, total) VALUES "
		for _, statement := range []string{
			"UPDATE skus SET total = 0 WHERE id = 'sold'",
			"UPDATE skus SET taken = 0 WHERE id = 'sold'",
			"UPDATE skus SET version = 1 WHERE id = 'sold'",
			"UPDATE skus SET order_versions = 0 WHERE id = 'sold'",
			"UPDATE skus SET description_version = 0 WHERE id = 'sold'",
			"UPDATE skus SET campaign_id = NULL WHERE id = 'sold'",
			"UPDATE skus SET campaign_id = 'none' WHERE id = 'unsold'",
			"UPDATE skus SET id = 'other' WHERE id = 'sold'",
			"UPDATE skus SET id = 'other' WHERE id = 'unsold'",
			"UPDATE skus SET price_minor = -1", "UPDATE skus SET name = ' '", "UPDATE skus SET state = 'GONE'",
			"UPDATE skus SET currency = 'usd'", "UPDATE skus SET currency = '123'",
			"UPDATE skus SET per_buyer_limit = 0", "UPDATE skus SET hold_seconds = 3000000000", "UPDATE skus SET starts_us = 2, ends_us = 1",
			"DELETE FROM skus WHERE id = 'sold'", "DELETE FROM skus WHERE id = 'unsold'", "DELETE FROM skus WHERE id = 'theirs'", "DELETE FROM skus",
			"REPLACE" + row + "('sold', 'Again', 1, 'USD', 5)", "REPLACE" + row + "('unsold', 'Again', 1, 'USD', 5)",
			"INSERT" + row + "('spaced ', 'Spaced', 1, 'USD', 5)",
		} {
			if _, err := db.ExecContext(t.Context(), statement); err == nil {
				t.Errorf("the database took: %s", statement)
			}
		}
		shop.MustRun("audit")
	})
}

func TestOurOwnWritesNeitherStampARowNorLoseItsStamp(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	node := startTapped(t, shop)
	db := connectERP(t, shop)
	// The sweep stands still, so that our writes get to the rows first.
	sweep := node.sql.HoldRequest(testenv.Containing("skus_edited"))
	sweep.Wait()
	stamped := func() int { return sqlNumber(t, shop, "SELECT COUNT(edited_at) FROM skus") }
	node.Admin().UpsertSkus(testenv.NewSku("ordered", 5), testenv.NewSku("edited", 5), testenv.NewSku("same", 5))
	node.Buyer("ann").CancelOrder(node.Buyer("ann").Buy("ordered").ID)
	node.Admin().UpsertSkus(testenv.SkuInput{"id": "edited", "total": 6})
	equal(t, "rows stamped by our writes", stamped(), 0)
	search := func() []string { return listed(t, node.Anonymous(), skusQuery, testenv.Vars{"search": "renamed"}) }

	db.run("UPDATE skus SET name = 'Renamed', price_minor = 100")
	equal(t, "the price of an order", node.Buyer("bob").Buy("ordered").Total, testenv.USD("1.00"))
	saved := node.Admin().UpsertSkus(testenv.SkuInput{"id": "edited", "total": 7}, testenv.SkuInput{"id": "same", "total": 5})
	equal(t, "the name after our edit", saved[0].Name, "Renamed")
	equal(t, "rows left to the sweep", stamped(), 2)
	search()

	sweep.Release()
	becomes(t, "a search", search, []string{"edited", "ordered", "same"})
	db.awaitSweep()
}

func TestAnOpenTransactionHoldsUpNoOtherPlainSQLEdit(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	node := startTapped(t, shop)
	db := connectERP(t, shop)
	saved := node.Admin().UpsertSkus(testenv.NewSku("free", 5), testenv.NewSku("held", 5))
	sweep := node.sql.HoldRequest(testenv.Containing("skus_edited"))
	sweep.Wait()
	db.run("UPDATE skus SET name = 'Renamed'")
	tx, err := db.BeginTx(t.Context(), nil)
	noError(t, err)
	defer func() { _ = tx.Rollback() }()
	_, err = tx.ExecContext(t.Context(), "UPDATE skus SET name = 'Never' WHERE id = 'held'")
	noError(t, err)
	sql := node.sql.Record()
	sweep.Release()

	saved[0].Name, saved[1].Name = "Renamed", "Renamed"
	skuBecomes(t, saved[0], node.Node)
	waits := []testenv.Match{testenv.Containing("FOR UPDATE"), testenv.Not(testenv.Containing("SKIP LOCKED"))}
	testenv.Eventually(t, testenv.Patience, func() error {
		if sql.Count(waits...) < 2 {
			return errors.New("the sweep has not tried again")
		}
		return nil
	})
	equal(t, "waits made with the free row locked", sql.Count(append(waits, testenv.Containing("'free'"))...), 0)
	noError(t, tx.Rollback())
	skuBecomes(t, saved[1], node.Node)
}

func TestAPlainSQLEditOfASkuThatIsSelling(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	a, b := twoNodes(shop)
	a.Admin().UpsertSkus(unlimited("hot", 1_000_000))
	db := connectERP(t, shop)
	defer keepSelling(t, "hot", a, b)()

	began := time.Now()
	db.run("UPDATE skus SET name = 'Renamed' WHERE id = 'hot'")
	db.awaitSweep()
	becomes(t, "a search", func() []string { return listed(t, b.Anonymous(), skusQuery, testenv.Vars{"search": "renamed"}) }, []string{"hot"})
	t.Log("it showed after", time.Since(began))
}
