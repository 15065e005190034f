// Package batch merges calls that overlap in time. It has no timer: a lone call runs at
// once, and whatever arrives while one batch runs shares the next.
package batch

import (
	"context"
	"fmt"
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
	if !b.busy {
		b.busy = true
		b.mu.Unlock()
		// Running in the caller's goroutine saves a lone call two hand-overs.
		alone := group[In, Out]{ins: []In{in}}
		if next := b.finish(&alone); next != nil {
			go b.drain(next)
		}
		if alone.err != nil {
			return out, alone.err
		}
		return alone.outs[0], nil
	}
	if n := len(b.waiting); n == 0 || len(b.waiting[n-1].ins) == b.size {
		b.waiting = append(b.waiting, &group[In, Out]{done: make(chan struct{})})
	}
	g := b.waiting[len(b.waiting)-1]
	place := len(g.ins)
	g.ins = append(g.ins, in)
	b.mu.Unlock()

	select {
	case <-g.done:
		if g.err != nil {
			return out, g.err
		}
		return g.outs[place], nil
	case <-ctx.Done():
		return out, ctx.Err()
	}
}

func (b *Batcher[In, Out]) drain(g *group[In, Out]) {
	for g != nil {
		next := b.finish(g)
		close(g.done)
		g = next
	}
}

// finish runs g and gives the group to run next, if any.
func (b *Batcher[In, Out]) finish(g *group[In, Out]) *group[In, Out] {
	b.runSafely(g)
	b.mu.Lock()
	defer b.mu.Unlock()
	// Behind a store that hangs, each further group would wait for one more timeout.
	if g.err != nil && len(b.waiting) > 1 {
		for _, late := range b.waiting[1:] {
			late.err = g.err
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
