// Package cache reads versioned documents through the process's memory, then one Redis MGET, then one SQL query.
package cache

import (
	"context"
	cryptorand "crypto/rand"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"flashsale/internal/batch"
	"flashsale/internal/link"
	"flashsale/internal/metrics"
	"flashsale/internal/sale"
)

const (
	// callersAtOnce bounds the requests whose misses share a round trip.
	callersAtOnce = 256
	// patience is how long a reader waits for SQL when there is a last known value to give instead.
	patience = 750 * time.Millisecond
)

// Kind describes one kind of document.
type Kind[V any] struct {
	// Name is in Redis keys and in metrics.
	Name string
	TTL  time.Duration
	// MaxBytes bounds the process cache, by the estimates of Size.
	MaxBytes uint64
	Size     func(*V) int
	// Identify gives a document's id, which is a SKU's, and its version, which is above 0.
	Identify func(*V) (id string, version int64)
	// Floor, if set, is the lowest version of a document that is not known to be outdated.
	Floor func(id string) int64
	// Load reads from SQL.
	Load func(ctx context.Context, ids []string) (map[string]*V, error)
}

// Want asks for a document of at least some version.
type Want struct {
	ID      string
	Version int64
}

// Cache holds one kind of document. Each level is read by one batch at a time, and a batch first looks
// at what the one before it brought. So a crowd that misses on one key costs one read.
type Cache[V any] struct {
	kind  Kind[V]
	link  *link.Link
	sqlUp func() bool
	local local[V]

	fromRedis, fromSQL *batch.Batcher[[]Want, map[string]*V]
	process, redis     counters
	fallbacks          atomic.Int64
	refreshing         refreshing
	// holder is this node's mark on a lease.
	holder string
}

type counters struct{ hits, misses, errors prometheus.Counter }

func newCounters(level, kind string) counters {
	return counters{
		metrics.CacheLookups.WithLabelValues(level, kind, "hit"),
		metrics.CacheLookups.WithLabelValues(level, kind, "miss"),
		metrics.CacheLookups.WithLabelValues(level, kind, "error"),
	}
}

// New makes an empty cache. While sqlUp is false it does not try SQL.
func New[V any](kind Kind[V], l *link.Link, sqlUp func() bool) *Cache[V] {
	c := &Cache[V]{
		kind: kind, link: l, sqlUp: sqlUp, local: newLocal(kind), holder: leasePrefix + cryptorand.Text(),
		process: newCounters("process", kind.Name), redis: newCounters("redis", kind.Name),
	}
	c.fromRedis, c.fromSQL = c.level("redis", c.readRedis), c.level("sql", c.readSQL)
	return c
}

// Peek gives a document if the process has it; else nil. It never waits.
func (c *Cache[V]) Peek(want Want) *V {
	doc := c.peek(want, c.link.Period(), uptime())
	if doc != nil {
		c.process.hits.Inc()
	}
	return doc
}

func (c *Cache[V]) peek(want Want, period *link.Period, now time.Duration) *V {
	doc, aging := c.local.fresh(want, period, now)
	if aging {
		c.refreshSoon(want.ID)
	}
	return doc
}

// Get gives the documents in order, with nil for those that do not exist. If SQL fails
// or is slow it falls back on the last known values, and fails only if it lacks one.
func (c *Cache[V]) Get(ctx context.Context, wants []Want) ([]*V, error) {
	docs := make([]*V, len(wants))
	period, now := c.link.Period(), uptime()
	missing := c.take(wants, docs, func(want Want) *V { return c.peek(want, period, now) })
	c.process.hits.Add(float64(len(wants) - len(missing)))
	if len(missing) == 0 {
		return docs, nil
	}
	c.process.misses.Add(float64(len(missing)))

	if missing = c.takeFromRedis(ctx, wants, docs, missing); len(missing) == 0 {
		return docs, nil
	}
	lastKnown := slices.Clone(docs)
	if len(c.take(wants, lastKnown, func(want Want) *V { return c.local.lastKnown(want.ID) })) > 0 {
		return docs, c.takeFromSQL(ctx, wants, docs, missing)
	}
	loaded := make(chan error, 1)
	go func() { loaded <- c.takeFromSQL(ctx, wants, docs, missing) }()
	select {
	case err := <-loaded:
		if err == nil {
			return docs, nil
		}
	case <-time.After(patience):
	}
	c.fallbacks.Add(1)
	metrics.CacheLookups.WithLabelValues("process", c.kind.Name, "stale").Add(float64(len(missing)))
	return lastKnown, nil
}

