package store

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sony/gobreaker/v2"

	"flashsale/internal/metrics"
)

const (
	// readConnections is the pool for requests, and connectionsForTable the most that one table's readers take of it.
	readConnections     = 10
	connectionsForTable = 4
	// queueTimeout is how long a read waits for its turn.
	queueTimeout = time.Second
)

var errSaturated = errors.New("too many reads are waiting")

// guards stand between requests and SQL, one for each table, so that a slow kind of query refuses only its own kind.
type guards struct{ byTable sync.Map }

type guard struct {
	turns   chan struct{}
	breaker *gobreaker.CircuitBreaker[struct{}]
}

// run makes a query in its turn, unless the table's queries have been failing. It then
// refuses at once, and lets a few through each second to find out when they succeed again.
func (g *guards) run(ctx context.Context, table string, query func() error) error {
	found, ok := g.byTable.Load(table)
	if !ok {
		found, _ = g.byTable.LoadOrStore(table, &guard{make(chan struct{}, connectionsForTable), gobreaker.NewCircuitBreaker[struct{}](gobreaker.Settings{
			Name: table, Timeout: time.Second, MaxRequests: connectionsForTable,
			ReadyToTrip: func(counts gobreaker.Counts) bool { return counts.ConsecutiveFailures >= 2 },
			IsExcluded:  func(err error) bool { return errors.Is(err, context.Canceled) },
		})})
	}
	guard := found.(*guard)
	select {
	case guard.turns <- struct{}{}:
		defer func() { <-guard.turns }()
	case <-time.After(queueTimeout):
		return classify(table, errSaturated)
	case <-ctx.Done():
		return classify(table, ctx.Err())
	}
	_, err := guard.breaker.Execute(func() (struct{}, error) {
		metrics.SQLReads.WithLabelValues(table).Inc()
		return struct{}{}, query()
	})
	if errors.Is(err, gobreaker.ErrOpenState) || errors.Is(err, gobreaker.ErrTooManyRequests) {
		return classify(table, err)
	}
	return err
}
