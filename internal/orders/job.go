package orders

import (
	"context"
	"fmt"
	"sync"
	"time"

	"flashsale/internal/gate"
	"flashsale/internal/sale"
)

var errStillWaiting = fmt.Errorf("%w: the commit is taking too long", sale.ErrUnavailable)

// origin says how a job came to the writer.
type origin uint8

const (
	// accepted is an order that a gate has just accepted.
	accepted origin = iota
	// queued is an order that a gate accepted earlier, perhaps on another node.
	queued
	// uncertain is an order that a gate may have accepted. It is written even
	// if refused, so that a queue entry which turns up later cannot confirm it.
	uncertain
	// direct is an order that no gate has seen. A refusal writes nothing.
	direct
	// moving is a change to a settled order.
	moving
)

// job is one order to settle or change.
type job struct {
	origin origin
	// order is pending; or, for a move, gives only the ids of the order and its SKU.
	order *sale.Order
	move  sale.Move
	// payment is the reference, if the move is a payment.
	payment string
	// entry is set for an order that was found in a queue.
	entry *gate.Entry

	// The writer alone uses these.
	submittedAt time.Time
	// retried is set once the job has been in a transaction that failed, or seemed to.
	retried bool
	// rejections counts the times that the database has refused this job alone, and rejection is the last reason.
	rejections int
	rejection  error

	outcome outcome
	done    chan struct{}
}

// outcome is what became of a job. A refused order has a refusal and no order.
type outcome struct {
	order   *sale.Order
	refusal sale.ErrorCode
	err     error
}

// owed reports whether the job must be carried through even if nobody is waiting for it.
func (j *job) owed() bool { return j.origin <= uncertain }

// mayExist reports whether the order has to be looked up first. One that a gate
// has just accepted is new unless that gate is wrong, which the unique key catches.
func (j *job) mayExist() bool { return j.origin != accepted || j.retried }

var timers = sync.Pool{New: func() any { return time.NewTimer(time.Hour) }}

func (j *job) await(ctx context.Context, limit time.Duration) outcome {
	timer := timers.Get().(*time.Timer)
	timer.Reset(limit)
	defer timers.Put(timer)
	defer timer.Stop()
	select {
	case <-j.done:
		return j.outcome
	case <-timer.C:
	case <-ctx.Done():
	}
	return outcome{err: errStillWaiting}
}
