package store

import (
	"context"
	"database/sql"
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
