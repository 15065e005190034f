// Package memo is the caches in the process, each with a bound in bytes and its own metrics.
package memo

import (
	"github.com/maypok86/otter/v2"
	"github.com/prometheus/client_golang/prometheus"

	"flashsale/internal/metrics"
)

// entryOverhead is about what otter spends on an entry.
const entryOverhead = 112

// Cache keeps the entries that are used most.
type Cache[K comparable, V any] struct {
	// Entries is the cache itself, past the metrics.
	Entries *otter.Cache[K, V]
	lookups
}

type lookups struct{ hits, misses prometheus.Counter }

func newLookups(kind string) lookups {
	return lookups{metrics.CacheLookups.WithLabelValues("process", kind, "hit"), metrics.CacheLookups.WithLabelValues("process", kind, "miss")}
}

func (l lookups) count(hit bool) bool {
	if hit {
		l.hits.Inc()
	} else {
		l.misses.Inc()
	}
	return hit
}

// New makes an empty cache. size estimates the bytes that an entry keeps alive.
func New[K comparable, V any](kind string, maxBytes uint64, size func(K, V) int) *Cache[K, V] {
	entries := otter.Must(&otter.Options[K, V]{
		MaximumWeight: maxBytes,
		Weigher:       func(key K, value V) uint32 { return uint32(entryOverhead + size(key, value)) },
	})
	metrics.CacheBytes(kind, entries.WeightedSize)
	return &Cache[K, V]{entries, newLookups(kind)}
}

// Get gives a value if there is one and, unless valid is nil, valid accepts it.
func (c *Cache[K, V]) Get(key K, valid func(V) bool) (V, bool) {
	value, ok := c.Entries.GetIfPresent(key)
	return value, c.count(ok && (valid == nil || valid(value)))
}

// Set stores a value.
func (c *Cache[K, V]) Set(key K, value V) { c.Entries.Set(key, value) }

// CountHits is for values that were found by a short cut.
func (c *Cache[K, V]) CountHits(n int) { c.hits.Add(float64(n)) }
