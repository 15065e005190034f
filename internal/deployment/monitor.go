// Package deployment keeps a node in step with the stores: it follows the SQL server's clock, brings
// the Redis link back up, and changes the epoch when either store has gone back in time.
package deployment

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"flashsale/internal/batch"
	"flashsale/internal/events"
	"flashsale/internal/link"
	"flashsale/internal/metrics"
	"flashsale/internal/store"
)

const (
	sqlInterval   = 500 * time.Millisecond
	redisInterval = 250 * time.Millisecond
	pulseTimeout  = 2 * time.Second
)

// Monitor watches both stores. It is the node's sale.Clock.
type Monitor struct {
	Clock
	Link *link.Link
	Bus  *events.Bus

	store     *store.Store
	sqlUp     atomic.Bool
	committed atomic.Bool
	// identity is that of the Redis which the link was last brought up on.
	identity string

	mu sync.Mutex // Held for a whole comparison of the two stores.
	// highestBeat is the highest that this node has seen in Redis in this epoch.
	highestBeat int64
}

// Join reads the deployment from a migrated database, and creates it with this many partitions if there is none.
// The link is down until Connect or Run brings it up.
func Join(ctx context.Context, s *store.Store, client redis.UniversalClient, partitions int) (*Monitor, error) {
	if err := s.Found(ctx, partitions); err != nil {
		return nil, err
	}
	m := &Monitor{store: s}
	m.origin = time.Now()
	pulse, err := m.pulse(ctx)
	if err != nil {
		return nil, err
	}
	m.identity = pulse.RedisIdentity
	// On one server, partitions would only split each batch into many small scripts.
	if _, clustered := client.(*redis.ClusterClient); !clustered {
		pulse.Partitions = 1
	}
	m.Link = link.New(client, link.NewKeys(pulse.Deployment), pulse.Epoch)
	m.Bus = events.NewBus(m.Link, m)
	return m, nil
}

// Connect brings the link up at start-up. A shop that has reached its Redis before starts without it,
// so that nodes can come back in an outage; on a first start, or with a refused login, the setting must be wrong.
func (m *Monitor) Connect(ctx context.Context) error {
	err := m.restore(ctx)
	if err == nil || m.identity == "" || redis.IsAuthError(err) || redis.IsPermissionError(err) {
		return err
	}
	slog.Warn("starting without redis; orders and reads go against SQL until it answers", "error", err)
	return nil
}

// Run watches until ctx ends. Each store has its own loop, so that one which hangs does not hide the other's state.
func (m *Monitor) Run(ctx context.Context) {
	var loops sync.WaitGroup
	loops.Go(func() { batch.Every(ctx, redisInterval, "reach redis", m.watchRedis) })
	batch.Every(ctx, sqlInterval, "reach sql", m.watchSQL)
	loops.Wait()
	m.Bus.Leave()
	if m.SQLUp() {
		// A last beat covers the last commits, should the database be restored while no node runs.
		_, _ = m.watchSQL(context.WithoutCancel(ctx))
	}
}

// SQLUp reports whether the database answered when last asked.
func (m *Monitor) SQLUp() bool { return m.sqlUp.Load() }

// Committed notes that a transaction has changed the database.
func (m *Monitor) Committed() { m.committed.Store(true) }

func (m *Monitor) pulse(ctx context.Context) (store.Pulse, error) {
	ctx, cancel := context.WithTimeout(ctx, pulseTimeout)
	defer cancel()
	sent := time.Now()
	pulse, err := m.store.Pulse(ctx)
	if err == nil && m.Link != nil && pulse.ID != m.Link.ID {
		err = errors.New("the database now belongs to another deployment: restart this node")
	}
	if err == nil {
		m.observe(pulse.Now, sent, time.Now())
	}
	if !errors.Is(ctx.Err(), context.Canceled) {
		m.sqlUp.Store(err == nil)
		metrics.StoreUp.WithLabelValues("sql").Set(metrics.Flag(err == nil))
	}
	return pulse, err
}

func (m *Monitor) watchSQL(ctx context.Context) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	beat, _ := m.redisBeat(m.Link.Run) // Without Redis there is nothing to compare, which a beat of 0 says.
	pulse, err := m.compare(ctx, beat, "")
	if err == nil && m.committed.Swap(false) {
		if err = m.beat(ctx, pulse); err != nil {
			m.Committed() // The beat is still owed.
		}
	}
	return false, err
}

func (m *Monitor) watchRedis(ctx context.Context) (bool, error) {
	period := m.Link.Period()
	if !period.Up {
		m.Link.Doubt()
		err := m.restore(ctx)
		if err == nil {
			slog.Info("redis is up")
		}
		return false, err
	}
	identity, err := m.Link.Identity()
	if err == nil && identity != m.identity {
		err = errors.New("it has restarted or failed over")
	}
	if err == nil {
		err = m.Bus.Check()
	}
	if err != nil {
		m.Link.Fail(period, err)
	}
	return false, nil
}

// restore brings the link up, once it is sure that whatever Redis has kept will not pass for current when it is not.
func (m *Monitor) restore(ctx context.Context) error {
	if err := m.Link.Writable(); err != nil {
		return err
	}
	identity, err := m.Link.Identity()
	if err != nil {
		return err
	}
	if m.SQLUp() || identity != m.identity {
		if err := m.vouchFor(ctx, identity); err != nil {
			return fmt.Errorf("checking redis against SQL: %w", err)
		}
	}
	if err := m.Bus.Listen(); err != nil {
		return err
	}
	m.identity = identity
	m.Link.Restore()
	return nil
}

func (m *Monitor) vouchFor(ctx context.Context, identity string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	beat, err := m.redisBeat(m.Link.Try)
	if err == nil {
		_, err = m.compare(ctx, beat, identity)
	}
	return err
}
