package orders

import (
	"slices"
	"sync"
	"time"

	"flashsale/internal/metrics"
	"flashsale/internal/sale"
)

// backlogCap is the most jobs that may wait on one node. Past it, new orders are UNAVAILABLE.
const backlogCap = 50_000

var backlogSize = metrics.Backlog.WithLabelValues("writer")

// backlog is the jobs that wait for the writer.
type backlog struct {
	// wake receives when there may be something to take.
	wake chan struct{}

	mu      sync.Mutex
	waiting []*job
	// pending is the accepted orders, from their submission to their commit.
	pending map[string]*job
	closed  bool
}

// submit gives the job to wait on: j, or the one that this node already has for the same accepted order.
func (b *backlog) submit(j *job) *job {
	j.submittedAt, j.done = time.Now(), make(chan struct{})
	b.mu.Lock()
	defer b.mu.Unlock()
	if j.origin != moving {
		if same := b.pending[j.order.ID]; same != nil {
			return same
		}
	}
	if b.closed || (!j.owed() && len(b.waiting) >= backlogCap) {
		j.outcome.err = errStillWaiting
		close(j.done)
		return j
	}
	if j.owed() {
		b.pending[j.order.ID] = j
	}
	b.waiting = append(b.waiting, j)
	backlogSize.Set(float64(len(b.waiting)))
	select {
	case b.wake <- struct{}{}:
	default:
	}
	return j
}

func (b *backlog) full() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.waiting) >= backlogCap
}

// pendingOrder gives an accepted order that this node has yet to commit; else nil.
func (b *backlog) pendingOrder(id string) *sale.Order {
	b.mu.Lock()
	defer b.mu.Unlock()
	if j := b.pending[id]; j != nil && j.origin != uncertain {
		return j.order
	}
	return nil
}

// take gives up to most jobs, oldest first.
func (b *backlog) take(most int) []*job {
	b.mu.Lock()
	defer b.mu.Unlock()
	n := min(most, len(b.waiting))
	jobs := b.waiting[:n:n]
	if b.waiting = b.waiting[n:]; len(b.waiting) == 0 {
		b.waiting = nil
	}
	backlogSize.Set(float64(len(b.waiting)))
	return jobs
}

// putBack returns jobs to the front.
func (b *backlog) putBack(jobs []*job) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting = slices.Concat(jobs, b.waiting)
	backlogSize.Set(float64(len(b.waiting)))
}

// putLast returns jobs to the back.
func (b *backlog) putLast(jobs []*job) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting = append(b.waiting, jobs...)
}

// forget is called before the jobs are answered, so that a later retry reads the order afresh.
func (b *backlog) forget(jobs []*job) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, j := range jobs {
		if j.owed() {
			delete(b.pending, j.order.ID)
		}
	}
}

// shut refuses further jobs.
func (b *backlog) shut() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
}
