package webhook

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"time"

	"flashsale/internal/metrics"
	"flashsale/internal/store"
)

const (
	retryFor     = 72 * time.Hour
	firstDelay   = time.Second
	longestDelay = time.Hour
)

// outcomeKind is also a metric's label.
type outcomeKind string

const (
	untried   outcomeKind = ""
	delivered outcomeKind = "delivered"
	failed    outcomeKind = "failed"
	givenUp   outcomeKind = "given_up"
)

// outcome is what became of a leased event. Events with equal outcomes share a statement.
type outcome struct {
	kind  outcomeKind
	cause string
	delay time.Duration
}

func failure(cause error, earlierFailures int, waited time.Duration) outcome {
	if waited >= retryFor {
		return outcome{kind: givenUp, cause: cause.Error()}
	}
	return outcome{failed, cause.Error(), min(firstDelay<<min(earlierFailures, 20), longestDelay)}
}

func (s *Sender) record(ctx context.Context, lease *store.Lease, outcomes []outcome) {
	alike := map[outcome][]int64{}
	for i, o := range outcomes {
		alike[o] = append(alike[o], lease.Webhooks[i].Seq)
	}
	for o, seqs := range alike {
		var err error
		switch now := s.clock.Now(); o.kind {
		case untried:
			err = lease.Release(ctx, seqs, now)
		case delivered:
			err = lease.Delete(ctx, seqs)
		case failed:
			err = lease.Fail(ctx, seqs, o.cause, new(now.Add(o.delay+rand.N(o.delay/4))))
		case givenUp:
			slog.Error("giving up on webhooks; `flashsale webhooks --resend` sends them again", "events", len(seqs), "error", o.cause)
			err = lease.Fail(ctx, seqs, o.cause, nil)
		}
		if o.kind != untried {
			metrics.WebhookAttempts.WithLabelValues(string(o.kind)).Add(float64(len(seqs)))
		}
		if err != nil {
			slog.Warn("webhooks' outcomes were not recorded; they are sent again when their lease ends", "error", err)
			return
		}
	}
}

// Measure brings the gauges of the shop's undelivered events up to date.
func (s *Sender) Measure(ctx context.Context) (bool, error) {
	counts, err := s.store.Chores.CountWebhooks(ctx)
	if err != nil {
		return false, err
	}
	metrics.Backlog.WithLabelValues("webhooks").Set(float64(counts.Waiting))
	metrics.WebhooksGivenUp.Set(float64(counts.GivenUp))
	metrics.WebhookOldest.Set(metrics.Flag(counts.Waiting > 0) * s.clock.Now().Sub(counts.OldestAt).Seconds())
	return false, nil
}
