package auth

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/VictoriaMetrics/fastcache"

	"flashsale/internal/metrics"
)

// verifiedBytes holds some 400,000 tokens.
const verifiedBytes = 32 << 20

var (
	verifiedHits   = metrics.CacheLookups.WithLabelValues("process", "token", "hit")
	verifiedMisses = metrics.CacheLookups.WithLabelValues("process", "token", "miss")
)

// verified saves checking a signature again. It is keyed by hash, so that it holds no token, and
// lives outside the heap, where a whole crowd's entries would be most of what the collector has to mark.
type verified struct{ callers *fastcache.Cache }

func newVerified() verified {
	v := verified{fastcache.New(verifiedBytes)}
	metrics.CacheBytes("token", func() uint64 {
		var stats fastcache.Stats
		v.callers.UpdateStats(&stats)
		return stats.BytesSize
	})
	return v
}

// A value is the time until which it is trusted, the expiry, the rights and the buyer's length; then the buyer and the scope.
const valueHead = 8 + 8 + 1 + 1

func (v verified) get(key [sha256.Size]byte, now time.Time) *Caller {
	value := v.callers.Get(nil, key[:])
	if len(value) < valueHead || now.UnixNano() >= int64(binary.LittleEndian.Uint64(value)) {
		verifiedMisses.Inc()
		return nil
	}
	verifiedHits.Inc()
	text, buyerBytes := string(value[valueHead:]), int(value[17])
	return &Caller{
		BuyerID: text[:buyerBytes], scope: text[buyerBytes:], rights: Rights(value[16]),
		ExpiresAt: time.Unix(int64(binary.LittleEndian.Uint64(value[8:])), 0),
	}
}

func (v verified) set(key [sha256.Size]byte, c *Caller, until time.Time) {
	value := make([]byte, 0, valueHead+len(c.BuyerID)+len(c.scope))
	value = binary.LittleEndian.AppendUint64(value, uint64(until.UnixNano()))
	value = binary.LittleEndian.AppendUint64(value, uint64(c.ExpiresAt.Unix())) // The parser keeps whole seconds.
	value = append(value, byte(c.rights), byte(len(c.BuyerID)))
	v.callers.Set(key[:], append(append(value, c.BuyerID...), c.scope...))
}
