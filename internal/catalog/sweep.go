package catalog

import (
	"context"
	"errors"
	"maps"
	"slices"

	"flashsale/internal/gate"
	"flashsale/internal/metrics"
	"flashsale/internal/outbox"
	"flashsale/internal/sale"
	"flashsale/internal/store"
)

// sweptAtOnce keeps the locks short, since a SKU that is selling may be among them.
const sweptAtOnce = 500

// Sweep finds SKUs that were written in plain SQL, and saves each as an edit of our own, with a new
// version and an outbox row. The mark is in the row itself, so nothing is missed while no node runs.
func (c *Catalog) Sweep(ctx context.Context) (more bool, err error) {
	if !c.monitor.SQLUp() {
		return false, nil
	}
	ids, err := c.store.Chores.EditedSkus(ctx, sweptAtOnce)
	if err != nil || len(ids) == 0 {
		return false, err
	}
	var skus []*sale.Sku
	_, err = c.edit(ctx, func(_ context.Context, tx *store.Tx) (*outbox.Notice, error) {
		// The writer holds a hot row nearly all the time, but only briefly; so wait, unless that was in vain the last time.
		lock := tx.LockSkus
		if c.sweepBlocked {
			lock = tx.LockFreeSkus
		}
		locked, err := lock(ids)
		skus = slices.Collect(maps.Values(locked))
		notice := &outbox.Notice{Seen: gate.Facts{Need: gate.Idle}}
		for _, sku := range skus {
			sku.Version++
			notice.Skus = append(notice.Skus, sale.SkuChange{Sku: sku, Cause: sale.Edited})
		}
		tx.ReplaceSkus(skus, c.monitor.Now())
		return notice, err
	})
	if c.sweepBlocked = errors.Is(err, store.ErrLocked); c.sweepBlocked {
		return true, nil
	}
	if err == nil {
		metrics.Repairs.WithLabelValues("plain_sql_edit").Add(float64(len(skus)))
	}
	return len(skus) == sweptAtOnce, err
}
