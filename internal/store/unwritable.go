package store

import (
	"context"
	"database/sql"
	"encoding/json"

	sq "github.com/Masterminds/squirrel"

	"flashsale/internal/sale"
)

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
