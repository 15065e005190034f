package audit

import (
	"context"
	"maps"
	"slices"
	"time"

	"flashsale/internal/sale"
	"flashsale/internal/store"
)

const (
	// longOverdue leaves time for a hundred thousand holds that fall due together.
	longOverdue = 30 * time.Second
	// clockSlack is more than two nodes' clocks differ by.
	clockSlack = time.Second
)

func checkOverdue(ctx context.Context, r store.Reader, report *Report, now sale.Instant, stopped bool) error {
	say := report.differ
	if stopped {
		say = report.note
	}
	holds, err := r.OverdueHolds(ctx, now.Add(-longOverdue))
	if err != nil {
		return err
	}
	if holds > 0 {
		say("sql: %d holds should have expired over %v ago; a running node expires them", holds, longOverdue)
	}
	rows, err := r.OverdueOutbox(ctx, now.Add(-longOverdue))
	if rows > 0 {
		say("sql: %d outbox rows have waited over %v; a running node that reaches redis relays them", rows, longOverdue)
	}
	return err
}

// checkBooks compares each SKU's row with its orders.
func checkBooks(ctx context.Context, r store.Reader, report *Report) error {
	for after := ""; ; {
		skus, err := r.SkusAfter(ctx, after, pageSize)
		if err != nil {
			return err
		}
		through := ""
		if len(skus) == pageSize {
			through = skus[pageSize-1].ID
		}
		tallies, err := r.Tallies(ctx, after, through)
		if err != nil {
			return err
		}
		units, err := r.SkuUnits(ctx, idsOf(skus))
		if err != nil {
			return err
		}
		var limited []*sale.Sku
		for _, sku := range skus {
			tally := tallies[sku.ID]
			delete(tallies, sku.ID)
			checkStock(report, sku, units[sku.ID].Units, tally)
			if sku.PerBuyerLimit != nil && tally.Taken > *sku.PerBuyerLimit {
				limited = append(limited, sku)
			}
		}
		for _, id := range slices.Sorted(maps.Keys(tallies)) {
			report.differ("sql: SKU %q does not exist, but has %d orders", id, tallies[id].Orders)
		}
		if err := checkLimits(ctx, r, report, limited); err != nil || through == "" {
			return err
		}
		after = through
	}
}

func idsOf(skus []*sale.Sku) []string {
	ids := make([]string, len(skus))
	for i, sku := range skus {
		ids[i] = sku.ID
	}
	return ids
}

func checkStock(report *Report, sku *sale.Sku, units sale.Units, tally store.Tally) {
	report.Skus, report.Orders = report.Skus+1, report.Orders+tally.Orders
	if taken := max(sku.Taken, tally.Taken); taken > sku.Total {
		report.differ("sql: SKU %q is oversold: %d units are taken of %d", sku.ID, taken, sku.Total)
	}
	if sku.Taken != tally.Taken {
		report.differ("sql: SKU %q has taken = %d, but its orders take %d", sku.ID, sku.Taken, tally.Taken)
	}
	if units.Paid != tally.Paid || units.WrittenOff != tally.WrittenOff {
		report.differ("sql: SKU %q has %d units paid and %d written off in paid_units, but %d and %d in its orders",
			sku.ID, units.Paid, units.WrittenOff, tally.Paid, tally.WrittenOff)
	}
	if sku.OrderVersions != tally.Versions {
		report.differ("sql: SKU %q has order_versions = %d, but its orders' versions add up to %d", sku.ID, sku.OrderVersions, tally.Versions)
	}
}

func checkLimits(ctx context.Context, r store.Reader, report *Report, skus []*sale.Sku) error {
	if len(skus) == 0 {
		return nil
	}
	largest, err := r.LargestHoldings(ctx, idsOf(skus))
	for _, sku := range skus {
		if err == nil && largest[sku.ID] > *sku.PerBuyerLimit {
			err = judgeExcesses(ctx, r, report, sku)
		}
	}
	return err
}

// judgeExcesses tells a broken limit from one that was lowered later. SQL keeps no history of limits, so an excess
// counts only if one of its orders was confirmed after the SKU's last edit, and so under the present limit.
func judgeExcesses(ctx context.Context, r store.Reader, report *Report, sku *sale.Sku) error {
	lastEdit, err := r.LastPossibleEdit(ctx, sku)
	if err != nil {
		return err
	}
	excesses, err := r.Excesses(ctx, sku, 20*pageSize)
	excused := false
	for _, e := range excesses {
		if lastEdit <= 1 || e.ConfirmedIn > lastEdit || e.AcceptedAt > e.ListedAt.Add(clockSlack) {
			report.differ("sql: buyer %q holds %d units of SKU %q, over its limit of %d", e.BuyerID, e.Held, e.SkuID, e.Limit)
		} else {
			excused = true
		}
	}
	if excused {
		report.note("sql: some buyers hold more of SKU %q than its limit of %d, which may have been lowered after their orders", sku.ID, *sku.PerBuyerLimit)
	}
	return err
}
