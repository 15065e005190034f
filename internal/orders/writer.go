package orders

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"flashsale/internal/deployment"
	"flashsale/internal/gate"
	"flashsale/internal/metrics"
	"flashsale/internal/outbox"
	"flashsale/internal/sale"
	"flashsale/internal/store"
)

const (
	jobsAtOnce = 500
	txTimeout  = 5 * time.Second
	// drainTimeout bounds a shutdown while SQL is down. What is left stays in Redis for another node.
	drainTimeout = 10 * time.Second
	// parkedFor is the time between attempts on a SKU whose row someone else keeps locked.
	parkedFor = 50 * time.Millisecond
)

var writerBatches = metrics.BatchSize.WithLabelValues("writer")

// writer commits whatever is waiting in one transaction, so that a rush shares one lock and one flush to disk.
type writer struct {
	backlog
	config  Config
	monitor *deployment.Monitor
	gates   *gate.Gates
	hook    *outbox.Hook

	// Until skipLockedUntil the writer passes over locked rows, and parks their
	// jobs: one row that a person or another program holds must not stop every sale.
	skipLockedUntil time.Time
	parked          []*job
	unparkAt        time.Time
	// firstBlockedAt is each SKU's progress when it was first passed over.
	firstBlockedAt map[string]int64
}

func newWriter(config Config, monitor *deployment.Monitor, gates *gate.Gates, hook *outbox.Hook) *writer {
	return &writer{
		backlog: backlog{wake: make(chan struct{}, 1), pending: map[string]*job{}},
		config:  config, monitor: monitor, gates: gates, hook: hook,
	}
}

func (w *writer) run(ctx context.Context) {
	work, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	context.AfterFunc(ctx, func() { time.AfterFunc(drainTimeout, giveUp) })
	retries := &backoff.ExponentialBackOff{InitialInterval: 10 * time.Millisecond, MaxInterval: 500 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.3}
	stopping, failing := ctx.Done(), false
	for work.Err() == nil {
		if len(w.parked) > 0 && time.Now().After(w.unparkAt) {
			w.putLast(w.parked)
			w.parked = nil
		}
		if jobs := w.take(jobsAtOnce); len(jobs) > 0 {
			left, err := w.write(work, w.withoutStale(jobs))
			if err == nil {
				retries.Reset()
			} else {
				if !failing {
					slog.Warn("orders cannot be committed; trying again", "error", err)
				}
				w.putBack(left)
				time.Sleep(retries.NextBackOff())
			}
			failing = err != nil
			continue
		}
		var unpark <-chan time.Time
		if len(w.parked) > 0 {
			unpark = time.After(time.Until(w.unparkAt))
		} else if stopping == nil {
			return
		}
		select {
		case <-w.wake:
			runtime.Gosched() // The rest of the gate's batch is ready to run, and can share this transaction.
		case <-unpark:
		case <-stopping:
			w.shut()
			stopping = nil
		}
	}
	slog.Warn("stopping with orders uncommitted; another node, or the next start, takes them from redis")
}

// withoutStale drops the jobs that nobody waits for any more and that nothing is owed on.
func (w *writer) withoutStale(jobs []*job) []*job {
	now := time.Now()
	return slices.DeleteFunc(jobs, func(j *job) bool {
		stale := !j.owed() && now.Sub(j.submittedAt) > patience
		if stale {
			j.outcome = outcome{err: errStillWaiting}
			close(j.done)
		}
		return stale
	})
}

// write finishes or parks the jobs. After a fault that may pass, it gives those that are left.
func (w *writer) write(ctx context.Context, jobs []*job) (left []*job, err error) {
	if len(jobs) == 0 {
		return nil, nil
	}
	if err = w.commit(ctx, jobs); err == nil {
		return nil, nil
	}
	allLookedUp := !slices.ContainsFunc(jobs, func(j *job) bool { return !j.mayExist() })
	// A COMMIT that failed may have happened, so the next attempt looks before it writes.
	for _, j := range jobs {
		j.retried = true
	}
	switch {
	case errors.Is(err, store.ErrDuplicate) && !allLookedUp:
		return w.write(ctx, jobs)
	case errors.Is(err, store.ErrLocked):
		w.skipLockedUntil, w.firstBlockedAt = time.Now().Add(time.Second), map[string]int64{}
		return jobs, err
	case errors.Is(err, sale.ErrUnavailable):
		return jobs, err
	case len(jobs) > 1:
		// The database refuses something in here for good. Halving finds it, and lets the rest through.
		half := len(jobs) / 2
		if left, err := w.write(ctx, jobs[:half]); err != nil {
			return slices.Concat(left, jobs[half:]), err
		}
		return w.write(ctx, jobs[half:])
	}

	j := jobs[0]
	slog.Error("the database rejects an order", "order", j.order.ID, "sku", j.order.SkuID, "error", err)
	j.rejections, j.rejection = j.rejections+1, err
	if j.origin != moving && j.rejections <= 2 {
		return w.write(ctx, jobs)
	}
	w.forget(jobs)
	j.outcome = outcome{err: err}
	close(j.done)
	return nil, nil
}

func (w *writer) commit(ctx context.Context, jobs []*job) error {
	ctx, cancel := context.WithTimeout(ctx, txTimeout)
	defer cancel()
	var l *ledger
	answerable := make(chan []*job, 1)
	err := w.hook.Commit(ctx, func(tx *store.Tx) (notice *outbox.Notice, err error) {
		if l, err = openLedger(ctx, tx, jobs, time.Now().Before(w.skipLockedUntil)); err != nil {
			return nil, err
		}
		l.decide(w.monitor.Now(), w.config.Timeout)
		return l.write(tx, w.gates, w.config)
	}, func() {
		for _, j := range <-answerable {
			close(j.done)
		}
	})
	if err != nil {
		return err
	}

	w.forget(l.jobs)
	var afterRedis []*job
	for _, j := range l.jobs {
		// A gate already counts the order that it accepted. Of anything else it must
		// hear first, or the buyer's next request could be judged on the old state.
		if j.origin == accepted && j.outcome.order.Status == sale.Confirmed && !j.retried {
			close(j.done)
		} else {
			afterRedis = append(afterRedis, j)
		}
	}
	answerable <- afterRedis
	w.park(l)
	w.observe(l)
	return nil
}

func (w *writer) park(l *ledger) {
	if len(l.blocked) == 0 {
		return
	}
	if len(w.parked) == 0 {
		w.unparkAt = time.Now().Add(parkedFor)
	}
	w.parked = append(w.parked, l.blocked...)
	for _, j := range l.blocked {
		// A row that makes progress is only busy. Passing over it for good would lose every turn to the nodes that queue for it.
		id := j.order.SkuID
		if first := w.firstBlockedAt[id]; first == 0 || first == l.progress[id] {
			w.firstBlockedAt[id], w.skipLockedUntil = l.progress[id], time.Now().Add(time.Second)
		}
	}
}

func (w *writer) observe(l *ledger) {
	writerBatches.Observe(float64(len(l.jobs)))
	now := w.monitor.Now()
	counts := map[sale.OrderStatus]int{}
	for _, event := range l.events {
		if event.RejectedPayment != "" {
			continue
		}
		if counts[event.Order.Status]++; event.Order.Version == 1 {
			metrics.AcceptToCommit.Observe(now.Sub(event.Order.CreatedAt).Seconds())
		}
	}
	for status, n := range counts {
		metrics.Changes.WithLabelValues(string(status)).Add(float64(n))
	}
}
