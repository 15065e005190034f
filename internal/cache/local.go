package cache

import (
	"time"

	"github.com/maypok86/otter/v2"

	"flashsale/internal/link"
	"flashsale/internal/memo"
)

// deafLifetime is a copy's life while the node hears no news.
const deafLifetime = time.Second

// local is the process's copies. One that is no longer fresh stays until
// its room is needed, as the last known value for when SQL is down.
type local[V any] struct {
	kind    Kind[V]
	entries *otter.Cache[string, entry[V]]
}

type entry[V any] struct {
	doc    *V
	period *link.Period
	// Past aging the copy is still served, and its reader has it loaded again in the background.
	aging, expires time.Duration
}

// uptime is a monotonic clock, in a third of the room that a time.Time takes.
func uptime() time.Duration { return time.Since(started) }

var started = time.Now()

func newLocal[V any](kind Kind[V]) local[V] {
	return local[V]{kind, memo.New(kind.Name, kind.MaxBytes, func(_ string, e entry[V]) int { return kind.Size(e.doc) }).Entries}
}

func (l local[V]) fresh(want Want, period *link.Period, now time.Duration) (doc *V, aging bool) {
	e, _ := l.entries.GetIfPresent(want.ID)
	if e.period != period || now > e.expires {
		return nil, false
	}
	if want.Version == 0 {
		return e.doc, now > e.aging
	}
	return l.kind.atLeast(e.doc, want.Version), now > e.aging
}

func (l local[V]) lastKnown(id string) *V {
	e, _ := l.entries.GetIfPresent(id)
	return e.doc
}

// fill stores a document whose read began at the given time and in the given period.
// It reports false, and stores nothing, if the document is known to be outdated.
func (l local[V]) fill(doc *V, period *link.Period, began time.Duration) (current bool) {
	id, version := l.kind.Identify(doc)
	lifetime := deafLifetime
	if period.Up {
		lifetime = l.kind.lifetime()
	}
	l.entries.Compute(id, func(old entry[V], found bool) (entry[V], otter.ComputeOp) {
		// The floor is read under the key's lock: either it has been raised, or replace will find this entry.
		// Versions compare only within an epoch, since a restored database counts them again.
		if (l.kind.Floor != nil && version < l.kind.Floor(id)) || (found && old.period.Epoch >= period.Epoch && version < l.kind.version(old.doc)) {
			return old, otter.CancelOp
		}
		current = true
		return entry[V]{doc, period, began + lifetime*4/5, began + lifetime}, otter.WriteOp
	})
	return current
}

// replace keeps the entry's period and expiry. News can be late, so it does not prove a copy current; only a read does.
func (l local[V]) replace(doc *V) {
	id, version := l.kind.Identify(doc)
	l.entries.Compute(id, func(old entry[V], found bool) (entry[V], otter.ComputeOp) {
		if !found || version <= l.kind.version(old.doc) {
			return old, otter.CancelOp
		}
		return entry[V]{doc, old.period, old.aging, old.expires}, otter.WriteOp
	})
}
