package httpserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"flashsale/graph"
	"flashsale/internal/auth"
	"flashsale/internal/sale"
)

const (
	maxBodyBytes = 4 << 20
	// maxStreamedBytes is for a WebSocket message or an event stream's request, which stays in memory while the stream is open.
	maxStreamedBytes = 64 << 10
	// Bodies above smallBodyBytes share largeBodiesBytes, so that a flood of them cannot use up the memory that orders need.
	smallBodyBytes   = 32 << 10
	largeBodiesBytes = 32 << 20
	// A body above hugeBodyBytes takes milliseconds to decode, so such requests take turns on half the cores.
	hugeBodyBytes = 256 << 10
	hugePatience  = 2 * time.Second
	// maxRequests is how many may be under way before new ones are shed.
	maxRequests = 10_000
)

var (
	errTooLarge       = tooLarge("A request has at most %d bytes.", maxBodyBytes)
	errStreamTooLarge = tooLarge("A request for an event stream has at most %d bytes.", maxStreamedBytes)
	errOverloaded     = &requestError{http.StatusServiceUnavailable, sale.Unavailable, sale.Refusal(sale.Unavailable).Message}
)

func tooLarge(format string, limit int) *requestError {
	return &requestError{http.StatusRequestEntityTooLarge, graph.CodeOverLimit, fmt.Sprintf(format, limit)}
}

// load is what is under way. Past its bounds new work is refused at once, and what was accepted goes on.
type load struct {
	requests, sockets      *atomic.Int64
	largeBodies, hugeTurns *semaphore.Weighted
}

func newLoad() load {
	return load{new(atomic.Int64), new(atomic.Int64), semaphore.NewWeighted(largeBodiesBytes), semaphore.NewWeighted(int64(max(runtime.GOMAXPROCS(0)/2, 1)))}
}

func (l load) begin() bool {
	if l.requests.Add(1) > maxRequests {
		l.end()
		return false
	}
	return true
}

func (l load) end() { l.requests.Add(-1) }

func isStaff(identity auth.Identity) bool { return identity.Caller != nil && identity.Caller.IsStaff() }

// read is readInput within the bounds. Unless it refuses, the caller calls done when it no longer needs the input.
func (l load) read(w http.ResponseWriter, r *http.Request, identity auth.Identity, into *bytes.Buffer) (done func(), _ *requestError) {
	done = func() {}
	if r.ContentLength > maxBodyBytes {
		return nil, errTooLarge
	}
	// Reading a body that will not fit only to drop it halfway would cost as much as serving it.
	if r.ContentLength > hugeBodyBytes && !isStaff(identity) {
		if !l.largeBodies.TryAcquire(r.ContentLength - smallBodyBytes) {
			return nil, errOverloaded
		}
		l.largeBodies.Release(r.ContentLength - smallBodyBytes)
	}
	// A body of unknown length is nearly always small, so it is charged only once it proves large.
	if (r.ContentLength < 0 || r.ContentLength > smallBodyBytes) && !isStaff(identity) {
		body := &chargedBody{ReadCloser: r.Body, budget: l.largeBodies, free: smallBodyBytes}
		r.Body, done = body, func() { l.largeBodies.Release(body.charged) }
	}
	if problem := readInput(w, r, into); problem != nil {
		done()
		return nil, problem
	}
	if into.Len() > hugeBodyBytes && !isStaff(identity) {
		return l.inTurn(r.Context(), done)
	}
	return done, nil
}

// inTurn waits for a turn, which ends with the given done.
func (l load) inTurn(ctx context.Context, done func()) (func(), *requestError) {
	ctx, cancel := context.WithTimeout(ctx, hugePatience)
	defer cancel()
	if l.hugeTurns.Acquire(ctx, 1) != nil {
		done()
		return nil, errOverloaded
	}
	return func() {
		l.hugeTurns.Release(1)
		done()
	}, nil
}

var errBudgetSpent = errors.New("too many large bodies are being read")

// chargedBody takes what it reads out of a budget as it arrives, so a client cannot hold any of it by merely announcing a length.
type chargedBody struct {
	io.ReadCloser
	budget        *semaphore.Weighted
	free, charged int64
}

func (b *chargedBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	due := max(int64(n)-b.free, 0)
	b.free -= int64(n) - due
	if !b.budget.TryAcquire(due) {
		return n, errBudgetSpent
	}
	b.charged += due
	return n, err
}
