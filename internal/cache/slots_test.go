package cache

import (
	"testing"

	"pgregory.net/rapid"

	"flashsale/internal/testenv/property"
)

func TestSlotsKeepWithinTheirBytesAndLoseNoCopy(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		const bound = 100
		slots := map[string]*Slot[doc]{"a": {}, "b": {}, "c": {}}
		kind := docs
		// A document's version stands in for its size.
		kind.Size = func(d *doc) int { return int(d.Version) }
		kind.Slot, kind.SlotBytes = func(id string) *Slot[doc] { return slots[id] }, bound
		c, latest := &Cache[doc]{local: newLocal(kind)}, map[string]*entry[doc]{}

		for range 30 {
			id := rapid.SampledFrom([]string{"a", "b", "c", "slotless"}).Draw(t, "id")
			next := &entry[doc]{doc: &doc{id, rapid.Int64Range(1, 120).Draw(t, "size")}}
			c.local.update(id, func(old *entry[doc]) *entry[doc] {
				if old != latest[id] {
					t.Fatalf("%s was %+v, want %+v", id, old, latest[id])
				}
				return next
			})
			latest[id] = next

			var held int64
			for id, slot := range slots {
				if e := slot.entry.Load(); e != nil && e != latest[id] {
					t.Fatalf("the slot of %s has %+v, want %+v", id, e, latest[id])
				}
				held += c.local.sizeOf(slot.entry.Load())
			}
			if got := c.local.get(id); got != next || held > bound || held != c.local.slotBytes.Load() {
				t.Fatalf("%s is %+v; the slots hold %d bytes, and count %d", id, got, held, c.local.slotBytes.Load())
			}
		}
		for _, slot := range slots {
			c.Vacate(slot)
		}
		if left := c.local.slotBytes.Load(); left != 0 {
			t.Fatalf("empty slots count %d bytes", left)
		}
	})
}
