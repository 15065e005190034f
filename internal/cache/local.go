package cache

import (
	"time"

	"github.com/maypok86/otter/v2"

	"flashsale/internal/link"
	"flashsale/internal/metrics"
)

const (
	// deafLifetime is a copy's life while the node hears no news.
	deafLifetime = time.Second
	// entryOverhead is what otter and entry spend on each copy.
	entryOverhead = 160
)

// local is the process's copies. One that is no longer fresh stays until
// its room is needed, as the last known value for when SQL is down.
type local[V any] struct {
	kind    Kind[V]
	entries *otter.Cache[string, entry[V]]
}

type entry[V any] struct {
	doc     *V
	period  *link.Period
	expires time.Time
}

func newLocal[V any](kind Kind[V]) local[V] {
	entries := otter.Must(&otter.Options[string, entry[V]]{
		MaximumWeight: kind.MaxBytes,
		Weigher:       func(_ string, e entry[V]) uint32 { return uint32(entryOverhead + kind.Size(e.doc)) },
	})
	metrics.CacheBytes(kind.Name, entries.WeightedSize)
	return local[V]{kind, entries}
}

func (l local[V]) fresh(want Want, period *link.Period, now time.Time) *V {
	e, _ := l.entries.GetIfPresent(want.ID)
	if e.period != period || now.After(e.expires) {
		return nil
	}
	return l.kind.atLeast(e.doc, want.Version)
}

func (l local[V]) lastKnown(id string) *V {
	e, _ := l.entries.GetIfPresent(id)
	return e.doc
}

// fill stores a document whose read began at the given time and in the given period.
// It reports false, and stores nothing, if the document is known to be outdated.
func (l local[V]) fill(doc *V, period *link.Period, began time.Time) (current bool) {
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
		return entry[V]{doc, period, began.Add(lifetime)}, otter.WriteOp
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
		return entry[V]{doc, old.period, old.expires}, otter.WriteOp
	})
}
