package graph

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"

	"flashsale/internal/metrics"
	"flashsale/internal/sale"
)

const (
	// What one WebSocket may have under way.
	subscriptionsOnSocket = 100
	requestsOnSocket      = 1000
	// requestsOnSockets is for all of a node's sockets together.
	requestsOnSockets = 10_000
	// A subscription keeps its document and its arguments, so it takes another of the node's places for each placeBytes of them.
	placeBytes = 128 << 10

	// An operation above heavyWork takes tens of milliseconds and megabytes, so such operations share heavyAtOnce.
	heavyWork     = 5000
	heavyAtOnce   = 4 * maxCost
	heavyPatience = 2 * time.Second
)

// work is like cost, but allows for a lookup searching the catalog or asking SQL, however short its page is.
func (s size) work() int { return min(s.cost+100*s.lookups+s.input/256, maxCost) }

// gates bound what is under way.
type gates struct {
	subscriptions, socketRequests *quota
	heavy, replies                *semaphore.Weighted
}

func newGates(maxSubscriptions int) gates {
	return gates{
		&quota{most: int64(maxSubscriptions), holders: metrics.Subscriptions}, &quota{most: requestsOnSockets},
		semaphore.NewWeighted(heavyAtOnce), semaphore.NewWeighted(largeRepliesBytes),
	}
}

type quota struct {
	most    int64
	used    atomic.Int64
	holders prometheus.Gauge
}

// take holds some places until ctx ends, if so many are left.
func (q *quota) take(ctx context.Context, places int) bool {
	if q.used.Add(int64(places)) > q.most {
		q.used.Add(-int64(places))
		return false
	}
	q.count(1)
	context.AfterFunc(ctx, func() {
		q.used.Add(-int64(places))
		q.count(-1)
	})
	return true
}

func (q *quota) count(change float64) {
	if q.holders != nil {
		q.holders.Add(change)
	}
}

type socket struct{ subscriptions, requests quota }

type socketKey struct{}

// OnSocket marks a WebSocket's context.
func OnSocket(ctx context.Context) context.Context {
	return context.WithValue(ctx, socketKey{}, &socket{quota{most: subscriptionsOnSocket}, quota{most: requestsOnSocket}})
}

func socketOf(ctx context.Context) *socket {
	s, _ := ctx.Value(socketKey{}).(*socket)
	return s
}

// admit counts an operation against its socket and its node. The transports end ctx with the operation.
func (g gates) admit(ctx context.Context, op *operation, subscription bool) error {
	switch s := socketOf(ctx); {
	case s != nil && subscription && !s.subscriptions.take(ctx, 1):
		return overLimit("A connection has at most %d subscriptions.", subscriptionsOnSocket)
	case s != nil && !subscription && !s.requests.take(ctx, 1):
		return overLimit("A connection has at most %d requests under way.", requestsOnSocket)
	case s != nil && !subscription && !g.socketRequests.take(ctx, 1):
		return sale.ErrUnavailable
	case subscription && !g.subscriptions.take(ctx, 1+(op.document.bytes+op.size.input)/placeBytes):
		return &sale.UserError{Code: sale.Unavailable, Message: "This node has as many subscriptions as it takes. Poll, or try again."}
	}
	return nil
}

// inTurn makes a heavy operation wait for others.
func (g gates) inTurn(work int, respond graphql.ResponseHandler) graphql.ResponseHandler {
	answered := false
	return func(ctx context.Context) *graphql.Response {
		if answered {
			return nil
		}
		answered = true
		waiting, cancel := context.WithTimeout(ctx, heavyPatience)
		defer cancel()
		if g.heavy.Acquire(waiting, int64(work)) != nil {
			return refusal(ctx, sale.ErrUnavailable)
		}
		defer g.heavy.Release(int64(work))
		return respond(ctx)
	}
}
