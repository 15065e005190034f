package cache

import (
	"sync/atomic"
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
	entries *otter.Cache[string, *entry[V]]
}

// Slot points to a document's copy for as long as the process cache has it. Whoever has the slot
// at hand need not look the id up, which in a long list costs more than all the rest.
type Slot[V any] struct{ entry atomic.Pointer[entry[V]] }

// Clear is for a slot that Kind.Slot no longer gives, which would otherwise keep its copy for good.
func (s *Slot[V]) Clear() { s.entry.Store(nil) }

// entry is not changed once it is stored.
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
	size := func(_ string, e *entry[V]) int { return kind.Size(e.doc) }
	return local[V]{kind, memo.NewWatched(kind.Name, kind.MaxBytes, size, func(removed otter.DeletionEvent[string, *entry[V]]) {
		if slot := kind.slot(removed.Key); slot != nil {
			slot.entry.CompareAndSwap(removed.Value, nil)
		}
	}).Entries}
}

// write is called under the key's lock, so the slot and the cache change in the same order.
func (l local[V]) write(id string, e *entry[V]) (*entry[V], otter.ComputeOp) {
	if slot := l.kind.slot(id); slot != nil {
		slot.entry.Store(e)
	}
	return e, otter.WriteOp
}

func (e *entry[V]) fresh(period *link.Period, now time.Duration) bool {
	return e != nil && e.period == period && now <= e.expires
}

func (l local[V]) fresh(want Want, period *link.Period, now time.Duration) (doc *V, aging bool) {
	e, _ := l.entries.GetIfPresent(want.ID)
	if !e.fresh(period, now) {
		return nil, false
	}
	if want.Version == 0 {
		return e.doc, now > e.aging
	}
	return l.kind.atLeast(e.doc, want.Version), now > e.aging
}

// lastKnown gives a copy of every document, however old, or else nil.
func (l local[V]) lastKnown(wants []Want) map[string]*V {
	docs := make(map[string]*V, len(wants))
	for _, want := range wants {
		e, found := l.entries.GetIfPresent(want.ID)
		if !found {
			return nil
		}
		docs[want.ID] = e.doc
	}
	return docs
}

// fill stores a document whose read began at the given time and in the given period, and gives the copy that is now
// current. If news has overtaken the read, that is the news's: a SKU that sells faster than it can be read would
// otherwise never be cached. It gives nil, and stores nothing, if all that it has is known to be outdated.
func (l local[V]) fill(doc *V, period *link.Period, began time.Duration) (current *V) {
	if l.kind.Pack != nil {
		doc = l.kind.Pack(doc)
	}
	id, version := l.kind.Identify(doc)
	lifetime := deafLifetime
	if period.Up {
		lifetime = l.kind.lifetime()
	}
	l.entries.Compute(id, func(old *entry[V], found bool) (*entry[V], otter.ComputeOp) {
		// Versions compare only within an epoch, since a restored database counts them again.
		if found && old.period.Epoch > period.Epoch {
			return old, otter.CancelOp
		}
		// The floor is read under the key's lock: either it has been raised, or replace will find this entry.
		newest, floor := doc, l.kind.floor(id)
		// An expired copy has no say of its own, or a count that someone has set back would never be taken in.
		if found && old.period.Epoch == period.Epoch && version < l.kind.version(old.doc) && (version < floor || began <= old.expires) {
			newest = old.doc
		}
		if current = l.kind.atLeast(newest, floor); current == nil {
			return old, otter.CancelOp
		}
		return l.write(id, &entry[V]{current, period, began + lifetime*4/5, began + lifetime})
	})
	return current
}

// replace keeps the entry's period and expiry, and makes a new entry expired. News can be late, so it does not prove a copy current; only a read does.
func (l local[V]) replace(doc *V, period *link.Period) {
	id, version := l.kind.Identify(doc)
	l.entries.Compute(id, func(old *entry[V], found bool) (*entry[V], otter.ComputeOp) {
		switch {
		case !found || old.period.Epoch < period.Epoch:
			return l.write(id, &entry[V]{doc: doc, period: period})
		case version > l.kind.version(old.doc):
			return l.write(id, &entry[V]{doc, old.period, old.aging, old.expires})
		}
		return old, otter.CancelOp
	})
}
