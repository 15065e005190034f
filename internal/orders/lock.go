package orders

import (
	"context"
	"maps"

	"flashsale/internal/sale"
	"flashsale/internal/store"
)

// lock takes the campaigns' rows and then the SKUs'. A move needs no campaign: it can only lower what a buyer holds.
func (l *ledger) lock(ctx context.Context, tx *store.Tx, jobs []*job, skipLocked bool) (err error) {
	skuIDs := make([]string, len(jobs))
	var campaignIDs []string
	for i, j := range jobs {
		if skuIDs[i] = j.order.SkuID; j.origin != moving && j.order.CampaignID != "" {
			campaignIDs = append(campaignIDs, j.order.CampaignID)
		}
	}
	lockCampaigns, lockSkus := tx.LockCampaigns, tx.LockSkus
	var unlocked map[string]*sale.Sku
	if skipLocked {
		lockCampaigns, lockSkus = tx.LockFreeCampaigns, tx.LockFreeSkus
		// The plain read tells a locked row from one that does not exist.
		if unlocked, err = tx.Skus(ctx, skuIDs); err != nil {
			return err
		}
	}
	if l.campaigns, err = lockCampaigns(campaignIDs); err != nil {
		return err
	}
	if l.skus, err = lockSkus(skuIDs); err != nil {
		return err
	}
	// A SKU may have joined a campaign since its order was accepted. This lock is out of order, and a deadlock is tried again.
	var joined []string
	for _, j := range jobs {
		if l.lacksCampaign(j) {
			joined = append(joined, l.skus[j.order.SkuID].CampaignID)
		}
	}
	late, err := lockCampaigns(joined)
	if err != nil {
		return err
	}
	maps.Copy(l.campaigns, late)

	l.jobs = make([]*job, 0, len(jobs))
	for _, j := range jobs {
		if unlocked[j.order.SkuID] != nil && (l.skus[j.order.SkuID] == nil || l.lacksCampaign(j)) {
			l.blocked = append(l.blocked, j)
		} else {
			l.jobs = append(l.jobs, j)
		}
	}
	return l.noteProgress(ctx, tx, unlocked)
}

func (l *ledger) noteProgress(ctx context.Context, tx *store.Tx, unlocked map[string]*sale.Sku) error {
	for _, j := range l.blocked {
		sku := unlocked[j.order.SkuID]
		if l.progress[sku.ID] != 0 {
			continue
		}
		if l.progress[sku.ID] = sku.Version; sku.CampaignID == "" {
			continue
		}
		// The campaign's row may be busy with its other SKUs.
		newest, err := tx.ListOrders(ctx, sale.OrderFilter{CampaignID: &sku.CampaignID}, nil, 1)
		if err != nil {
			return err
		}
		for _, order := range newest {
			l.progress[sku.ID] += int64(order.CreatedAt)
		}
	}
	return nil
}

func (l *ledger) lacksCampaign(j *job) bool {
	sku := l.skus[j.order.SkuID]
	return j.origin != moving && sku != nil && sku.CampaignID != "" && l.campaigns[sku.CampaignID] == nil
}
