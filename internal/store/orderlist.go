package store

import (
	"context"

	sq "github.com/Masterminds/squirrel"

	"flashsale/internal/sale"
)

// ListOrders gives up to limit orders, newest first, from just after a position or from the start.
func (r Reader) ListOrders(ctx context.Context, filter sale.OrderFilter, after *sale.OrderPosition, limit int) ([]*sale.Order, error) {
	query := sq.Select(orderColumns...).From("orders")
	if filter.BuyerID != nil {
		query = r.selectOrders("orders_once").Where("buyer_id = ?", *filter.BuyerID)
	}
	if filter.SkuID != nil {
		query = query.Where("sku_id = ?", *filter.SkuID)
	}
	if filter.CampaignID != nil {
		query = query.Where("campaign_id = ?", *filter.CampaignID)
	}
	if filter.Status != nil {
		query = query.Where(sq.Eq{"status": filter.Status})
	}
	if filter.UpdatedSince != nil {
		query = query.Where("updated_us >= ?", int64(*filter.UpdatedSince))
	}
	if after != nil {
		query = query.Where("created_us <= ? AND (created_us < ? OR id < ?)", int64(after.CreatedAt), int64(after.CreatedAt), after.ID)
	}
	return all(ctx, r, "orders", query.OrderBy("created_us DESC", "id DESC").Limit(uint64(limit)), scanOrder)
}
