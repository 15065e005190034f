package store

import (
	"context"
	"time"

	sq "github.com/Masterminds/squirrel"

	"flashsale/internal/sale"
)

// EditedDescriptions gives up to limit SKUs whose description was written in plain SQL, and not by us since.
func (r Reader) EditedDescriptions(ctx context.Context, limit int) ([]string, error) {
	query := sq.Select("sku_id").From(r.dialect.indexed("descriptions", "descriptions_edited")).
		Where("edited_at IS NOT NULL AND (SELECT 1 FROM skus WHERE id = sku_id) = 1").Limit(uint64(limit))
	return all(ctx, r, "descriptions", query, scanValue[string])
}

// LockSkusWithin is LockSkus with less patience than the server has. Running out of it is context.DeadlineExceeded.
func (tx *Tx) LockSkusWithin(ids []string, patience time.Duration) (map[string]*sale.Sku, error) {
	ctx, cancel := context.WithTimeout(tx.ctx, patience)
	defer cancel()
	hurried := Tx{Reader: tx.Reader, ctx: ctx}
	return hurried.LockSkus(ids)
}

// LockFreeDescriptions locks those of the SKUs' descriptions that no other transaction holds, and gives their SKUs' ids.
func (tx *Tx) LockFreeDescriptions(skuIDs []string) ([]string, error) {
	if len(skuIDs) == 0 {
		return nil, nil
	}
	query := sq.Select("sku_id").From(tx.dialect.byPrimaryKey("descriptions")).Where(sq.Eq{"sku_id": skuIDs}).Suffix(tx.dialect.skipLocked)
	return all(tx.ctx, tx.Reader, "descriptions", query, scanValue[string])
}

// AdoptDescription gives a locked description that was written in plain SQL the version that its SKU names.
func (tx *Tx) AdoptDescription(sku *sale.Sku) {
	tx.write(sq.Update("descriptions").Set("version", sku.DescriptionVersion).Set("edited_at", nil).Where("sku_id = ?", sku.ID))
}
