package rehearse

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"flashsale/internal/app"
	"flashsale/internal/gate"
	"flashsale/internal/store"
)

// ownSkuID is too odd for a shop's own id to match by chance, as "rehearsal-dinner" would match a prefix.
var ownSkuID = regexp.MustCompile(`^flashsale-rehearsal-[A-Z2-7]{26}$`)

func newSkuID() string { return "flashsale-rehearsal-" + rand.Text()[:26] }

// checkScratch refuses a database that anyone but a rehearsal uses. It comes before the node, which would migrate it.
func checkScratch(ctx context.Context, config app.StoreConfig) error {
	fresh, err := checkContents(ctx, config.MySQLDSN)
	if err != nil || fresh {
		return app.SettingError("MYSQL_DSN", err)
	}
	// A live shop may have no SKUs yet. Its nodes would sell the rehearsal's, and post its orders to their webhook.
	stores, err := app.Attach(ctx, config)
	if err != nil {
		return err
	}
	defer stores.Close()
	nodes, err := gate.NewViewer(stores.Monitor.Link).Listeners()
	if err != nil {
		return app.SettingError("REDIS_URL", err)
	}
	if nodes > 0 {
		return app.SettingError("MYSQL_DSN", notScratch("a running node"))
	}
	return nil
}

func notScratch(what string) error {
	return fmt.Errorf("the database has %s, so it was left alone; rehearse on an empty one", what)
}

// checkContents only reads. A database is fresh if no node has ever run on it.
func checkContents(ctx context.Context, dsn string) (fresh bool, err error) {
	db, err := store.OpenMySQL(dsn)
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	tables, err := db.Chores.Tables(ctx)
	switch {
	case err != nil || len(tables) == 0:
		return true, err
	case !slices.Contains(tables, "flashsale_migrations"):
		return false, notScratch(fmt.Sprintf("another program's table %q", tables[0]))
	case !slices.Contains(tables, "skus"):
		return true, nil // The first migration was cut short.
	}
	for after := ""; ; {
		skus, err := db.Chores.SkusAfter(ctx, after, 500)
		if err != nil || len(skus) == 0 {
			return false, err
		}
		for _, sku := range skus {
			if after = sku.ID; !ownSkuID.MatchString(sku.ID) {
				return false, notScratch(fmt.Sprintf("the SKU %q, which no rehearsal created", sku.ID))
			}
		}
	}
}
