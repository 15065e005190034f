package store

import (
	"context"
	"database/sql"
	"maps"
	"slices"

	sq "github.com/Masterminds/squirrel"

	"flashsale/internal/sale"
)

// Views gives a count for each of the SKUs.
func (r Reader) Views(ctx context.Context, skuIDs []string) (map[string]*sale.Views, error) {
	found, err := byKey(ctx, r, "views", sq.Select("sku_id", "total").From("views"), "sku_id", skuIDs,
		func(rows *sql.Rows) (*sale.Views, error) {
			var v sale.Views
			return &v, rows.Scan(&v.SkuID, &v.Count)
		}, func(v *sale.Views) string { return v.SkuID })
	if err != nil {
		return nil, err
	}
	for _, id := range skuIDs {
		if found[id] == nil {
			found[id] = &sale.Views{SkuID: id}
		}
	}
	return found, nil
}

// AddViews adds a batch of counts. A batch that was added before is ErrDuplicate.
func (tx *Tx) AddViews(batchID string, counts map[string]int64, now sale.Instant) {
	tx.write(sq.Insert("view_batches").Columns("id", "created_us").Values(batchID, int64(now)))
	add := sq.Insert("views").Columns("sku_id", "total").Suffix(tx.dialect.onConflict + "total = total + " + tx.dialect.inserted("total"))
	for chunk := range slices.Chunk(slices.Sorted(maps.Keys(counts)), tx.dialect.insertRows) {
		filled := add
		for _, id := range chunk {
			filled = filled.Values(id, counts[id])
		}
		tx.write(filled)
	}
}

// ForgetViewBatches removes the record of batches that are too old to come again.
func (s *Store) ForgetViewBatches(ctx context.Context, before sale.Instant) error {
	_, err := s.exec(ctx, "view_batches", sq.Delete("view_batches").Where("created_us < ?", int64(before)))
	return err
}
