// Package batch merges calls that overlap in time. It has no timer: a lone call runs at
// once, and whatever arrives while one batch runs shares the next.
package batch

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
)

// Batcher runs one batch at a time. A call never joins a batch that has
// already begun, so its answer is never older than the call.
type Batcher[In, Out any] struct {
	size int
	run  func([]In) ([]Out, error)

	mu      sync.Mutex
	busy    bool
	waiting []*group[In, Out]
}

type group[In, Out any] struct {
	ins  []In
	outs []Out
	err  error
	done chan struct{}
}

// New makes a Batcher of up to size calls a batch. run gives one output for each input, and bounds its own time.
func New[In, Out any](size int, run func([]In) ([]Out, error)) *Batcher[In, Out] {
	return &Batcher[In, Out]{size: size, run: run}
}

// Do gives the output for one input.
func (b *Batcher[In, Out]) Do(ctx context.Context, in In) (out Out, err error) {
	b.mu.Lock()
	leads := !b.busy
	b.busy = true
	if n := len(b.waiting); n == 0 || len(b.waiting[n-1].ins) == b.size {
		b.waiting = append(b.waiting, &group[In, Out]{done: make(chan struct{})})
	}
	g := b.waiting[len(b.waiting)-1]
	place := len(g.ins)
	g.ins = append(g.ins, in)
	b.mu.Unlock()

	if leads {
		// Yielding lets the callers that are ready to run join in, and takes no time if there are none.
		runtime.Gosched()
		// Running in the caller's goroutine saves a lone call two hand-overs.
		if next := b.finish(b.next(nil)); next != nil {
			go b.drain(next)
		}
	} else {
		select {
		case <-g.done:
		case <-ctx.Done():
			return out, ctx.Err()
		}
	}
	if g.err != nil {
		return out, g.err
	}
	return g.outs[place], nil
}

func (b *Batcher[In, Out]) drain(g *group[In, Out]) {
	for g != nil {
		g = b.finish(g)
	}
}

// finish runs g and gives the group to run next, if any.
func (b *Batcher[In, Out]) finish(g *group[In, Out]) *group[In, Out] {
	defer close(g.done)
	b.runSafely(g)
	return b.next(g.err)
}

// next takes the first group that waits, after a batch that ended with err.
func (b *Batcher[In, Out]) next(err error) *group[In, Out] {
	b.mu.Lock()
	defer b.mu.Unlock()
	// Behind a store that hangs, each further group would wait for one more timeout.
	if err != nil && len(b.waiting) > 1 {
		for _, late := range b.waiting[1:] {
			late.err = err
			close(late.done)
		}
		b.waiting = b.waiting[:1]
	}
	if len(b.waiting) == 0 {
		b.busy, b.waiting = false, nil
		return nil
	}
	next := b.waiting[0]
	b.waiting[0], b.waiting = nil, b.waiting[1:]
	return next
}

// runSafely turns a panic into an error: a caller that recovered from it would leave the Batcher busy for good.
func (b *Batcher[In, Out]) runSafely(g *group[In, Out]) {
	defer func() {
		if cause := recover(); cause != nil {
			g.err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	g.outs, g.err = b.run(g.ins)
}
