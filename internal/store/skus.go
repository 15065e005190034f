package store

import (
	"context"
	"database/sql"
	"slices"

	sq "github.com/Masterminds/squirrel"

	"flashsale/internal/sale"
)

var skuColumns = []string{
	"id", "name", "image_url", "price_minor", "compare_at_minor", "currency", "total", "taken", "per_buyer_limit",
	"hold_seconds", "starts_us", "ends_us", "state", "description_version", "version", "order_versions", "campaign_id",
}

// writtenSkuColumns clears edited_at, which the database sets when anyone else writes the row, and
// renews the seals, whose constraints stop them from changing the counters, the id or the campaign.
var writtenSkuColumns = slices.Concat(skuColumns, []string{"listed_us", "edited_at", "seal", "sealed_id", "sealed_campaign_id"})

var selectSkus = sq.Select(skuColumns...).From("skus")

func scanSku(rows *sql.Rows) (*sale.Sku, error) {
	var s sale.Sku
	var compareAt *int64
	var campaignID sql.NullString
	err := rows.Scan(&s.ID, &s.Name, &s.ImageURL, &s.Price.Minor, &compareAt, &s.Price.CurrencyCode, &s.Total, &s.Taken, &s.PerBuyerLimit,
		&s.HoldSeconds, &s.StartsAt, &s.EndsAt, (*string)(&s.State), &s.DescriptionVersion, &s.Version, &s.OrderVersions, &campaignID)
	s.CampaignID = campaignID.String
	if compareAt != nil {
		s.CompareAtPrice = &sale.Money{Minor: *compareAt, CurrencyCode: s.Price.CurrencyCode}
	}
	return &s, err
}

func (r Reader) skus(ctx context.Context, query sq.SelectBuilder, ids []string) (map[string]*sale.Sku, error) {
	return byKey(ctx, r, "skus", query, "id", ids, scanSku, func(s *sale.Sku) string { return s.ID })
}

// Skus gives those of the SKUs that exist.
func (r Reader) Skus(ctx context.Context, ids []string) (map[string]*sale.Sku, error) {
	return r.skus(ctx, selectSkus, ids)
}

// SkusAfter gives a page of the whole catalog, in order of id.
func (r Reader) SkusAfter(ctx context.Context, id string, limit int) ([]*sale.Sku, error) {
	return all(ctx, r, "skus", selectSkus.Where("id > ?", id).OrderBy("id").Limit(uint64(limit)), scanSku)
}

// LockSkus locks those of the SKUs that exist, in order of id, so that two transactions
// cannot deadlock. Every change to an order is made under its SKU's lock.
func (tx *Tx) LockSkus(ids []string) (map[string]*sale.Sku, error) {
	return tx.lockSkus(ids, tx.dialect.forUpdate)
}

// LockFreeSkus is LockSkus without the SKUs that another transaction holds.
func (tx *Tx) LockFreeSkus(ids []string) (map[string]*sale.Sku, error) {
	return tx.lockSkus(ids, tx.dialect.skipLocked)
}

func (tx *Tx) lockSkus(ids []string, lock string) (map[string]*sale.Sku, error) {
	return tx.skus(tx.ctx, selectSkus.From(tx.dialect.byPrimaryKey("skus")).OrderBy("id").Suffix(lock), ids)
}

// CreateSkus writes new SKUs. One that another transaction has just created is ErrDuplicate.
func (tx *Tx) CreateSkus(skus []*sale.Sku, now sale.Instant) { tx.writeSkus(skus, now) }

// ReplaceSkus overwrites locked SKUs.
func (tx *Tx) ReplaceSkus(skus []*sale.Sku, now sale.Instant) {
	tx.writeSkus(skus, now, writtenSkuColumns[1:]...)
}

func (tx *Tx) writeSkus(skus []*sale.Sku, now sale.Instant, overwrite ...string) {
	insert(tx, "skus", writtenSkuColumns, skus, func(s *sale.Sku) []any {
		var compareAt any
		if s.CompareAtPrice != nil {
			compareAt = s.CompareAtPrice.Minor
		}
		return []any{s.ID, s.Name, s.ImageURL, s.Price.Minor, compareAt, s.Price.CurrencyCode, s.Total, s.Taken, nullable(s.PerBuyerLimit),
			nullable(s.HoldSeconds), nullable(s.StartsAt), nullable(s.EndsAt), string(s.State), s.DescriptionVersion, s.Version, s.OrderVersions,
			nullableID(s.CampaignID), int64(now), nil, int64(s.Taken) + s.Version + s.OrderVersions + s.DescriptionVersion, s.ID, nullableID(s.CampaignID)}
	}, overwrite...)
}

// StockMove is what a transaction's orders did to a SKU.
type StockMove struct {
	Taken         int
	OrderVersions int64
	// Flipped is set if the SKU sold out or came back, which the catalog's index must hear of.
	Flipped bool
}

// MoveStock applies a move to each of some locked SKUs, and raises their versions.
func (tx *Tx) MoveStock(move StockMove, ids []string, now sale.Instant) {
	update := sq.Update(tx.dialect.byPrimaryKey("skus")).Set("taken", sq.Expr("taken + ?", move.Taken)).
		Set("order_versions", sq.Expr("order_versions + ?", move.OrderVersions)).Set("version", sq.Expr("version + 1")).
		Set("seal", sq.Expr("seal + ?", int64(move.Taken)+move.OrderVersions+1)).
		Set("edited_at", sq.Expr("edited_at")) // Naming the column stops MySQL from stamping it.
	if move.Flipped {
		update = update.Set("listed_us", int64(now))
	}
	for chunk := range slices.Chunk(ids, chunkSize) {
		tx.write(update.Where(sq.Eq{"id": chunk}))
	}
}

// Listings gives the index entries of the SKUs that were edited, sold out or came back at since or later.
func (r Reader) Listings(ctx context.Context, since sale.Instant) ([]sale.Listing, error) {
	query := sq.Select("id", "name", "state", "starts_us", "ends_us", "taken >= total", "version", "COALESCE(campaign_id, '')").From("skus").Where("listed_us >= ?", int64(since))
	return all(ctx, r, "skus", query, func(rows *sql.Rows) (l sale.Listing, err error) {
		err = rows.Scan(&l.ID, &l.Name, (*string)(&l.State), &l.StartsAt, &l.EndsAt, &l.SoldOut, &l.Version, &l.CampaignID)
		return l, err
	})
}

// EditedSkus gives up to limit SKUs that were written in plain SQL, and not by us since.
func (r Reader) EditedSkus(ctx context.Context, limit int) ([]string, error) {
	query := sq.Select("id").From(r.dialect.indexed("skus", "skus_edited")).Where("edited_at IS NOT NULL").Limit(uint64(limit))
	return all(ctx, r, "skus", query, scanValue[string])
}
