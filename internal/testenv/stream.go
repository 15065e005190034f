package testenv

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"testing"
	"time"
)

var (
	// ErrTimeout means that what was waited for did not come in time.
	ErrTimeout = errors.New("timed out")
	// ErrComplete means that the server ended a stream in good order.
	ErrComplete = errors.New("stream is complete")
	// ErrClosed means that the test itself closed a stream or a socket.
	ErrClosed = errors.New("closed by the test")

	errEmpty = errors.New("no event yet")
)

// Stream is a subscription on either transport.
type Stream interface {
	// Next returns the next event, or ErrTimeout. After the last event it
	// returns how the stream ended: ErrComplete, ErrClosed, Errors, or what
	// broke the connection.
	Next(timeout time.Duration) (Response, error)
	// End skips the remaining events and returns how the stream ended, or
	// ErrTimeout. Errors in the last event count as its end, because that is
	// the only way in which SSE can report one.
	End(timeout time.Duration) error
	// Close unsubscribes.
	Close()
}

// Transport is a way to subscribe.
type Transport string

// The transports that the product serves.
const (
	WebSocket Transport = "websocket"
	SSE       Transport = "sse"
)

// Transports lists them, for a test that has to hold on both.
var Transports = []Transport{WebSocket, SSE}

// Subscribe starts a subscription on a connection of its own. Neither protocol
// acknowledges one, so only its first event proves that it is in place.
func (c *Client) Subscribe(transport Transport, query string, vars Vars) Stream {
	c.t.Helper()
	stream, err := c.TrySubscribe(c.t.Context(), transport, query, vars)
	return must(c.t, stream, err)
}

// TrySubscribe is Subscribe with an error. The stream ends with ctx.
func (c *Client) TrySubscribe(ctx context.Context, transport Transport, query string, vars Vars) (Stream, error) {
	if transport == SSE {
		return c.subscribeSSE(ctx, query, vars)
	}
	socket, err := c.TryDial(ctx)
	if err != nil {
		return nil, err
	}
	stream := socket.subscribe(query, vars)
	stream.stop = socket.Close
	return stream, nil
}

// Await returns the first event that meets want, or just the next one if want
// is nil. It fails the test on an error, at the stream's end or after Patience.
func Await[T any](t testing.TB, stream Stream, want func(T) bool) T {
	t.Helper()
	deadline := time.Now().Add(Patience)
	var last T
	for {
		event, err := stream.Next(time.Until(deadline))
		if err != nil {
			t.Fatalf("await an event: %v; the last was %+v", err, last)
		}
		last, err = Field[T](event)
		if err != nil || want == nil || want(last) {
			return must(t, last, err)
		}
	}
}

// AwaitStatus returns the first order on the stream that has this status.
func AwaitStatus(t testing.TB, stream Stream, status string) Order {
	t.Helper()
	return Await(t, stream, func(order Order) bool { return order.Status == status })
}

// eventQueue is a Stream without a bound, so that an operation which a test
// ignores cannot block the others on its socket.
type eventQueue struct {
	stop func()
	wake chan struct{}

	mu         sync.Mutex
	events     []Response
	lastErrors Errors
	end        error
}

func newEventQueue(stop func()) *eventQueue {
	return &eventQueue{stop: stop, wake: make(chan struct{}, 1)}
}

func (q *eventQueue) Next(timeout time.Duration) (Response, error) {
	expired := time.After(timeout)
	for {
		if event, err := q.pop(); !errors.Is(err, errEmpty) {
			return event, err
		}
		select {
		case <-q.wake:
		case <-expired:
			return Response{}, ErrTimeout
		}
	}
}

func (q *eventQueue) End(timeout time.Duration) error {
	deadline := time.Now().Add(timeout)
	var err error
	for err == nil {
		_, err = q.Next(time.Until(deadline))
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if errors.Is(err, ErrComplete) && len(q.lastErrors) > 0 {
		return q.lastErrors
	}
	return err
}

func (q *eventQueue) Close() {
	q.finish(ErrClosed)
	q.stop()
}

// pop returns errEmpty if it has neither an event nor an end.
func (q *eventQueue) pop() (Response, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.events) == 0 {
		return Response{}, cmp.Or(q.end, errEmpty)
	}
	event := q.events[0]
	q.events = q.events[1:]
	return event, nil
}

func (q *eventQueue) push(event Response) {
	q.update(func() { q.events, q.lastErrors = append(q.events, event), event.Errors })
}

func (q *eventQueue) finish(end error) {
	q.update(func() { q.end = end })
}

// update ignores whatever comes after the end.
func (q *eventQueue) update(change func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.end != nil {
		return
	}
	change()
	select {
	case q.wake <- struct{}{}:
	default:
	}
}
