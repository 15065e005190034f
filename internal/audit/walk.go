package audit

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"flashsale/internal/gate"
	"flashsale/internal/sale"
)

const (
	// mostSuspects bounds memory: at this many, the walk stops to clear or convict them.
	mostSuspects = 10_000
	lookInterval = 200 * time.Millisecond
)

var errEnough = errors.New("the report is full")

// walk visits all that Redis holds for the order path. No snapshot spans the two stores, so what
// differs at first is only a suspect: it is reported if Redis's side of it then stands still, and still differs.
type walk struct {
	comparer
	report   *Report
	patience time.Duration

	unseen   []subject
	suspects map[subject]finding
	reported map[subject]bool
}

func (w *walk) run(ctx context.Context) error {
	for p := range w.deployment.Partitions {
		w.unseen = append(w.unseen, subject{partition: p})
	}
	ordered, err := w.visitGates(ctx)
	if err == nil && len(ordered) > 0 {
		err = w.visitOrders(ctx, ordered)
	}
	if err == nil {
		err = w.lookAtUnseen(ctx)
	}
	if err == nil {
		err = w.convict(ctx)
	}
	return err
}

// visitGates looks at what the open gates hold, and gives those of their SKUs that have orders.
func (w *walk) visitGates(ctx context.Context) (map[string]bool, error) {
	ordered := map[string]bool{}
	for after := ""; ; {
		skus, err := w.store.Chores.SkusAfter(ctx, after, pageSize)
		if err != nil || len(skus) == 0 {
			return ordered, err
		}
		after = skus[len(skus)-1].ID
		heads := make(map[string][]gate.Field, len(skus))
		for _, sku := range skus {
			heads[sku.ID] = nil
			w.viewer.Locate(sku)
		}
		open, err := w.views(ctx, heads)
		if err != nil {
			return nil, err
		}
		w.report.Gates += len(open)
		for _, sku := range skus {
			if _, isOpen := open[sku.ID]; isOpen {
				w.unseen = append(w.unseen, subject{skuID: sku.ID})
				if sku.OrderVersions > 0 {
					ordered[sku.ID] = true
				}
			}
		}
		err = w.viewer.Fields(slices.Collect(maps.Keys(open)), func(skuID string, field gate.Field) error {
			return w.visit(ctx, subject{skuID: skuID, field: field})
		})
		if err == nil {
			err = w.lookAtUnseen(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
}

// visitOrders looks for the orders and buyers that the SKUs' gates lack.
func (w *walk) visitOrders(ctx context.Context, skuIDs map[string]bool) error {
	for after := (*sale.OrderPosition)(nil); ; {
		orders, err := w.store.Chores.ListOrders(ctx, sale.OrderFilter{}, after, pageSize)
		if err != nil || len(orders) == 0 {
			return err
		}
		after = new(orders[len(orders)-1].Position())
		wanted := map[string][]gate.Field{}
		for _, o := range orders {
			if skuIDs[o.SkuID] {
				wanted[o.SkuID] = append(wanted[o.SkuID], gate.OrderField(o.ID), gate.BuyerField(o.BuyerID))
			}
		}
		views, err := w.views(ctx, wanted)
		for skuID, view := range views {
			for field, value := range view.Values {
				if err == nil && value == "" {
					err = w.visit(ctx, subject{skuID: skuID, field: field})
				}
			}
		}
		if err != nil {
			return err
		}
	}
}

func (w *walk) visit(ctx context.Context, s subject) error {
	if w.unseen = append(w.unseen, s); len(w.unseen) < 2*pageSize {
		return nil
	}
	return w.lookAtUnseen(ctx)
}

func (w *walk) lookAtUnseen(ctx context.Context) error {
	found, err := w.compare(ctx, w.unseen)
	w.unseen = w.unseen[:0]
	maps.Copy(w.suspects, found)
	if err != nil || len(w.suspects) < mostSuspects {
		return err
	}
	return w.convict(ctx)
}

// convict looks at the suspects again and again, and reports those that outlast its patience.
func (w *walk) convict(ctx context.Context) error {
	for deadline := time.Now().Add(w.patience); len(w.suspects) > 0; {
		select {
		case <-time.After(lookInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
		last := time.Now().After(deadline)
		if err := w.lookAgain(ctx); err != nil {
			return err
		}
		if last {
			break
		}
	}
	byText := func(a, b subject) int { return strings.Compare(w.suspects[a].text, w.suspects[b].text) }
	for _, s := range slices.SortedFunc(maps.Keys(w.suspects), byText) {
		if !w.reported[s] {
			w.reported[s] = true
			w.report.differ("redis: %s", w.suspects[s].text)
		}
	}
	clear(w.suspects)
	if w.report.Truncated {
		return errEnough
	}
	return nil
}

func (w *walk) lookAgain(ctx context.Context) error {
	for some := range slices.Chunk(slices.Collect(maps.Keys(w.suspects)), 2*pageSize) {
		found, err := w.compare(ctx, some)
		if err != nil {
			return err
		}
		for _, s := range some {
			if now, differs := found[s]; differs && now.state == w.suspects[s].state {
				w.suspects[s] = now
			} else {
				delete(w.suspects, s)
			}
		}
	}
	return nil
}
