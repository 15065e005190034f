package memo

import "testing"

func TestACacheKeepsWithinItsBytes(t *testing.T) {
	const bound, each = 1 << 20, 10_000
	c := New("test", bound, func(_ int, value []byte) int { return len(value) })
	for key := range 10 * bound / each {
		c.Set(key, make([]byte, each))
	}
	c.Entries.CleanUp()

	held := 0
	for value := range c.Entries.Values() {
		held += len(value)
	}
	if held > bound || held < bound/2 {
		t.Errorf("it holds %d bytes, with a bound of %d", held, bound)
	}
}
