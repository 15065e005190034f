package memo

import (
	"encoding/binary"
	"testing"
)

func TestARingKeepsTheNewest(t *testing.T) {
	const bound, each = 32 << 20, 1000
	ring := NewRing("ring", bound)
	keyOf := func(n uint64) (key Key) {
		binary.LittleEndian.PutUint64(key[:], n)
		return key
	}
	has := func(n uint64) bool {
		return ring.Get(keyOf(n), nil, func(value []byte) bool { return binary.LittleEndian.Uint64(value) == n })
	}
	const count = 3 * bound / each
	for n := range uint64(count) {
		key := keyOf(n)
		ring.Set(key, append(key[:8:8], make([]byte, each)...))
	}
	if has(0) || !has(count-1) || !has(count-1000) {
		t.Errorf("it has the first: %v, the last: %v, a recent one: %v", has(0), has(count-1), has(count-1000))
	}
}
