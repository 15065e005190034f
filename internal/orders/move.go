package orders

import (
	"context"

	"flashsale/internal/sale"
)

// Cancel gives a confirmed order's units back. An order that allowed refuses is answered as if it did not exist.
func (s *Service) Cancel(ctx context.Context, id string, allowed func(*sale.Order) bool) (Result, error) {
	result, err := s.move(ctx, id, allowed, &job{move: sale.Cancel})
	return counted("cancel", result, err)
}

// Pay records a payment, or that it was rejected.
func (s *Service) Pay(ctx context.Context, id, reference string) (Result, error) {
	if reference == "" || len(reference) > sale.MaxReferenceBytes {
		return counted("pay", Result{Problem: sale.Invalid("paymentReference", "A reference has 1 to %d bytes.", sale.MaxReferenceBytes)}, nil)
	}
	result, err := s.move(ctx, id, nil, &job{move: sale.Pay(reference), payment: reference})
	return counted("pay", result, err)
}

// Refund records that a paid order's money went back.
func (s *Service) Refund(ctx context.Context, id string, restock bool) (Result, error) {
	result, err := s.move(ctx, id, nil, &job{move: sale.Refund(restock)})
	return counted("refund", result, err)
}

func (s *Service) move(ctx context.Context, id string, allowed func(*sale.Order) bool, j *job) (Result, error) {
	order, err := s.Find(ctx, id)
	if err != nil {
		return Result{}, err
	}
	if order == nil || (allowed != nil && !allowed(order)) {
		return refused(sale.NotFound, "id"), nil
	}
	if order.Status == sale.Pending {
		if out := s.writer.submit(&job{order: order, origin: queued}).await(ctx, patience); out.err != nil {
			return Result{}, out.err
		}
	}
	j.origin, j.order = moving, order
	out := s.writer.submit(j).await(ctx, patience)
	if out.refusal != "" {
		return refused(out.refusal), nil
	}
	return Result{Order: out.order}, out.err
}
