package store

import (
	"context"
	"database/sql"
	"maps"
	"slices"

	sq "github.com/Masterminds/squirrel"

	"flashsale/internal/sale"
)

const skusWithPaidUnits = "skus LEFT JOIN paid_units ON sku_id = id"

// CountPaidUnits keeps paid_units in step with the payments and refunds among a transaction's events. Other events write nothing.
func (tx *Tx) CountPaidUnits(events []sale.OrderEvent) {
	moved := map[string]sale.Units{}
	for _, event := range events {
		switch order := event.Order; {
		case event.RejectedPayment != "":
		case order.Status == sale.Paid:
			moved[order.SkuID] = moved[order.SkuID].Plus(sale.Units{Paid: order.Quantity})
		case order.Status == sale.Refunded:
			moved[order.SkuID] = moved[order.SkuID].Plus(sale.Units{Paid: -order.Quantity, WrittenOff: order.Taken()})
		}
	}
	for chunk := range slices.Chunk(slices.Sorted(maps.Keys(moved)), tx.dialect.insertRows) {
		add := sq.Insert("paid_units").Columns("sku_id", "paid", "written_off").Suffix(tx.dialect.onConflict +
			"paid = paid + " + tx.dialect.inserted("paid") + ", written_off = written_off + " + tx.dialect.inserted("written_off"))
		for _, id := range chunk {
			add = add.Values(id, moved[id].Paid, moved[id].WrittenOff)
		}
		tx.write(add)
	}
}

// NamedUnits is the units of the SKU or the campaign with this id.
type NamedUnits struct {
	ID string
	sale.Units
}

func scanUnits(rows *sql.Rows) (u NamedUnits, err error) {
	var total, taken int
	err = rows.Scan(&u.ID, &total, &taken, &u.Paid, &u.WrittenOff)
	u.Held, u.Free = taken-u.Paid-u.WrittenOff, total-taken
	return u, err
}

// SkuUnits gives the units of those of the SKUs that exist.
func (r Reader) SkuUnits(ctx context.Context, ids []string) (map[string]NamedUnits, error) {
	query := sq.Select("id", "total", "taken", "COALESCE(paid, 0)", "COALESCE(written_off, 0)").From(skusWithPaidUnits)
	return byKey(ctx, r, "paid_units", query, "id", ids, scanUnits, func(u NamedUnits) string { return u.ID })
}

// CampaignUnits sums the SKUs that are not archived by campaign; those without one have an empty id. It reads the whole catalog.
func (r Reader) CampaignUnits(ctx context.Context) ([]NamedUnits, error) {
	return all(ctx, r, "paid_units", sq.Select("COALESCE(campaign_id, '')", "SUM(total)", "SUM(taken)", "COALESCE(SUM(paid), 0)", "COALESCE(SUM(written_off), 0)").
		From(skusWithPaidUnits).Where("state <> ?", string(sale.StateArchived)).GroupBy("campaign_id"), scanUnits)
}

// CountOrders counts the orders that were accepted from one instant up to another, and did not fail. They lie side by side in the primary key.
func (r Reader) CountOrders(ctx context.Context, from, to sale.Instant) (count int, err error) {
	query := sq.Select("COUNT(*)").From(r.dialect.byPrimaryKey("orders")).
		Where("created_us >= ? AND created_us < ? AND failure IS NULL", int64(from), int64(to))
	err = r.each(ctx, "orders", query, func(rows *sql.Rows) error { return rows.Scan(&count) })
	return count, err
}
