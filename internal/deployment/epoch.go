package deployment

import (
	"cmp"
	"context"
	_ "embed"
	"log/slog"
	"strconv"

	"flashsale/internal/link"
	"flashsale/internal/metrics"
	"flashsale/internal/store"
)

var (
	//go:embed beat.lua
	beatSource string
	beatScript = link.NewScript("beat", beatSource)
)

// redisBeat is 0 if Redis has none. An empty Redis needs no new epoch: what is missing is rebuilt.
func (m *Monitor) redisBeat(run func(...*link.Call) error) (int64, error) {
	call := link.Command("get", m.Link.Beat())
	err := run(call)
	text, _ := call.Reply.(string)
	beat, _ := strconv.ParseInt(text, 10, 64)
	return beat, err
}

// beat goes to SQL first, so that Redis is ahead only if SQL has lost commits.
func (m *Monitor) beat(ctx context.Context, pulse store.Pulse) error {
	beat := max(pulse.Beat+1, pulse.Now.Time().UnixMilli())
	if err := m.store.RaiseBeat(ctx, pulse.Beat, beat); err != nil {
		return err
	}
	if m.Link.Run(beatScript.Call([]string{m.Link.Beat()}, beat)) == nil {
		m.highestBeat = beat
	}
	return nil
}

// compare reads SQL, after the caller has read Redis, and adopts or changes the epoch. An empty identity is not compared.
func (m *Monitor) compare(ctx context.Context, redisBeat int64, identity string) (store.Pulse, error) {
	for {
		pulse, err := m.pulse(ctx)
		if err != nil {
			return pulse, err
		}
		known := m.Link.Period().Epoch
		if pulse.Epoch > known {
			m.highestBeat = 0
		}
		var reason string
		switch {
		case identity != "" && identity != pulse.RedisIdentity:
			reason = "redis is new, has restarted or has failed over"
		case redisBeat > pulse.Beat || pulse.Epoch < known:
			reason = "the database has gone back in time"
		case redisBeat != 0 && redisBeat < m.highestBeat:
			reason = "redis has gone back in time"
		default:
			m.highestBeat = max(m.highestBeat, redisBeat)
			m.Link.SetEpoch(pulse.Epoch)
			return pulse, nil
		}
		pulse.RedisIdentity, pulse.Beat = cmp.Or(identity, pulse.RedisIdentity), redisBeat
		if err := m.advance(ctx, pulse, reason); err != nil {
			return pulse, err
		}
	}
}

// advance takes the new epoch from the clock, so that it is also above those that a restored database has forgotten.
func (m *Monitor) advance(ctx context.Context, pulse store.Pulse, reason string) error {
	from := pulse.Epoch
	pulse.Epoch = max(from+1, m.Link.Period().Epoch+1, pulse.Now.Time().UnixMilli())
	slog.Info("changing the epoch; gates and caches will be rebuilt from SQL", "reason", reason)
	metrics.Repairs.WithLabelValues("epoch").Inc()
	return m.store.SetEpoch(ctx, from, pulse)
}

// Resync changes the epoch, so that every node rebuilds its gates and caches from SQL.
func (m *Monitor) Resync(ctx context.Context, reason string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	pulse, err := m.pulse(ctx)
	if err == nil {
		err = m.advance(ctx, pulse, reason)
	}
	if err == nil {
		_, err = m.compare(ctx, 0, "")
	}
	return err
}
