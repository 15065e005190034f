// Package views counts how often SKUs' pages are seen. Counts gather in Redis and are written behind
// to a table of their own, so they never lock a SKU's row or invalidate its cached copies.
package views

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"flashsale/internal/batch"
	"flashsale/internal/cache"
	"flashsale/internal/deployment"
	"flashsale/internal/link"
	"flashsale/internal/sale"
	"flashsale/internal/store"
)

const (
	// FlushInterval, the time to live at each of two cache levels, and ReplyLife add up to under ten seconds.
	FlushInterval = 2 * time.Second
	ttl           = 2500 * time.Millisecond
	// ReplyLife is how long a stored reply may show a count.
	ReplyLife = time.Second
	// remembered is how long a batch's id is kept in SQL, against Redis offering it again.
	remembered   = 24 * time.Hour
	flushTimeout = 10 * time.Second
)

var (
	//go:embed count.lua
	countSource string
	//go:embed seal.lua
	sealSource  string
	countScript = link.NewScript("count_views", countSource)
	sealScript  = link.NewScript("seal_views", sealSource)
)

// Counter is a node's share in counting views.
type Counter struct {
	*cache.Cache[sale.Views]
	store    *store.Store
	monitor  *deployment.Monitor
	counting *batch.Batcher[string, struct{}]
	tidiedAt time.Time
	// outstanding is the batch of unsent views that SQL may or may not have taken.
	outstanding sealed

	mu sync.Mutex
	// unsent is the views that came while Redis was down.
	unsent map[string]int64
}

// New makes a counter, which needs Flush to be called.
func New(s *store.Store, monitor *deployment.Monitor) *Counter {
	c := &Counter{store: s, monitor: monitor, unsent: map[string]int64{}}
	c.Cache = cache.New(cache.Kind[sale.Views]{
		Name: "views", TTL: ttl, MaxBytes: 16 << 20, Load: s.Views,
		Size:     func(v *sale.Views) int { return 32 + len(v.SkuID) },
		Identify: func(v *sale.Views) (string, int64) { return v.SkuID, v.Count + 1 },
	}, monitor.Link, monitor.SQLUp)
	c.counting = batch.New(1000, c.count)
	return c
}

// Record counts one view of a SKU that exists.
func (c *Counter) Record(ctx context.Context, skuID string) {
	_, _ = c.counting.Do(ctx, skuID) // It is counted even if the caller does not stay.
}

func (c *Counter) count(skuIDs []string) ([]struct{}, error) {
	counts := map[string]int64{}
	for _, id := range skuIDs {
		counts[id]++
	}
	l := c.monitor.Link
	args := map[int][]any{}
	for id, n := range counts {
		args[l.Partition(id)] = append(args[l.Partition(id)], id, n)
	}
	var calls []*link.Call
	for p, pairs := range args {
		calls = append(calls, countScript.Call([]string{l.Views(p)}, pairs...))
	}
	// After any other error Redis may have counted them, and a lost view is better than a doubled one.
	if errors.Is(l.Run(calls...), link.ErrDown) {
		c.keep(counts)
	}
	return make([]struct{}, len(skuIDs)), nil
}

func (c *Counter) keep(counts map[string]int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, n := range counts {
		c.unsent[id] += n
	}
}

// Flush moves the counts to SQL. One goroutine on each node calls it.
func (c *Counter) Flush(ctx context.Context) (bool, error) {
	if !c.monitor.SQLUp() {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	err := c.flushUnsent(ctx)
	if c.monitor.Link.Period().Up {
		err = errors.Join(err, c.flushRedis(ctx))
	}
	return false, err
}

func (c *Counter) flushUnsent(ctx context.Context) error {
	if c.outstanding.id == "" {
		c.mu.Lock()
		if len(c.unsent) > 0 {
			c.outstanding, c.unsent = sealed{rand.Text(), c.unsent}, map[string]int64{}
		}
		c.mu.Unlock()
	}
	if c.outstanding.id == "" {
		return nil
	}
	err := c.write(ctx, c.outstanding)
	if err == nil {
		c.outstanding = sealed{}
	}
	return err
}

func (c *Counter) flushRedis(ctx context.Context) error {
	l := c.monitor.Link
	seal := func(p int, taken, next string) *link.Call {
		return sealScript.Call([]string{l.Views(p), l.ViewBatch(p)}, taken, next)
	}
	calls := make([]*link.Call, l.Partitions)
	for p := range calls {
		calls[p] = seal(p, "", rand.Text())
	}
	if err := l.Run(calls...); err != nil {
		return err
	}
	for p, call := range calls {
		if b := parseBatch(call.Reply); b.id != "" {
			if err := c.write(ctx, b); err != nil {
				return err
			}
			if err := l.Run(seal(p, b.id, "")); err != nil {
				return err
			}
		}
	}
	return nil
}

// sealed is counts under an id, by which SQL knows if it has them already.
type sealed struct {
	id     string
	counts map[string]int64
}

func parseBatch(reply any) sealed {
	fields, _ := reply.([]any)
	b := sealed{counts: map[string]int64{}}
	for pair := range slices.Chunk(fields, 2) {
		name, _ := pair[0].(string)
		value, _ := pair[1].(string)
		if name == "" {
			b.id = value
		} else if n, err := strconv.ParseInt(value, 10, 64); err == nil && n > 0 && sale.ValidSkuID(name) {
			b.counts[name] = n
		}
	}
	return b
}

func (c *Counter) write(ctx context.Context, b sealed) error {
	now := c.monitor.Now()
	err := c.store.InTx(ctx, func(tx *store.Tx) error {
		tx.AddViews(b.id, b.counts, now)
		return nil
	})
	if errors.Is(err, store.ErrDuplicate) {
		return nil
	}
	if err == nil && time.Since(c.tidiedAt) > time.Minute {
		c.tidiedAt = time.Now()
		_ = c.store.ForgetViewBatches(ctx, now.Add(-remembered)) // The next minute tries again.
	}
	return err
}
