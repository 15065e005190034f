package audit

import (
	"context"

	"flashsale/internal/sale"
	"flashsale/internal/store"
)

// checkCampaigns judges only what was confirmed after a campaign's last edit, because SQL keeps no history of its rules.
// Redis's copy of what buyers hold across a campaign is left out: SQL confirms every refusal that rests on it.
func checkCampaigns(ctx context.Context, r store.Reader, report *Report) error {
	strays, err := r.CampaignStrays(ctx, mostLines+1)
	if err != nil {
		return err
	}
	for _, skuID := range strays {
		report.differ("sql: SKU %q names a campaign that does not exist, or has orders under another", skuID)
	}
	campaigns, err := r.CampaignsSince(ctx, 0)
	for _, campaign := range campaigns {
		if err == nil && campaign.Paused {
			err = checkPause(ctx, r, report, campaign)
		}
		if err == nil && campaign.PerBuyerLimit != nil {
			err = checkCampaignLimit(ctx, r, report, campaign)
		}
	}
	return err
}

func checkPause(ctx context.Context, r store.Reader, report *Report, campaign *sale.Campaign) error {
	late, err := r.ConfirmedSinceEdit(ctx, campaign.ID, clockSlack)
	if late > 0 {
		report.differ("sql: %d orders were confirmed after campaign %q was paused", late, campaign.ID)
	}
	return err
}

func checkCampaignLimit(ctx context.Context, r store.Reader, report *Report, campaign *sale.Campaign) error {
	excesses, err := r.CampaignExcesses(ctx, campaign, 20*pageSize)
	excused := false
	for _, e := range excesses {
		if campaign.Version == 1 || e.AcceptedAt > e.ListedAt.Add(clockSlack) {
			report.differ("sql: buyer %q holds %d units of campaign %q, over its limit of %d", e.BuyerID, e.Held, campaign.ID, e.Limit)
		} else {
			excused = true
		}
	}
	if excused {
		report.note("sql: some buyers hold more of campaign %q than its limit of %d, which may have been lowered after their orders",
			campaign.ID, *campaign.PerBuyerLimit)
	}
	return err
}
