package webhook

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"flashsale/internal/batch"
	"flashsale/internal/metrics"
	"flashsale/internal/sale"
	"flashsale/internal/store"
)

const (
	requestsAtOnce = 128
	// leasesAtOnce lets a node go on while a slow request keeps an earlier lease open.
	leasesAtOnce = 4
	leaseSize    = 500
	pollInterval = 200 * time.Millisecond

	// startWithin is how long a lease's requests may wait for their turn. With their timeout, and
	// time to record the outcomes, it fits in leaseLasts, so a live node's events are not sent twice.
	startWithin = 5 * time.Second
	leaseLasts  = 30 * time.Second
	// stopWithin is how long a shutdown waits for the requests under way.
	stopWithin = 2 * time.Second

	// After failingAfter failures in a row a node sends one event in each probeInterval, until one is delivered.
	failingAfter  = 20
	probeInterval = time.Second
)

// Sender delivers the queued events. Every node runs one, and leases keep them apart.
type Sender struct {
	endpoint *Endpoint
	store    *store.Store
	clock    sale.Clock

	// requests and leases hold a token for each that is under way.
	requests, leases chan struct{}
	failuresInARow   atomic.Int64
	probedAt         time.Time
}

// NewSender makes a sender, which needs Run.
func NewSender(endpoint *Endpoint, s *store.Store, clock sale.Clock) *Sender {
	return &Sender{endpoint: endpoint, store: s, clock: clock, requests: make(chan struct{}, requestsAtOnce), leases: make(chan struct{}, leasesAtOnce)}
}

// Run sends until ctx ends, and then gives back what it has leased and not delivered.
func (s *Sender) Run(ctx context.Context) {
	work, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	var sending sync.WaitGroup
	batch.Every(ctx, pollInterval, "send webhooks", func(ctx context.Context) (bool, error) {
		if !acquire(ctx, s.leases) {
			return false, nil
		}
		probing := s.failing()
		lease, err := s.lease(work, probing)
		if err != nil || lease == nil {
			<-s.leases
			return false, err
		}
		sending.Go(func() {
			defer func() { <-s.leases }()
			s.record(context.WithoutCancel(ctx), lease, s.send(ctx, work, lease.Webhooks, probing))
		})
		return lease.Full && !probing, nil
	})
	defer time.AfterFunc(stopWithin, abort).Stop()
	sending.Wait()
}

func acquire(ctx context.Context, tokens chan<- struct{}) bool {
	select {
	case tokens <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (s *Sender) failing() bool { return s.failuresInARow.Load() >= failingAfter }

// lease gives nil between probes. A probe takes the latest event, because the oldest may be ones that the receiver will never accept.
func (s *Sender) lease(ctx context.Context, probing bool) (*store.Lease, error) {
	size := leaseSize
	if probing {
		if time.Since(s.probedAt) < probeInterval {
			return nil, nil
		}
		size, s.probedAt = 1, time.Now()
	}
	now := s.clock.Now()
	return s.store.LeaseWebhooks(ctx, now, now.Add(leaseLasts), size, probing)
}

// send starts requests until ctx ends, and lets them run until work does. It gives each one's outcome.
func (s *Sender) send(ctx, work context.Context, hooks []store.Webhook, probing bool) []outcome {
	ctx, cancel := context.WithTimeout(ctx, startWithin)
	defer cancel()
	outcomes := make([]outcome, len(hooks))
	var posting sync.WaitGroup
	for i, hook := range hooks {
		if !acquire(ctx, s.requests) {
			break
		}
		if ctx.Err() != nil || (s.failing() && !probing) {
			<-s.requests
			break
		}
		posting.Go(func() {
			defer func() { <-s.requests }()
			outcomes[i] = s.attempt(work, hook)
		})
	}
	posting.Wait()
	return outcomes
}

func (s *Sender) attempt(ctx context.Context, hook store.Webhook) outcome {
	err := s.endpoint.post(ctx, hook, s.clock.Now().Time())
	waited := s.clock.Now().Sub(hook.QueuedAt)
	if err == nil {
		metrics.WebhookLag.Observe(waited.Seconds())
		if s.failuresInARow.Swap(0) >= failingAfter {
			slog.Info("the webhook receiver is back")
		}
		return outcome{kind: delivered}
	}
	if ctx.Err() != nil {
		return outcome{kind: untried}
	}
	slog.Debug("a webhook was not delivered", "event", hook.EventID, "error", err)
	if s.failuresInARow.Add(1) == failingAfter {
		slog.Warn("the webhook receiver is failing; trying one event a second until it answers", "error", err)
	}
	return failure(err, hook.Attempts, waited)
}
