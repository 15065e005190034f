// Package cache reads versioned documents through the process's memory, then one Redis MGET, then one SQL query.
package cache

import (
	"context"
	cryptorand "crypto/rand"
	"maps"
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
	// patience is how long a reader waits for SQL when there is a last known value to give instead.
	patience = 750 * time.Millisecond
	// longestWait is how long it waits when there is none.
	longestWait = 2 * time.Second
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
	// Slot, if set, gives the place that the caller keeps for a document's copy, or nil. The slots hold up to SlotBytes, beside MaxBytes.
	Slot      func(id string) *Slot[V]
	SlotBytes int64
	// Pack, if set, gives an equal document that is cheaper to keep.
	Pack func(*V) *V
	// Load reads from SQL.
	Load func(ctx context.Context, ids []string) (map[string]*V, error)
}

// Want asks for a document of at least some version.
type Want struct {
	ID      string
	Version int64
}

// WantAny asks for documents at whatever version is current.
func WantAny(ids []string) []Want {
	wants := make([]Want, len(ids))
	for i, id := range ids {
		wants[i].ID = id
	}
	return wants
}

// Cache holds one kind of document. Each level is read by one batch at a time, and a batch first looks
// at what the one before it brought. So a crowd that misses on one key costs one read.
type Cache[V any] struct {
	kind  Kind[V]
	link  *link.Link
	sqlUp func() bool
	local local[V]

	fromRedis, fromSQL  *batch.Batcher[[]Want, map[string]*V]
	process, redis, sql counters
	fallbacks           atomic.Int64
	refreshing          refreshing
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
		process: newCounters("process", kind.Name), redis: newCounters("redis", kind.Name), sql: newCounters("sql", kind.Name),
	}
	c.fromRedis, c.fromSQL = c.level("redis", c.readRedis), c.level("sql", c.readSQLUnderLease)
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

// PeekSlots gives the documents in the slots if every one is there and far from expiring; else nil.
func (c *Cache[V]) PeekSlots(slots []*Slot[V]) []*V {
	docs, period, now := make([]*V, len(slots)), c.link.Period(), uptime()
	for i, slot := range slots {
		e := slot.entry.Load()
		if !e.fresh(period, now) || now > e.aging {
			return nil
		}
		docs[i] = e.doc
	}
	c.process.hits.Add(float64(len(slots)))
	return docs
}

// Get gives the documents in order, with nil for those that do not exist. If SQL fails
// or is slow it falls back on the last known values, and fails only if it lacks one.
func (c *Cache[V]) Get(ctx context.Context, wants []Want) ([]*V, error) {
	docs := make([]*V, len(wants))
	period, now := c.link.Period(), uptime()
	var missing []Want
	for i, want := range wants {
		if docs[i] = c.peek(want, period, now); docs[i] == nil {
			missing = append(missing, want)
		}
	}
	c.process.hits.Add(float64(len(wants) - len(missing)))
	if len(missing) == 0 {
		return docs, nil
	}
	c.process.misses.Add(float64(len(missing)))

	found, missing := c.askRedis(ctx, missing)
	loaded, err := c.askSQLOrRecall(ctx, missing)
	for i, want := range wants {
		if doc, asked := loaded[want.ID]; asked && docs[i] == nil {
			docs[i] = doc
		} else if docs[i] == nil {
			docs[i] = found[want.ID]
		}
	}
	return docs, err
}

// Fallbacks counts the times that Get has given last known values. What was built while it rose must not be kept.
func (c *Cache[V]) Fallbacks() int64 { return c.fallbacks.Load() }

// askRedis gives what Redis could vouch for, and the wants that are left.
func (c *Cache[V]) askRedis(ctx context.Context, wants []Want) (found map[string]*V, missing []Want) {
	// With SQL down, a copy that may be behind is still the last known value.
	if c.link.InDoubt() && c.sqlUp() {
		return nil, wants
	}
	found, _ = c.fromRedis.Do(ctx, wants) // An error is a miss.
	return found, slices.DeleteFunc(slices.Clone(wants), func(want Want) bool { return c.kind.answers(found, want) })
}

func (c *Cache[V]) askSQL(ctx context.Context, wants []Want) (map[string]*V, error) {
	if !c.sqlUp() {
		return nil, sale.ErrUnavailable
	}
	return c.fromSQL.Do(ctx, wants)
}

// askSQLOrRecall stops waiting for a slow query, which goes on and fills the caches for the next reader.
func (c *Cache[V]) askSQLOrRecall(ctx context.Context, wants []Want) (map[string]*V, error) {
	if len(wants) == 0 {
		return nil, nil
	}
	lastKnown, wait := c.local.lastKnown(wants), patience
	if lastKnown == nil {
		wait = longestWait
	}
	var found map[string]*V
	done := make(chan error, 1)
	go func() {
		var err error
		found, err = c.askSQL(ctx, wants)
		done <- err
	}()
	err := sale.ErrUnavailable
	select {
	case err = <-done:
		if err == nil {
			return found, nil
		}
	case <-time.After(wait):
	}
	if lastKnown == nil {
		return nil, err
	}
	c.fallbacks.Add(1)
	metrics.CacheLookups.WithLabelValues("process", c.kind.Name, "stale").Add(float64(len(wants)))
	return lastKnown, nil
}

// Replace puts a newly committed version in the place of the process's copy.
// The caller raises the document's floor first, which stops the fills that are under way.
func (c *Cache[V]) Replace(doc *V) { c.local.replace(doc, c.link.Period()) }

// Share is the calls that put newly committed versions in Redis.
func (c *Cache[V]) Share(docs []*V) []*link.Call {
	values := make(map[string]value, len(docs))
	for _, doc := range docs {
		c.kind.addValue(values, doc)
	}
	return c.put(slices.Collect(maps.Keys(values)), values, c.link.Period())
}

// answers reports whether a store has given the version that is wanted, or has said that there is no such document.
func (k Kind[V]) answers(found map[string]*V, want Want) bool {
	doc, known := found[want.ID]
	return known && (doc == nil || k.version(doc) >= want.Version)
}

func (k Kind[V]) pack(doc *V) *V {
	if k.Pack == nil {
		return doc
	}
	return k.Pack(doc)
}

func (k Kind[V]) floor(id string) int64 {
	if k.Floor == nil {
		return 0
	}
	return k.Floor(id)
}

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
