package catalog

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"flashsale/internal/gate"
	"flashsale/internal/metrics"
	"flashsale/internal/outbox"
	"flashsale/internal/sale"
	"flashsale/internal/store"
)

const (
	// sweptAtOnce keeps the locks short, since a SKU that is selling may be among them.
	sweptAtOnce = 500
	// sweepPatience outlasts many of the writer's transactions, and bounds what someone's open one costs the other edits.
	sweepPatience = 400 * time.Millisecond
)

// Sweep finds SKUs and descriptions that were written in plain SQL, and saves each as an edit of our own, with
// a new version and an outbox row. The mark is in the row itself, so nothing is missed while no node runs.
func (c *Catalog) Sweep(ctx context.Context) (more bool, err error) {
	if !c.monitor.SQLUp() {
		return false, nil
	}
	edited, err := c.store.Chores.EditedSkus(ctx, sweptAtOnce)
	if err != nil {
		return false, err
	}
	described, err := c.store.Chores.EditedDescriptions(ctx, sweptAtOnce)
	ids := slices.Compact(slices.Sorted(slices.Values(slices.Concat(edited, described))))
	if err != nil || len(ids) == 0 {
		return false, err
	}
	adopted, busy, err := c.adopt(ctx, ids, described, (*store.Tx).LockFreeSkus)
	if err != nil || adopted >= sweptAtOnce {
		return true, err
	}
	// The writer holds a hot row nearly all the time, so that one has to be waited for: alone, or the
	// orders of the rows already locked would wait too. The order is random so that none blocks the rest for good.
	rand.Shuffle(len(busy), func(i, j int) { busy[i], busy[j] = busy[j], busy[i] })
	wait := func(tx *store.Tx, ids []string) (map[string]*sale.Sku, error) {
		return tx.LockSkusWithin(ids, sweepPatience)
	}
	for deadline := time.Now().Add(sweepPatience); err == nil && len(busy) > 0 && time.Now().Before(deadline); busy = busy[1:] {
		_, _, err = c.adopt(ctx, busy[:1], described, wait)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return false, nil
	}
	return len(busy) > 0, err
}

// adopt saves again those of the SKUs that lock gives it. It returns how many were done with, and those that it was not given.
func (c *Catalog) adopt(ctx context.Context, ids, described []string, lock func(*store.Tx, []string) (map[string]*sale.Sku, error)) (adopted int, busy []string, err error) {
	_, err = c.edit(ctx, func(_ context.Context, tx *store.Tx) (*outbox.Notice, error) {
		locked, err := lock(tx, ids)
		if err != nil {
			return nil, err
		}
		missed := func(id string) bool { return locked[id] == nil }
		texts, err := tx.LockFreeDescriptions(slices.DeleteFunc(slices.Clone(described), missed))
		if err != nil {
			return nil, err
		}
		var skus []*sale.Sku
		notice := &outbox.Notice{Seen: gate.Facts{Need: gate.Idle}}
		adopted, busy = 0, nil
		for _, id := range ids {
			sku := locked[id]
			if sku == nil {
				busy = append(busy, id)
				continue
			}
			sku.Version++
			hasText := slices.Contains(texts, id)
			if hasText {
				sku.DescriptionVersion = sku.Version
				tx.AdoptDescription(sku)
			}
			if hasText || !slices.Contains(described, id) {
				adopted++
			}
			skus, notice.Skus = append(skus, sku), append(notice.Skus, sale.SkuChange{Sku: sku, Cause: sale.Edited})
		}
		tx.ReplaceSkus(skus, c.monitor.Now())
		return notice, nil
	})
	if err == nil {
		metrics.Repairs.WithLabelValues("plain_sql_edit").Add(float64(adopted))
	}
	return adopted, busy, err
}
