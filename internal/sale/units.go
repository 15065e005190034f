package sale

import "math"

// Units says where the units of one SKU, or of several, are.
type Units struct{ Held, Paid, WrittenOff, Free int }

// Plus is the sum. Each part stops at the most that GraphQL's Int holds, which only a sum over SKUs can reach.
func (u Units) Plus(other Units) Units {
	sum := func(a, b int) int { return min(a+b, math.MaxInt32) }
	return Units{sum(u.Held, other.Held), sum(u.Paid, other.Paid), sum(u.WrittenOff, other.WrittenOff), sum(u.Free, other.Free)}
}
