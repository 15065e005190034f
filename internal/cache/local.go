package cache

import (
	"time"

	"flashsale/internal/link"
)

// deafLifetime is a copy's life while the node hears no news.
const deafLifetime = time.Second

// local is the process's copies. One that is no longer fresh stays until
// its room is needed, as the last known value for when SQL is down.
type local[V any] struct{ copies[V] }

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

func newLocal[V any](kind Kind[V]) local[V] { return local[V]{newCopies(kind)} }

func (e *entry[V]) fresh(period *link.Period, now time.Duration) bool {
	return e != nil && e.period == period && now <= e.expires
}

func (l local[V]) fresh(want Want, period *link.Period, now time.Duration) (doc *V, aging bool) {
	e := l.get(want.ID)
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
		e := l.get(want.ID)
		if e == nil {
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
	doc = l.kind.pack(doc)
	id, version := l.kind.Identify(doc)
	lifetime := deafLifetime
	if period.Up {
		lifetime = l.kind.lifetime()
	}
	l.update(id, func(old *entry[V]) *entry[V] {
		// Versions compare only within an epoch, since a restored database counts them again.
		if old != nil && old.period.Epoch > period.Epoch {
			return nil
		}
		// The floor is read under the key's lock: either it has been raised, or replace will find this entry.
		newest, floor := doc, l.kind.floor(id)
		// An expired copy has no say of its own, or a count that someone has set back would never be taken in.
		if old != nil && old.period.Epoch == period.Epoch && version < l.kind.version(old.doc) && (version < floor || began <= old.expires) {
			newest = old.doc
		}
		if current = l.kind.atLeast(newest, floor); current == nil {
			return nil
		}
		return &entry[V]{current, period, began + lifetime*4/5, began + lifetime}
	})
	return current
}

// replace keeps the entry's period and expiry, and makes a new entry expired. News can be late, so it does not prove a copy current; only a read does.
func (l local[V]) replace(doc *V, period *link.Period) {
	doc = l.kind.pack(doc)
	id, version := l.kind.Identify(doc)
	l.update(id, func(old *entry[V]) *entry[V] {
		switch {
		case old == nil || old.period.Epoch < period.Epoch:
			return &entry[V]{doc: doc, period: period}
		case version > l.kind.version(old.doc):
			return &entry[V]{doc, old.period, old.aging, old.expires}
		}
		return nil
	})
}
