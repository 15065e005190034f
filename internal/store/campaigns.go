package store

import (
	"context"
	"database/sql"
	"slices"

	sq "github.com/Masterminds/squirrel"

	"flashsale/internal/sale"
)

var (
	campaignColumns = []string{"id", "name", "per_buyer_limit", "paused", "required_scope", "room_opens_us", "admit_per_second", "admission_seconds", "version"}
	selectCampaigns = sq.Select(campaignColumns...).From("campaigns")
)

func scanCampaign(rows *sql.Rows) (*sale.Campaign, error) {
	var c sale.Campaign
	var room sale.WaitingRoom
	var opensAt *sale.Instant
	err := rows.Scan(&c.ID, &c.Name, &c.PerBuyerLimit, &c.Paused, &c.RequiredScope, &opensAt, &room.AdmitPerSecond, &room.AdmissionSeconds, &c.Version)
	if opensAt != nil {
		room.OpensAt, c.WaitingRoom = *opensAt, &room
	}
	return &c, err
}

func (r Reader) campaigns(ctx context.Context, query sq.SelectBuilder, ids []string) (map[string]*sale.Campaign, error) {
	return byKey(ctx, r, "campaigns", query, "id", ids, scanCampaign, func(c *sale.Campaign) string { return c.ID })
}

// Campaigns gives those of the campaigns that exist.
func (r Reader) Campaigns(ctx context.Context, ids []string) (map[string]*sale.Campaign, error) {
	return r.campaigns(ctx, selectCampaigns, ids)
}

// CampaignsSince gives the campaigns that were edited at since or later.
func (r Reader) CampaignsSince(ctx context.Context, since sale.Instant) ([]*sale.Campaign, error) {
	return all(ctx, r, "campaigns", selectCampaigns.Where("listed_us >= ?", int64(since)), scanCampaign)
}

// LockCampaigns locks those of the campaigns that exist, in order of id. A transaction locks campaigns before SKUs.
func (tx *Tx) LockCampaigns(ids []string) (map[string]*sale.Campaign, error) {
	return tx.lockCampaigns(ids, tx.dialect.forUpdate)
}

// LockFreeCampaigns is LockCampaigns without the campaigns that another transaction holds.
func (tx *Tx) LockFreeCampaigns(ids []string) (map[string]*sale.Campaign, error) {
	return tx.lockCampaigns(ids, tx.dialect.skipLocked)
}

func (tx *Tx) lockCampaigns(ids []string, lock string) (map[string]*sale.Campaign, error) {
	return tx.campaigns(tx.ctx, selectCampaigns.From(tx.dialect.byPrimaryKey("campaigns")).OrderBy("id").Suffix(lock), ids)
}

// SaveCampaign writes a campaign: a locked one, or one at version 1, which is ErrDuplicate if another transaction has just created it.
func (tx *Tx) SaveCampaign(campaign *sale.Campaign, now sale.Instant) {
	columns := slices.Concat(campaignColumns, []string{"listed_us"})
	var overwrite []string
	if campaign.Version > 1 {
		overwrite = columns[1:]
	}
	insert(tx, "campaigns", columns, []*sale.Campaign{campaign}, func(c *sale.Campaign) []any {
		var opensAt any
		var room sale.WaitingRoom
		if c.WaitingRoom != nil {
			room, opensAt = *c.WaitingRoom, int64(c.WaitingRoom.OpensAt)
		}
		return []any{c.ID, c.Name, nullable(c.PerBuyerLimit), c.Paused, c.RequiredScope, opensAt, room.AdmitPerSecond, room.AdmissionSeconds, c.Version, int64(now)}
	}, overwrite...)
}
