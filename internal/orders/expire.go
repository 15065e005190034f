package orders

import (
	"context"
	"slices"
	"time"

	"flashsale/internal/sale"
)

// stuckAfter is how long a pass waits for its holds before it turns to other SKUs'.
const stuckAfter = time.Second

// Expire ends the holds that have fallen due. They go through the writer a batch at
// a time, so that new orders pass between the batches, and a payment that races has one winner.
func (s *Service) Expire(ctx context.Context) (bool, error) {
	var stuck []string
	for s.monitor.SQLUp() && ctx.Err() == nil {
		holds, err := s.store.Chores.DueHolds(ctx, s.monitor.Now(), stuck, jobsAtOnce)
		if err != nil {
			return false, err
		}
		jobs := make([]*job, len(holds))
		for i, hold := range holds {
			jobs[i] = s.writer.submit(&job{origin: moving, order: &sale.Order{ID: hold.OrderID, SkuID: hold.SkuID}, move: sale.Expire})
		}
		deadline := time.Now().Add(stuckAfter)
		for _, j := range jobs {
			// A SKU whose row is locked would otherwise keep every other SKU's holds behind its own.
			if out := j.await(ctx, max(time.Until(deadline), time.Millisecond/10)); (out.err != nil || out.refusal == sale.NotFound) && !slices.Contains(stuck, j.order.SkuID) {
				stuck = append(stuck, j.order.SkuID)
			}
		}
		if len(holds) < jobsAtOnce {
			break
		}
	}
	return false, nil
}
