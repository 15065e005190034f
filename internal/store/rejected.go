package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"

	sq "github.com/Masterminds/squirrel"

	"flashsale/internal/sale"
)

// Payment is a reference given for an order.
type Payment struct{ OrderID, Reference string }

// RejectedPayments gives the payments that are on record as rejected for these orders.
func (r Reader) RejectedPayments(ctx context.Context, orderIDs []string) (map[Payment]bool, error) {
	rejected := map[Payment]bool{}
	for chunk := range slices.Chunk(orderIDs, chunkSize) {
		query := sq.Select("order_id", "reference").From("rejected_payments").Where(sq.Eq{"order_id": chunk})
		err := r.each(ctx, "rejected_payments", query, func(rows *sql.Rows) error {
			var p Payment
			err := rows.Scan(&p.OrderID, &p.Reference)
			rejected[p] = true
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return rejected, nil
}

// RejectPayments records payments that bought nothing.
func (tx *Tx) RejectPayments(payments []Payment, now sale.Instant) {
	insert(tx, "rejected_payments", []string{"order_id", "reference", "created_us"}, payments, func(p Payment) []any {
		return []any{p.OrderID, p.Reference, int64(now)}
	})
}

// SaveUnwritable keeps a failed order that the orders table will not take, so that it stays failed.
func (tx *Tx) SaveUnwritable(order *sale.Order, cause error) error {
	document, err := json.Marshal(order)
	if err != nil {
		return err
	}
	var countedIn any
	if order.SkuVersion != 0 {
		countedIn = order.SkuID
	}
	insert(tx, "unwritable_orders", []string{"id", "sku_id", "document", "error"}, []*sale.Order{order}, func(o *sale.Order) []any {
		return []any{o.ID, countedIn, document, []byte(cause.Error())}
	}, "error")
	return nil
}

// UnwritableOrders gives the orders of a SKU that SaveUnwritable kept.
func (r Reader) UnwritableOrders(ctx context.Context, skuID string) (map[string]*sale.Order, error) {
	return r.unwritable(ctx, "sku_id", []string{skuID})
}

func (r Reader) unwritable(ctx context.Context, column string, keys []string) (map[string]*sale.Order, error) {
	return byKey(ctx, r, "unwritable_orders", sq.Select("document").From("unwritable_orders"), column, keys,
		func(rows *sql.Rows) (order *sale.Order, err error) {
			document, err := scanValue[[]byte](rows)
			if err == nil {
				err = json.Unmarshal(document, &order)
			}
			return order, err
		}, func(o *sale.Order) string { return o.ID })
}
