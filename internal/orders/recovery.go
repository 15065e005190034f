package orders

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"flashsale/internal/gate"
	"flashsale/internal/metrics"
	"flashsale/internal/sale"
)

const (
	// adoptAfter is far longer than a healthy node takes to commit what it accepted.
	adoptAfter = 2 * time.Second
	// refillChunk is the orders that one query and one round trip bring to a gate.
	refillChunk = 2000
)

func (s *Service) storesUp() bool { return s.monitor.SQLUp() && s.monitor.Link.Period().Up }

// Adopt hands this node's writer the queued orders that their own node has not committed in time.
// If that node is only slow, both write, and the unique key keeps one row.
func (s *Service) Adopt(ctx context.Context) (more bool, err error) {
	if !s.storesUp() {
		return false, nil
	}
	entries, more, err := s.gates.Overdue(adoptAfter)
	var last *job
	for _, entry := range entries {
		j := &job{order: entry.Order, origin: queued, entry: &entry}
		if s.writer.submit(j) == j {
			metrics.Repairs.WithLabelValues("adopted").Inc()
			last = j
		}
	}
	return more && (last == nil || last.await(ctx, time.Second).err == nil), err
}

// Reconcile compares recently used gates with SQL. Telling a gate its SKU's row
// mends what is merely behind, and shows the gate whether it has missed an order.
func (s *Service) Reconcile(ctx context.Context) (bool, error) {
	if !s.storesUp() {
		return false, nil
	}
	// Redis is read first, so a gate can be ahead only if SQL has lost commits.
	versions, err := s.gates.Inspect()
	if err != nil {
		return false, err
	}
	skus, err := s.store.Chores.Skus(ctx, slices.Collect(maps.Keys(versions)))
	if err != nil {
		return false, err
	}
	for id, version := range versions {
		if sku := skus[id]; version > 0 && (sku == nil || version > sku.Version) {
			return false, s.monitor.Resync(ctx, "a gate is ahead of the database")
		}
	}
	return false, s.monitor.Link.Run(s.gates.Settle(gate.Facts{Skus: slices.Collect(maps.Values(skus)), Need: gate.Wanted})...)
}

// Refill fills gates from SQL, as this node is given their leases, until ctx ends.
func (s *Service) Refill(ctx context.Context) {
	for {
		select {
		case skuID := <-s.gates.Refills:
			metrics.Repairs.WithLabelValues("refilled_gate").Inc()
			if err := s.refill(ctx, skuID); err != nil && ctx.Err() == nil && s.storesUp() {
				slog.Warn("a gate was not refilled; its next order asks again", "sku", skuID, "error", err)
			}
		case <-ctx.Done():
			return
		}
	}
}

// refill needs no snapshot. The gate takes in new commits meanwhile, and opens by itself once its orders add up.
func (s *Service) refill(ctx context.Context, skuID string) error {
	aside, err := s.store.Chores.UnwritableOrders(ctx, skuID)
	if err != nil {
		return err
	}
	for orders := range slices.Chunk(slices.Collect(maps.Values(aside)), refillChunk) {
		if err := s.tellGate(ctx, skuID, orders); err != nil {
			return err
		}
	}
	for after := (sale.OrderPosition{}); s.storesUp(); {
		orders, err := s.store.Chores.SkuOrders(ctx, skuID, after, refillChunk)
		if err != nil {
			return err
		}
		if err := s.tellGate(ctx, skuID, orders); err != nil || len(orders) < refillChunk {
			return err
		}
		after = orders[len(orders)-1].Position()
	}
	return nil
}

func (s *Service) tellGate(ctx context.Context, skuID string, orders []*sale.Order) error {
	skus, err := s.store.Chores.Skus(ctx, []string{skuID})
	if err != nil {
		return err
	}
	return s.monitor.Link.Run(s.gates.Settle(gate.Facts{Skus: slices.Collect(maps.Values(skus)), Orders: orders, Need: gate.Refilling})...)
}
