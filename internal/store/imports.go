package store

import (
	"context"
	"errors"

	sq "github.com/Masterminds/squirrel"
	"github.com/go-sql-driver/mysql"

	"flashsale/internal/sale"
)

// SkusOrderedSince gives the SKUs that have an order from since or later, in order of id.
func (r Reader) SkusOrderedSince(ctx context.Context, since sale.Instant) ([]string, error) {
	// Left to itself, a planner walks the whole of orders_sku to find the distinct ids. The LIMIT keeps the two queries apart.
	recent := sq.Select("sku_id").From(r.dialect.byPrimaryKey("orders")).Where("created_us >= ?", int64(since)).Limit(1 << 40)
	return all(ctx, r, "orders", sq.Select("sku_id").Distinct().FromSelect(recent, "recent").OrderBy("sku_id"), scanValue[string])
}

// LocksWholeDatabase reports whether a transaction keeps every other from writing.
func (s *Store) LocksWholeDatabase() bool { return s.dialect.forUpdate == "" }

// AdvanceEpoch changes the epoch along with the transaction's other writes. It is taken from the clock, as the monitor's are.
func (tx *Tx) AdvanceEpoch(now sale.Instant) {
	millis := now.Time().UnixMilli()
	tx.write(sq.Update("deployment").Set("epoch", sq.Expr("CASE WHEN epoch >= ? THEN epoch + 1 ELSE ? END", millis, millis)))
}

// IsUnmigrated reports whether an error means that a MySQL database has none of a shop's tables yet.
func IsUnmigrated(err error) bool {
	const noSuchTable = 1146
	e, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && e.Number == noSuchTable
}
