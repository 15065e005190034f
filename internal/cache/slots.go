package cache

import (
	"sync/atomic"

	"github.com/maypok86/otter/v2"

	"flashsale/internal/memo"
	"flashsale/internal/metrics"
)

// Slot is a place for a document's copy that the cache's owner provides. Whoever has it at hand need not look
// the id up, which in a long list costs more than all the rest, and the collector has no table or list to walk.
type Slot[V any] struct{ entry atomic.Pointer[entry[V]] }

// copies is where entries are kept: in their slots for good, until those hold
// Kind.SlotBytes, and otherwise in a cache that keeps the ones which are used most.
type copies[V any] struct {
	kind      Kind[V]
	slotBytes *atomic.Int64
	others    *otter.Cache[string, *entry[V]]
}

func newCopies[V any](kind Kind[V]) copies[V] {
	c := copies[V]{kind: kind, slotBytes: new(atomic.Int64)}
	c.others = memo.New(kind.Name, kind.MaxBytes, func(_ string, e *entry[V]) int { return kind.Size(e.doc) }).Entries
	if kind.Slot != nil {
		metrics.CacheBytes(kind.Name+"_in_index", func() uint64 { return uint64(c.slotBytes.Load()) })
	}
	return c
}

// inSlot gives nil if the id has no slot, or the slot is empty.
func (c copies[V]) inSlot(id string) (*Slot[V], *entry[V]) {
	if c.kind.Slot == nil {
		return nil, nil
	}
	slot := c.kind.Slot(id)
	if slot == nil {
		return nil, nil
	}
	return slot, slot.entry.Load()
}

func (c copies[V]) get(id string) *entry[V] {
	_, e := c.inSlot(id)
	if e == nil {
		if e, _ = c.others.GetIfPresent(id); e == nil {
			_, e = c.inSlot(id) // It may have moved there between the two looks.
		}
	}
	return e
}

// update stores what next makes of an id's entry, unless that is nil. The updates of one id take turns.
func (c copies[V]) update(id string, next func(old *entry[V]) *entry[V]) {
	c.others.Compute(id, func(old *entry[V], _ bool) (*entry[V], otter.ComputeOp) {
		slot, slotted := c.inSlot(id)
		if slotted != nil {
			old = slotted
		}
		e := next(old)
		if e == nil {
			return nil, otter.CancelOp
		}
		if slot != nil {
			size := int64(c.kind.Size(e.doc))
			if c.slotBytes.Add(size-c.sizeOf(slotted)) <= c.kind.SlotBytes {
				slot.entry.Store(e)
				return nil, otter.InvalidateOp
			}
			c.slotBytes.Add(-size)
			slot.entry.Store(nil)
		}
		return e, otter.WriteOp
	})
}

func (c copies[V]) sizeOf(e *entry[V]) int64 {
	if e == nil {
		return 0
	}
	return int64(c.kind.Size(e.doc))
}

// Vacate empties a slot that Kind.Slot no longer gives.
func (c *Cache[V]) Vacate(slot *Slot[V]) {
	c.local.slotBytes.Add(-c.local.sizeOf(slot.entry.Swap(nil)))
}
