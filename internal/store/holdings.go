package store

import (
	"context"
	"database/sql"
	"slices"

	sq "github.com/Masterminds/squirrel"

	"flashsale/internal/sale"
)

// Holder is a buyer of one SKU or, if SkuID is empty, of one campaign.
type Holder struct{ BuyerID, SkuID, CampaignID string }

// Held gives the units that count against each holder's limit.
func (r Reader) Held(ctx context.Context, holders []Holder) (map[Holder]int, error) {
	held := make(map[Holder]int, len(holders))
	for chunk := range slices.Chunk(holders, chunkSize) {
		buyers := map[Holder][]string{}
		for _, h := range chunk {
			of := Holder{SkuID: h.SkuID, CampaignID: h.CampaignID}
			buyers[of] = append(buyers[of], h.BuyerID)
		}
		var anyOf sq.Or
		for of, ids := range buyers {
			if of.SkuID != "" {
				anyOf = append(anyOf, sq.Eq{"sku_id": of.SkuID, "buyer_id": ids})
			} else {
				anyOf = append(anyOf, sq.Eq{"campaign_id": of.CampaignID, "buyer_id": ids})
			}
		}
		holdings, err := r.holdings(ctx, anyOf)
		if err != nil {
			return nil, err
		}
		for _, h := range chunk {
			if h.SkuID != "" {
				held[h] = holdings[h.BuyerID].InSku(h.SkuID)
			} else {
				held[h] = holdings[h.BuyerID].InCampaign(h.CampaignID)
			}
		}
	}
	return held, nil
}

// Holdings gives all that some buyers hold.
func (r Reader) Holdings(ctx context.Context, buyerIDs []string) (map[string]sale.Holdings, error) {
	return r.holdings(ctx, sq.Eq{"buyer_id": buyerIDs})
}

func (r Reader) holdings(ctx context.Context, where sq.Sqlizer) (map[string]sale.Holdings, error) {
	query := sq.Select("buyer_id", "sku_id", "COALESCE(MAX(campaign_id), '')", "SUM(quantity)").From(r.dialect.indexed("orders", "orders_once")).
		Where(where).Where(isHeld).GroupBy("buyer_id", "sku_id")
	holdings := map[string]sale.Holdings{}
	return holdings, r.each(ctx, "orders", query, func(rows *sql.Rows) error {
		var buyerID string
		var h sale.Holding
		err := rows.Scan(&buyerID, &h.SkuID, &h.CampaignID, &h.Units)
		holdings[buyerID] = append(holdings[buyerID], h)
		return err
	})
}