// Fallbacks counts the times that Get has given last known values. What was built while it rose must not be kept.
func (c *Cache[V]) Fallbacks() int64 { return c.fallbacks.Load() }

func (c *Cache[V]) takeFromRedis(ctx context.Context, wants []Want, docs []*V, missing []Want) []Want {
	// With SQL down, a copy that may be behind is still the last known value.
	if c.link.InDoubt() && c.sqlUp() {
		return missing
	}
	found, _ := c.fromRedis.Do(ctx, missing) // An error is a miss.
	return c.take(wants, docs, func(want Want) *V { return c.kind.atLeast(found[want.ID], want.Version) })
}

func (c *Cache[V]) takeFromSQL(ctx context.Context, wants []Want, docs []*V, missing []Want) error {
	if !c.sqlUp() {
		return sale.ErrUnavailable
	}
	found, err := c.fromSQL.Do(ctx, missing)
	c.take(wants, docs, func(want Want) *V { return found[want.ID] })
	return err
}

// take fills the gaps in docs from a source, and gives the wants that are left.
func (c *Cache[V]) take(wants []Want, docs []*V, source func(Want) *V) (missing []Want) {
	for i, want := range wants {
		if docs[i] == nil {
			if docs[i] = source(want); docs[i] == nil {
				missing = append(missing, want)
			}
		}
	}
	return missing
}

// level batches the reads of one store. read is given the period from before it began, which its values must not outlive.
func (c *Cache[V]) level(name string, read func(ids []string, versions map[string]int64, period *link.Period, into map[string]*V) error) *batch.Batcher[[]Want, map[string]*V] {
	timer := metrics.CacheLoad.WithLabelValues(name, c.kind.Name)
	return batch.New(callersAtOnce, func(calls [][]Want) ([]map[string]*V, error) {
		period, began := c.link.Period(), uptime()
		versions := map[string]int64{}
		for _, wants := range calls {
			for _, want := range wants {
				versions[want.ID] = max(versions[want.ID], want.Version)
			}
		}
		found := make(map[string]*V, len(versions))
		var ids []string
		for id, version := range versions {
			if doc, aging := c.local.fresh(Want{id, version}, period, began); doc != nil && !aging {
				found[id] = doc
			} else {
				ids = append(ids, id)
			}
		}
		var err error
		if len(ids) > 0 {
			err = read(ids, versions, period, found)
			timer.Observe((uptime() - began).Seconds())
		}
		return slices.Repeat([]map[string]*V{found}, len(calls)), err
	})
}

func (c *Cache[V]) readSQL(ids []string, versions map[string]int64, period *link.Period, into map[string]*V) error {
	if ids = c.awaitOthers(ids, versions, period, into); len(ids) == 0 {
		return nil
	}
	began := uptime()
	docs, err := c.kind.Load(context.Background(), ids)
	if err != nil {
		metrics.CacheLookups.WithLabelValues("sql", c.kind.Name, "error").Add(float64(len(ids)))
		return err
	}
	var current []*V
	for _, id := range ids {
		doc := docs[id]
		if into[id] = doc; doc != nil && c.local.fill(doc, period, began) {
			current = append(current, doc)
		}
	}
	if period == c.link.Period() {
		_ = c.link.Run(c.put(current, period)...) // The link notes a failure, and the read has its answer.
	}
	return nil
}

// Replace puts a newly committed version in the place of the process's copy, if it has one.
// The caller raises the document's floor first, which stops the fills that are under way.
func (c *Cache[V]) Replace(doc *V) { c.local.replace(doc) }

// Share is the calls that put newly committed versions in Redis.
func (c *Cache[V]) Share(docs []*V) []*link.Call { return c.put(docs, c.link.Period()) }

func (k Kind[V]) atLeast(doc *V, version int64) *V {
	if doc == nil || k.version(doc) < version {
		return nil
	}
	return doc
}

func (k Kind[V]) version(doc *V) int64 {
	_, version := k.Identify(doc)
	return version
}

// lifetime is between 80% and 100% of the TTL, so that what was loaded together does not expire together.
func (k Kind[V]) lifetime() time.Duration {
	return k.TTL - rand.N(k.TTL/5)
}
