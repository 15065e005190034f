package auth

import (
	"hash/maphash"
	"sync"
	"time"
)

// burst is how much of its rate a buyer may use at once.
const burst = 5 * time.Second

// Throttle limits each buyer's mutations. It keeps one number for a buyer, the time up to which
// their rate is spent, and forgets it once that has passed: a limiter apiece would cost ten times the memory.
type Throttle struct {
	interval time.Duration
	seed     maphash.Seed
	origin   time.Time

	mu            sync.Mutex
	recent, older map[uint64]time.Duration
	turnedAt      time.Duration
}

// NewThrottle allows each buyer so many mutations a second.
func NewThrottle(perSecond float64) *Throttle {
	return &Throttle{
		interval: time.Duration(float64(time.Second) / perSecond),
		seed:     maphash.MakeSeed(), origin: time.Now(), recent: map[uint64]time.Duration{},
	}
}

// Allow spends one mutation of a caller's rate, if there is one left. Staff are exempt.
func (t *Throttle) Allow(caller *Caller) bool {
	return caller.IsStaff() || t.allow(caller.BuyerID, time.Since(t.origin))
}

func (t *Throttle) allow(buyerID string, now time.Duration) bool {
	key, window := maphash.String(t.seed, buyerID), max(burst, t.interval)
	t.mu.Lock()
	defer t.mu.Unlock()
	if now-t.turnedAt > window {
		t.recent, t.older, t.turnedAt = map[uint64]time.Duration{}, t.recent, now
	}
	spent := max(now, t.recent[key], t.older[key]) + t.interval
	if spent > now+window {
		return false
	}
	t.recent[key] = spent
	return true
}
