// Package orders places orders and carries them to their end.
package orders

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"flashsale/internal/batch"
	"flashsale/internal/catalog"
	"flashsale/internal/deployment"
	"flashsale/internal/events"
	"flashsale/internal/gate"
	"flashsale/internal/metrics"
	"flashsale/internal/outbox"
	"flashsale/internal/sale"
	"flashsale/internal/store"
)

// patience is how long a mutation waits for its commit.
const patience = 5 * time.Second

// Config is what a shop can choose.
type Config struct {
	// Timeout is how long an accepted order may stay PENDING.
	Timeout time.Duration
	// Volatile says that the queue dies with the process, so that no order may be answered as PENDING.
	Volatile bool
	// Announce, if set, records events in the transaction that causes them.
	Announce func(tx *store.Tx, events []sale.OrderEvent, now sale.Instant) error
}

// Service is a node's order path.
type Service struct {
	config  Config
	store   *store.Store
	monitor *deployment.Monitor
	catalog *catalog.Catalog
	gates   *gate.Gates
	writer  *writer
	hub     *events.Hub

	settled  *batch.Keyed[*sale.Order]
	holdings *batch.Keyed[sale.Holdings]
	// withoutRedis bounds the orders that reach SQL while no gate thins them out.
	withoutRedis *rate.Limiter
}

// New makes the service, which needs Write, and the passes of recovery.go and expire.go, to be running.
func New(config Config, s *store.Store, monitor *deployment.Monitor, c *catalog.Catalog, gates *gate.Gates, hook *outbox.Hook) *Service {
	service := &Service{
		config: config, store: s, monitor: monitor, catalog: c, gates: gates, hub: events.NewHub(),
		writer:  newWriter(config, monitor, gates, hook),
		settled: lookUp(monitor, s.Orders), holdings: lookUp(monitor, s.Holdings),
		withoutRedis: rate.NewLimiter(10_000, 1000),
	}
	monitor.Bus.OnChange(func(change sale.Change) { service.hub.Apply(change, monitor.Link.Period().Epoch) })
	return service
}

// lookUp lets the requests that are waiting share one query.
func lookUp[V any](monitor *deployment.Monitor, find func(context.Context, []string) (map[string]V, error)) *batch.Keyed[V] {
	return batch.NewKeyed(500, func(ids []string) (map[string]V, error) {
		if !monitor.SQLUp() {
			return nil, sale.ErrUnavailable
		}
		return find(context.Background(), ids)
	})
}

// Write commits orders until ctx ends, and then those that are still waiting.
func (s *Service) Write(ctx context.Context) { s.writer.run(ctx) }

// Overloaded reports whether so many orders wait for the writer that new ones are refused.
func (s *Service) Overloaded() bool { return s.writer.full() }

// Result is a mutation's answer. A refusal has no order, except that a FAILED order comes with its failure.
type Result struct {
	Order   *sale.Order
	Problem *sale.UserError
}

// Errors is the problem as a list.
func (r Result) Errors() []*sale.UserError {
	if r.Problem == nil {
		return nil
	}
	return []*sale.UserError{r.Problem}
}

func refused(code sale.ErrorCode, field ...string) Result {
	return Result{Problem: sale.Refusal(code, field...)}
}

// counted gives a mutation's result, with a fault that will pass turned into UNAVAILABLE.
func counted(operation string, result Result, err error) (Result, error) {
	if errors.Is(err, sale.ErrUnavailable) {
		result, err = refused(sale.Unavailable), nil
	}
	var outcome string
	switch {
	case err != nil:
		outcome, err = "ERROR", fmt.Errorf("%s: %w", operation, err)
	case result.Problem != nil:
		outcome = string(result.Problem.Code)
	default:
		outcome = string(result.Order.Status)
	}
	metrics.Outcomes.WithLabelValues(operation, outcome).Inc()
	return result, err
}
