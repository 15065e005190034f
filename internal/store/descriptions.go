package store

import (
	"context"
	"database/sql"
	"slices"

	sq "github.com/Masterminds/squirrel"

	"flashsale/internal/sale"
)

var descriptionColumns = []string{"sku_id", "version", "body"}

// writtenDescriptionColumns clears edited_at, which the database sets when anyone else writes the row.
var writtenDescriptionColumns = slices.Concat(descriptionColumns, []string{"edited_at"})

// Descriptions gives the descriptions of those of the SKUs that have one.
func (r Reader) Descriptions(ctx context.Context, skuIDs []string) (map[string]*sale.Description, error) {
	return byKey(ctx, r, "descriptions", sq.Select(descriptionColumns...).From("descriptions"), "sku_id", skuIDs,
		func(rows *sql.Rows) (*sale.Description, error) {
			var d sale.Description
			return &d, rows.Scan(&d.SkuID, &d.Version, &d.Text)
		}, func(d *sale.Description) string { return d.SkuID })
}

// SaveDescriptions writes the descriptions of locked SKUs.
func (tx *Tx) SaveDescriptions(descriptions []*sale.Description) {
	// Each may be a megabyte, so few share a statement.
	for chunk := range slices.Chunk(descriptions, 4) {
		insert(tx, "descriptions", writtenDescriptionColumns, chunk, func(d *sale.Description) []any {
			return []any{d.SkuID, d.Version, d.Text, nil}
		}, writtenDescriptionColumns[1:]...)
	}
}

// DeleteDescriptions removes the descriptions of locked SKUs.
func (tx *Tx) DeleteDescriptions(skuIDs []string) {
	for chunk := range slices.Chunk(skuIDs, chunkSize) {
		tx.write(sq.Delete("descriptions").Where(sq.Eq{"sku_id": chunk}))
	}
}
