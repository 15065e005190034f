package store

import (
	"context"
	"database/sql"
	"maps"
	"slices"

	sq "github.com/Masterminds/squirrel"

	"flashsale/internal/sale"
)

var (
	// movingColumns are those that change after an order is settled.
	movingColumns = []string{"status", "restocked", "version", "sku_version", "updated_us", "paid_us", "payment_reference"}
	orderColumns  = append([]string{
		"created_us", "id", "buyer_id", "sku_id", "idempotency_key", "quantity", "unit_price_minor", "currency", "failure", "expires_us", "campaign_id",
	}, movingColumns...)
)

func scanOrder(rows *sql.Rows) (*sale.Order, error) {
	var o sale.Order
	var price sql.NullInt64
	var currency, campaignID sql.NullString
	err := rows.Scan((*int64)(&o.CreatedAt), &o.ID, &o.BuyerID, &o.SkuID, &o.Key, &o.Quantity, &price, &currency, &o.Failure, &o.ExpiresAt, &campaignID,
		(*string)(&o.Status), &o.Restocked, &o.Version, &o.SkuVersion, (*int64)(&o.UpdatedAt), &o.PaidAt, &o.PaymentReference)
	o.CampaignID = campaignID.String
	if price.Valid {
		o.UnitPrice = &sale.Money{Minor: price.Int64, CurrencyCode: currency.String}
	}
	return &o, err
}

func orderValues(o *sale.Order) []any {
	var price, currency, failure, reference any
	if o.UnitPrice != nil {
		price, currency = o.UnitPrice.Minor, o.UnitPrice.CurrencyCode
	}
	if o.Failure != nil {
		failure = string(*o.Failure)
	}
	if o.PaymentReference != nil {
		reference = *o.PaymentReference
	}
	return []any{int64(o.CreatedAt), o.ID, o.BuyerID, o.SkuID, o.Key, int64(o.Quantity), price, currency, failure, nullable(o.ExpiresAt), nullableID(o.CampaignID),
		string(o.Status), o.Restocked, int64(o.Version), o.SkuVersion, int64(o.UpdatedAt), nullable(o.PaidAt), reference}
}

func (r Reader) selectOrders(index string) sq.SelectBuilder {
	return sq.Select(orderColumns...).From(r.dialect.indexed("orders", index))
}

// Orders gives those of the orders that are settled, the unwritable ones included.
func (r Reader) Orders(ctx context.Context, ids []string) (map[string]*sale.Order, error) {
	found, err := byKey(ctx, r, "orders", r.selectOrders("orders_id"), "id", ids, scanOrder, func(o *sale.Order) string { return o.ID })
	if err != nil {
		return nil, err
	}
	aside, err := r.unwritable(ctx, "id", slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return found[id] != nil }))
	maps.Copy(found, aside)
	return found, err
}

// SkuOrders gives up to limit of a SKU's orders, oldest first, from just after a position.
func (r Reader) SkuOrders(ctx context.Context, skuID string, after sale.OrderPosition, limit int) ([]*sale.Order, error) {
	return all(ctx, r, "orders", r.selectOrders("orders_sku").Where("sku_id = ?", skuID).
		Where("created_us >= ? AND (created_us > ? OR id > ?)", int64(after.CreatedAt), int64(after.CreatedAt), after.ID).
		OrderBy("created_us", "id").Limit(uint64(limit)), scanOrder)
}

// SkusOrderedSince gives the SKUs that have an order from since or later, in order of id.
func (r Reader) SkusOrderedSince(ctx context.Context, since sale.Instant) ([]string, error) {
	// Left to itself, a planner walks the whole of orders_sku to find the distinct ids. The LIMIT keeps the two queries apart.
	recent := sq.Select("sku_id").From(r.dialect.byPrimaryKey("orders")).Where("created_us >= ?", int64(since)).Limit(1 << 40)
	return all(ctx, r, "orders", sq.Select("sku_id").Distinct().FromSelect(recent, "recent").OrderBy("sku_id"), scanValue[string])
}

// DueHold names a confirmed order whose time has run out.
type DueHold struct{ OrderID, SkuID string }

// DueHolds gives up to limit of them, the longest overdue first, apart from those of some SKUs.
func (r Reader) DueHolds(ctx context.Context, now sale.Instant, exceptSkus []string, limit int) ([]DueHold, error) {
	query := sq.Select("id", "sku_id").From(r.dialect.indexed("orders", "orders_due")).
		Where("status = ? AND expires_us <= ?", string(sale.Confirmed), int64(now)).Where(sq.NotEq{"sku_id": exceptSkus}).
		OrderBy("expires_us").Limit(uint64(limit))
	return all(ctx, r, "orders", query, func(rows *sql.Rows) (h DueHold, err error) {
		err = rows.Scan(&h.OrderID, &h.SkuID)
		return h, err
	})
}

// CreateOrders writes newly settled orders. One that exists is ErrDuplicate.
func (tx *Tx) CreateOrders(orders []*sale.Order) {
	// Several columns of a new order are NULL in a whole batch, and the server would parse each.
	rows, filled := make([][]any, len(orders)), make([]bool, len(orderColumns))
	for i, order := range orders {
		rows[i] = orderValues(order)
		for column, value := range rows[i] {
			filled[column] = filled[column] || value != nil
		}
	}
	insert(tx, "orders", keep(slices.Clone(orderColumns), filled), rows, func(row []any) []any { return keep(row, filled) })
}

// keep closes up the items whose place is marked.
func keep[T any](items []T, marked []bool) []T {
	kept := items[:0]
	for i, item := range items {
		if marked[i] {
			kept = append(kept, item)
		}
	}
	return kept
}

// UpdateOrders writes later versions of orders. An upsert is the one statement that gives each row its own values.
func (tx *Tx) UpdateOrders(orders []*sale.Order) {
	insert(tx, "orders", orderColumns, orders, orderValues, movingColumns...)
}
