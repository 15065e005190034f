package memo

import (
	"github.com/VictoriaMetrics/fastcache"

	"flashsale/internal/metrics"
)

// Ring keeps the newest entries, outside the heap: a crowd's worth would be most of what the collector has to mark.
type Ring struct {
	entries *fastcache.Cache
	lookups
}

// Key is a SHA-256 sum.
type Key = [32]byte

// NewRing makes an empty ring. fastcache rounds its size up to a multiple of 32 MiB.
func NewRing(kind string, maxBytes int) *Ring {
	r := &Ring{fastcache.New(maxBytes), newLookups(kind)}
	metrics.CacheBytes(kind, func() uint64 {
		var stats fastcache.Stats
		r.entries.UpdateStats(&stats)
		return stats.BytesSize
	})
	return r
}

// Get reports whether there is a value and take accepts it. The value is copied into room, if it fits.
func (r *Ring) Get(key Key, room []byte, take func(value []byte) bool) bool {
	value, found := r.entries.HasGet(room[:0], key[:])
	return r.count(found && take(value))
}

// Set stores a value of well under 64 KiB. fastcache would pass over a larger one, and keep what the key had.
func (r *Ring) Set(key Key, value []byte) { r.entries.Set(key[:], value) }
