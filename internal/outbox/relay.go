package outbox

import (
	"context"
	"maps"
	"slices"

	"flashsale/internal/gate"
	"flashsale/internal/metrics"
	"flashsale/internal/sale"
	"flashsale/internal/store"
)

const rowsAtOnce = 200

// Relay delivers some of the rows that no hook has. It sends what SQL holds now, which includes what the row's
// transaction wrote. Several nodes may relay one row; that costs less than a lock which a dead node could hold.
func (h *Hook) Relay(ctx context.Context) (more bool, err error) {
	if !h.monitor.Link.Period().Up {
		return false, nil
	}
	rows, err := h.store.Chores.DueOutbox(ctx, h.monitor.Now(), rowsAtOnce)
	if err != nil {
		return false, err
	}
	if len(rows) == 0 {
		metrics.OutboxLag.Set(0)
		return false, nil
	}
	metrics.OutboxLag.Set(h.monitor.Now().Sub(rows[0].Key.DueAt).Seconds())
	h.monitor.Link.Doubt()

	var keys []store.OutboxKey
	var orderIDs, campaignIDs []string
	causes := map[string]sale.Cause{}
	for _, row := range rows {
		if len(causes)+len(orderIDs) >= itemsAtOnce {
			break
		}
		keys, orderIDs, campaignIDs = append(keys, row.Key), append(orderIDs, row.Orders...), append(campaignIDs, row.Campaigns...)
		for id, cause := range row.Skus {
			causes[id] = max(causes[id], cause)
		}
	}
	change, err := h.reread(ctx, causes, orderIDs, campaignIDs)
	if err != nil {
		return false, err
	}
	h.monitor.Bus.Apply(change)
	if err := h.send(h.calls(&Notice{Change: change, Seen: gate.Facts{Need: gate.Idle}})); err != nil {
		return false, err
	}
	metrics.Repairs.WithLabelValues("relayed").Add(float64(len(keys)))
	return true, h.store.DeleteFromOutbox(ctx, keys)
}

func (h *Hook) reread(ctx context.Context, causes map[string]sale.Cause, orderIDs, campaignIDs []string) (change sale.Change, err error) {
	campaigns, err := h.store.Chores.Campaigns(ctx, campaignIDs)
	if err != nil {
		return change, err
	}
	change.Campaigns = slices.Collect(maps.Values(campaigns))
	// Orders come first, so that each SKU's version includes them.
	orders, err := h.store.Chores.Orders(ctx, orderIDs)
	if err != nil {
		return change, err
	}
	skus, err := h.store.Chores.Skus(ctx, slices.Collect(maps.Keys(causes)))
	for id, sku := range skus {
		change.Skus = append(change.Skus, sale.SkuChange{Sku: sku, Cause: causes[id]})
	}
	change.Orders = slices.Collect(maps.Values(orders))
	return change, err
}
