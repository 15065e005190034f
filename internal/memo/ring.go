package memo

import (
	"encoding/binary"
	"math/rand/v2"

	"github.com/VictoriaMetrics/fastcache"

	"flashsale/internal/metrics"
)

// largestWhole is under what fastcache takes as one entry.
const largestWhole = 60 << 10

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
	if found && len(value) == 0 {
		if value = r.entries.GetBig(room[:0], append(key[:], 0)); len(value) > 0 {
			value = value[:len(value)-8]
		}
	}
	return r.count(len(value) > 0 && take(value))
}

// Set stores a value that is not empty. It may append to it.
func (r *Ring) Set(key Key, value []byte) {
	if len(value) > largestWhole {
		// fastcache finds a large value's parts by a weak hash, which the salt keeps anyone from matching.
		r.entries.SetBig(append(key[:], 0), binary.LittleEndian.AppendUint64(value, rand.Uint64()))
		value = nil
	}
	r.entries.Set(key[:], value)
}
