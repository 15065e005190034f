// Package cache reads versioned documents through the process's memory, then one Redis MGET, then one SQL query.
package cache

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"flashsale/internal/batch"
	"flashsale/internal/link"
	"flashsale/internal/metrics"
	"flashsale/internal/sale"
)

// callersAtOnce bounds the requests whose misses share a round trip.
const callersAtOnce = 256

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
		kind: kind, link: l, sqlUp: sqlUp, local: newLocal(kind),
		process: newCounters("process", kind.Name), redis: newCounters("redis", kind.Name),
	}
	c.fromRedis, c.fromSQL = c.level("redis", c.readRedis), c.level("sql", c.readSQL)
	return c
}

// Peek gives a document if the process has it; else nil. It never waits.
func (c *Cache[V]) Peek(want Want) *V {
	doc := c.local.fresh(want, c.link.Period(), time.Now())
	if doc != nil {
		c.process.hits.Inc()
	}
	return doc
}

// Get gives the documents in order, with nil for those that do not exist.
// If SQL fails it falls back on the last known values, and fails only if it lacks one.
func (c *Cache[V]) Get(ctx context.Context, wants []Want) ([]*V, error) {
	docs := make([]*V, len(wants))
	period, now := c.link.Period(), time.Now()
	missing := c.take(wants, docs, func(want Want) *V { return c.local.fresh(want, period, now) })
	c.process.hits.Add(float64(len(wants) - len(missing)))
	if len(missing) == 0 {
		return docs, nil
	}
	c.process.misses.Add(float64(len(missing)))

	// With SQL down, a copy that may be behind is still the last known value.
	if !c.link.InDoubt() || !c.sqlUp() {
		found, _ := c.fromRedis.Do(ctx, missing) // An error is a miss.
		missing = c.take(wants, docs, func(want Want) *V { return c.kind.atLeast(found[want.ID], want.Version) })
		if len(missing) == 0 {
			return docs, nil
		}
	}

	err := sale.ErrUnavailable
	if c.sqlUp() {
		var found map[string]*V
		if found, err = c.fromSQL.Do(ctx, missing); err == nil {
			c.take(wants, docs, func(want Want) *V { return found[want.ID] })
			return docs, nil
		}
	}
	if len(c.take(wants, docs, func(want Want) *V { return c.local.lastKnown(want.ID) })) > 0 {
		return nil, err
	}
	return docs, nil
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
func (c *Cache[V]) level(name string, read func(ids []string, period *link.Period, into map[string]*V) error) *batch.Batcher[[]Want, map[string]*V] {
	timer := metrics.CacheLoad.WithLabelValues(name, c.kind.Name)
	return batch.New(callersAtOnce, func(calls [][]Want) ([]map[string]*V, error) {
		period, began := c.link.Period(), time.Now()
		versions := map[string]int64{}
		for _, wants := range calls {
			for _, want := range wants {
				versions[want.ID] = max(versions[want.ID], want.Version)
			}
		}
		found := make(map[string]*V, len(versions))
		var ids []string
		for id, version := range versions {
			if found[id] = c.local.fresh(Want{id, version}, period, began); found[id] == nil {
				ids = append(ids, id)
			}
		}
		var err error
		if len(ids) > 0 {
			err = read(ids, period, found)
			timer.Observe(time.Since(began).Seconds())
		}
		return slices.Repeat([]map[string]*V{found}, len(calls)), err
	})
}

func (c *Cache[V]) readSQL(ids []string, period *link.Period, into map[string]*V) error {
	began := time.Now()
	docs, err := c.kind.Load(context.Background(), ids)
	if err != nil {
		metrics.CacheLookups.WithLabelValues("sql", c.kind.Name, "error").Add(float64(len(ids)))
		return err
	}
	var current []*V
	for id, doc := range docs {
		if into[id] = doc; c.local.fill(doc, period, began) {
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
	return k.TTL - rand.N(k.TTL/5) //nolint:gosec // Jitter is no secret.
}
