package sale

import "unique"

// A node keeps every SKU of a large catalog, and the collector pays a cache miss for each object that it has to visit.
// So what is kept for long is copied into as few objects as it fits.

// Instants is room for a schedule's start and end.
type Instants [2]Instant

// PackedIn gives a copy whose instants are in the room, which has to be part of the same object.
func (s Schedule) PackedIn(room *Instants) Schedule {
	return Schedule{interned(s.State), movedTo(&room[0], s.StartsAt), movedTo(&room[1], s.EndsAt)}
}

// Packed gives a copy in two objects: one for its texts, and one for the rest.
func (s *Sku) Packed() *Sku {
	packed := &struct {
		Sku
		instants    Instants
		limit, hold int
	}{Sku: *s}
	texts := s.ID + s.Name
	packed.ID, packed.Name = texts[:len(s.ID)], texts[len(s.ID):]
	packed.Price.CurrencyCode, packed.Schedule = interned(s.Price.CurrencyCode), s.PackedIn(&packed.instants)
	packed.PerBuyerLimit, packed.HoldSeconds = movedTo(&packed.limit, s.PerBuyerLimit), movedTo(&packed.hold, s.HoldSeconds)
	return &packed.Sku
}

func movedTo[T any](room, value *T) *T {
	if value == nil {
		return nil
	}
	*room = *value
	return room
}

// interned shares a text with the others that were made since the last collection.
func interned[T ~string](text T) T { return unique.Make(text).Value() }
