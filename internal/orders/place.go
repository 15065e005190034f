package orders

import (
	"context"
	"errors"
	"time"

	"flashsale/internal/auth"
	"flashsale/internal/gate"
	"flashsale/internal/metrics"
	"flashsale/internal/sale"
)

// Request is a buyer's wish for some units.
type Request struct {
	SkuID          string
	Quantity       int
	IdempotencyKey string
	// Wait asks for the answer after the commit.
	Wait bool
}

func (r Request) check() *sale.UserError {
	switch {
	case r.Quantity < 1 || r.Quantity > sale.MaxQuantity:
		return sale.Invalid("quantity", "An order is for 1 to %d units.", sale.MaxQuantity)
	case r.IdempotencyKey == "" || len(r.IdempotencyKey) > sale.MaxKeyBytes:
		return sale.Invalid("idempotencyKey", "A key has 1 to %d bytes.", sale.MaxKeyBytes)
	case !sale.ValidSkuID(r.SkuID):
		return sale.Refusal(sale.NotFound, "skuId")
	}
	return nil
}

// Place orders some units. The same buyer, SKU and key always give the same order.
func (s *Service) Place(ctx context.Context, caller *auth.Caller, request Request) (Result, error) {
	if problem := request.check(); problem != nil {
		return counted("place", Result{Problem: problem.Under("input")}, nil)
	}
	out := s.place(ctx, caller, request)
	result := Result{Order: out.order}
	switch {
	case out.err != nil:
	case out.order == nil && out.refusal == sale.NotFound:
		result = refused(sale.NotFound, "input", "skuId")
	case out.order == nil:
		result = refused(out.refusal)
	case out.order.Quantity != request.Quantity:
		result = refused(sale.IdempotencyConflict, "input", "idempotencyKey")
	case out.order.Failure != nil:
		result.Problem = sale.Refusal(*out.order.Failure)
	}
	return counted("place", result, out.err)
}

func (s *Service) place(ctx context.Context, caller *auth.Caller, request Request) outcome {
	if s.writer.full() {
		return outcome{err: sale.ErrUnavailable}
	}
	campaign, exists, err := s.catalog.Terms(ctx, request.SkuID)
	if err != nil || !exists {
		return outcome{refusal: sale.NotFound, err: err}
	}
	order := s.monitor.Link.NewOrder(caller.BuyerID, request.SkuID, request.IdempotencyKey, request.Quantity, s.monitor.Now())
	wait := request.Wait || s.config.Volatile
	if campaign != nil {
		if order.CampaignID = campaign.ID; !caller.MayEnter(campaign) {
			return s.retryOr(ctx, order, wait, sale.Forbidden)
		}
	}
	verdict := s.gates.Place(order, campaign)
	if campaign.HasRoom() && !verdict.Judged() {
		return s.retryOr(ctx, order, wait, sale.Unavailable) // Only Redis knows who is admitted, and nobody may skip the queue.
	}
	return s.follow(ctx, order, campaign, verdict, wait)
}

// retryOr gives the order if SQL or this node's writer has it, and otherwise the refusal.
func (s *Service) retryOr(ctx context.Context, order *sale.Order, wait bool, refusal sale.ErrorCode) outcome {
	// The writer is asked first, because it lets go of an order only once SQL has it.
	if pending := s.writer.pendingOrder(order.ID); pending != nil {
		return s.awaitQueued(ctx, pending, wait)
	}
	found, err := s.settled.Find(ctx, order.ID)
	return outcome{order: found[order.ID], refusal: refusal, err: err}
}

func (s *Service) follow(ctx context.Context, order *sale.Order, campaign *sale.Campaign, verdict gate.Verdict, wait bool) outcome {
	switch verdict.Outcome {
	case gate.Accepted:
		j := s.writer.submit(&job{order: order, origin: accepted})
		if !wait {
			if s.monitor.Bus.GatesInDoubt() {
				// The gate may have taken a retry for a new order, and a settled order is never PENDING again.
				if found, _ := s.settled.Find(ctx, order.ID); found[order.ID] != nil {
					return outcome{order: found[order.ID]}
				}
			}
			return outcome{order: j.order}
		}
		return s.awaitAccepted(ctx, j, patience)

	case gate.StillPending:
		order.Quantity, order.CreatedAt, order.UpdatedAt = verdict.Quantity, verdict.AcceptedAt, verdict.AcceptedAt
		return s.awaitQueued(ctx, order, wait)

	case gate.Settled:
		// If SQL lacks it the gate is wrong, and it is placed afresh: but not past a room, which may not have admitted its buyer.
		if out := s.retryOr(ctx, order, wait, sale.Unavailable); out.order != nil || out.err != nil || campaign.HasRoom() {
			return out
		}
		return s.placeDirectly(ctx, order, direct, "gate_ahead")

	case gate.OverCampaign:
		holdings, err := s.holdings.Find(ctx, order.BuyerID)
		if err != nil {
			return outcome{err: err}
		}
		if campaign.Refuses("", order.Quantity, holdings[order.BuyerID].InCampaign(campaign.ID)) != "" {
			return s.retryOr(ctx, order, wait, sale.LimitExceeded)
		}
		// The buyer's other order is still pending, or was lost. The writer sees which.
		return s.placeDirectly(ctx, order, direct, "campaign_limit")

	case gate.Refused:
		if !verdict.Unsure && !s.monitor.Bus.GatesInDoubt() {
			return outcome{refusal: verdict.Reason}
		}
		return s.retryOr(ctx, order, wait, verdict.Reason)

	case gate.Full:
		return outcome{err: sale.ErrUnavailable}
	case gate.NoGate:
		return s.placeDirectly(ctx, order, direct, "no_gate")
	case gate.NotAsked:
		turn, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		if s.withoutRedis.Wait(turn) != nil {
			return outcome{err: sale.ErrUnavailable}
		}
		return s.placeDirectly(ctx, order, direct, "redis_down")
	default:
		return s.placeDirectly(ctx, order, uncertain, "no_reply")
	}
}

// awaitQueued is for the retry of an accepted order. Its own node may have died, or may have committed
// it and already said so. This node's writer finds out, which is worth a second even without wait.
func (s *Service) awaitQueued(ctx context.Context, order *sale.Order, wait bool) outcome {
	limit := time.Second
	if wait {
		limit = patience
	}
	return s.awaitAccepted(ctx, s.writer.submit(&job{order: order, origin: queued}), limit)
}

// awaitAccepted answers PENDING if the commit takes too long.
func (s *Service) awaitAccepted(ctx context.Context, j *job, limit time.Duration) outcome {
	out := j.await(ctx, limit)
	if errors.Is(out.err, errStillWaiting) && !s.config.Volatile {
		return outcome{order: j.order}
	}
	return out
}

// placeDirectly never answers PENDING: no other node knows of the order, and a refusal may leave no trace to ask about.
func (s *Service) placeDirectly(ctx context.Context, order *sale.Order, from origin, reason string) outcome {
	metrics.Direct.WithLabelValues(reason).Inc()
	if !s.monitor.SQLUp() {
		return outcome{err: sale.ErrUnavailable}
	}
	defer s.monitor.Bus.OutlastPledge()
	return s.writer.submit(&job{order: order, origin: from}).await(ctx, patience)
}
