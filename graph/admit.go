package graph

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"flashsale/internal/metrics"
	"flashsale/internal/sale"
)

const (
	// What one WebSocket may have under way.
	subscriptionsOnSocket = 100
	requestsOnSocket      = 1000

	// An operation above heavyCost takes tens of milliseconds and megabytes, so only a few run at once.
	heavyCost     = 5000
	heavyAtOnce   = 4
	heavyPatience = 2 * time.Second
)

// gates bound what is under way.
type gates struct {
	subscriptions *quota
	heavy         chan struct{}
}

func newGates(maxSubscriptions int) gates {
	return gates{&quota{most: int64(maxSubscriptions), gauge: metrics.Subscriptions}, make(chan struct{}, heavyAtOnce)}
}

type quota struct {
	most  int64
	used  atomic.Int64
	gauge prometheus.Gauge
}

// take holds one unit until ctx ends, if there is one left.
func (q *quota) take(ctx context.Context) bool {
	if q.add(1) > q.most {
		q.add(-1)
		return false
	}
	context.AfterFunc(ctx, func() { q.add(-1) })
	return true
}

func (q *quota) add(n int64) int64 {
	if q.gauge != nil {
		q.gauge.Add(float64(n))
	}
	return q.used.Add(n)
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
func (g gates) admit(ctx context.Context, subscription bool) error {
	switch s := socketOf(ctx); {
	case s != nil && subscription && !s.subscriptions.take(ctx):
		return overLimit("A connection has at most %d subscriptions.", subscriptionsOnSocket)
	case s != nil && !subscription && !s.requests.take(ctx):
		return overLimit("A connection has at most %d requests under way.", requestsOnSocket)
	case subscription && !g.subscriptions.take(ctx):
		return &sale.UserError{Code: sale.Unavailable, Message: "This node has as many subscriptions as it takes. Poll, or try again."}
	}
	return nil
}

// inTurn makes a heavy operation wait for others.
func (g gates) inTurn(respond graphql.ResponseHandler) graphql.ResponseHandler {
	answered := false
	return func(ctx context.Context) *graphql.Response {
		if answered {
			return nil
		}
		answered = true
		select {
		case g.heavy <- struct{}{}:
			defer func() { <-g.heavy }()
			return respond(ctx)
		case <-time.After(heavyPatience):
		case <-ctx.Done():
		}
		return &graphql.Response{Errors: gqlerror.List{Present(ctx, sale.ErrUnavailable)}}
	}
}
