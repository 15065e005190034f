package store

import (
	"context"
	"database/sql"
	"time"

	sq "github.com/Masterminds/squirrel"

	"flashsale/internal/sale"
)

// These say in SQL what Order.Held and Order.Taken say in Go, so that an audit does not rest on the code that it checks.
const (
	isHeld       = "status IN ('CONFIRMED', 'PAID')"
	isWrittenOff = "(status = 'REFUNDED' AND NOT restocked)"
	isTaken      = isHeld + " OR " + isWrittenOff
)

func unitsIf(condition string) string {
	return "SUM(CASE WHEN " + condition + " THEN quantity ELSE 0 END)"
}

// Tally is what a SKU's orders add up to.
type Tally struct {
	Orders, Taken int
	// Paid and WrittenOff are parts of Taken.
	Paid, WrittenOff int
	Versions         int64
}

// Tallies adds up the orders of each SKU whose id is above after and, unless through is empty, not above through.
func (r Reader) Tallies(ctx context.Context, after, through string) (map[string]Tally, error) {
	tallies := map[string]Tally{}
	for _, query := range []sq.SelectBuilder{
		sq.Select("sku_id", "COUNT(*)", unitsIf(isTaken), unitsIf("status = 'PAID'"), unitsIf(isWrittenOff), "SUM(version)").
			From(r.dialect.indexed("orders", "orders_sku")),
		sq.Select("sku_id", "COUNT(*)", "0", "0", "0", "COUNT(*)").From("unwritable_orders"), // These have failed, and so stay at version 1.
	} {
		if through != "" {
			query = query.Where("sku_id <= ?", through)
		}
		err := r.each(ctx, "orders", query.Where("sku_id > ?", after).GroupBy("sku_id"), func(rows *sql.Rows) error {
			var id string
			var t Tally
			err := rows.Scan(&id, &t.Orders, &t.Taken, &t.Paid, &t.WrittenOff, &t.Versions)
			was := tallies[id]
			tallies[id] = Tally{was.Orders + t.Orders, was.Taken + t.Taken, was.Paid + t.Paid, was.WrittenOff + t.WrittenOff, was.Versions + t.Versions}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return tallies, nil
}

// Excess is a buyer who holds more of a SKU or a campaign than its present limit.
type Excess struct {
	Holder
	Held, Limit int
	// AcceptedAt is when the newest of the held orders was accepted.
	AcceptedAt sale.Instant
	// ConfirmedIn is the highest SKU version that is known to have confirmed one of them, or 0.
	ConfirmedIn int64
	// ListedAt is no earlier than the last edit of the SKU or the campaign.
	ListedAt sale.Instant
}

// Excesses gives up to limit of a SKU's excesses, those with the newest orders first.
func (r Reader) Excesses(ctx context.Context, sku *sale.Sku, limit int) ([]Excess, error) {
	query := sq.Select("buyer_id", "SUM(quantity)", "MAX(created_us) AS newest", "MAX(CASE WHEN version = 1 THEN sku_version ELSE 0 END)").
		Column("(SELECT listed_us FROM skus WHERE id = ?)", sku.ID).
		From(r.dialect.indexed("orders", "orders_sku")).Where("sku_id = ?", sku.ID).Where(isHeld).
		GroupBy("buyer_id").Having("SUM(quantity) > ?", *sku.PerBuyerLimit).OrderBy("newest DESC").Limit(uint64(limit))
	return all(ctx, r, "orders", query, func(rows *sql.Rows) (Excess, error) {
		e := Excess{Holder: Holder{SkuID: sku.ID}, Limit: *sku.PerBuyerLimit}
		err := rows.Scan(&e.BuyerID, &e.Held, &e.AcceptedAt, &e.ConfirmedIn, &e.ListedAt)
		return e, err
	})
}

// CampaignExcesses gives up to limit of a campaign's excesses, those with the newest orders first.
func (r Reader) CampaignExcesses(ctx context.Context, campaign *sale.Campaign, limit int) ([]Excess, error) {
	query := sq.Select("buyer_id", "SUM(quantity)", "MAX(created_us) AS newest").Column(campaignEditedAt, campaign.ID).
		From("orders").Where("campaign_id = ?", campaign.ID).Where(isHeld).
		GroupBy("buyer_id").Having("SUM(quantity) > ?", *campaign.PerBuyerLimit).OrderBy("newest DESC").Limit(uint64(limit))
	return all(ctx, r, "orders", query, func(rows *sql.Rows) (Excess, error) {
		e := Excess{Holder: Holder{CampaignID: campaign.ID}, Limit: *campaign.PerBuyerLimit}
		err := rows.Scan(&e.BuyerID, &e.Held, &e.AcceptedAt, &e.ListedAt)
		return e, err
	})
}

const campaignEditedAt = "(SELECT listed_us FROM campaigns WHERE id = ?)"

// ConfirmedSinceEdit counts a campaign's orders that were surely confirmed more than slack after its last edit.
func (r Reader) ConfirmedSinceEdit(ctx context.Context, campaignID string, slack time.Duration) (int, error) {
	return r.count(ctx, "orders", sq.Expr("campaign_id = ? AND status <> 'FAILED' AND "+
		"CASE WHEN version = 1 THEN updated_us ELSE created_us END > "+campaignEditedAt+" + ?", campaignID, campaignID, slack.Microseconds()))
}

// CampaignStrays gives up to limit SKUs whose campaign does not exist, or is not that of all their orders.
func (r Reader) CampaignStrays(ctx context.Context, limit int) ([]string, error) {
	query := sq.Select("id").From("skus").Where("(campaign_id IS NOT NULL AND campaign_id NOT IN (SELECT id FROM campaigns)) OR EXISTS " +
		"(SELECT 1 FROM orders WHERE sku_id = skus.id AND COALESCE(orders.campaign_id, '') <> COALESCE(skus.campaign_id, ''))").
		OrderBy("id").Limit(uint64(limit))
	return all(ctx, r, "skus", query, scanValue[string])
}

// LargestHoldings gives, for each of the SKUs that has held orders, the most units that one buyer holds.
func (r Reader) LargestHoldings(ctx context.Context, skuIDs []string) (map[string]int, error) {
	holdings := sq.Select("sku_id", "SUM(quantity) AS held").From(r.dialect.indexed("orders", "orders_sku")).
		Where(sq.Eq{"sku_id": skuIDs}).Where(isHeld).GroupBy("sku_id", "buyer_id")
	largest := map[string]int{}
	return largest, r.each(ctx, "orders", sq.Select("sku_id", "MAX(held)").FromSelect(holdings, "holdings").GroupBy("sku_id"), func(rows *sql.Rows) error {
		var id string
		var held int
		err := rows.Scan(&id, &held)
		largest[id] = held
		return err
	})
}

// LastPossibleEdit gives the highest of a SKU's versions that no order carries. Each version is made
// by either an edit or a change to orders, so the SKU has not been edited since.
func (r Reader) LastPossibleEdit(ctx context.Context, sku *sale.Sku) (int64, error) {
	version := sku.Version
	query := sq.Select("sku_version").Distinct().From(r.dialect.indexed("orders", "orders_sku")).Where("sku_id = ?", sku.ID).OrderBy("sku_version DESC")
	err := r.each(ctx, "orders", query, func(rows *sql.Rows) error {
		carried, err := scanValue[int64](rows)
		if carried == version {
			version--
		}
		return err
	})
	return version, err
}

// OverdueHolds counts the confirmed orders that should have expired before an instant.
func (r Reader) OverdueHolds(ctx context.Context, before sale.Instant) (int, error) {
	return r.count(ctx, "orders", sq.Expr("status = ? AND expires_us < ?", string(sale.Confirmed), int64(before)))
}

// OverdueOutbox counts the outbox rows that fell due before an instant.
func (r Reader) OverdueOutbox(ctx context.Context, before sale.Instant) (int, error) {
	return r.count(ctx, "outbox", sq.Lt{"due_us": int64(before)})
}

func (r Reader) count(ctx context.Context, table string, where sq.Sqlizer) (n int, err error) {
	err = r.each(ctx, table, sq.Select("COUNT(*)").From(table).Where(where), func(rows *sql.Rows) error { return rows.Scan(&n) })
	return n, err
}
