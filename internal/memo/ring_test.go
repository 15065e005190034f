package memo

import (
	"bytes"
	"crypto/sha256"
	"testing"
)

func TestARingGivesTheLastValueOfAnySize(t *testing.T) {
	ring, key := NewRing("ring", 64<<20), sha256.Sum256([]byte("key"))
	for i, size := range []int{1, largestWhole, largestWhole + 1, 5, 1 << 20, 64 << 10, 16} {
		want := bytes.Repeat([]byte{byte(i)}, size)
		kept := false
		// The parts of a large value fall at random, and on rare occasions push each other out.
		for try := 0; try < 5 && !kept; try++ {
			ring.Set(key, bytes.Clone(want))
			kept = ring.Get(key, make([]byte, 100), func(got []byte) bool { return bytes.Equal(got, want) })
		}
		if !kept {
			t.Errorf("a value of %d bytes did not come back", size)
		}
	}
	if ring.Get(sha256.Sum256([]byte("other")), nil, func([]byte) bool { return true }) {
		t.Error("a key that was never set has a value")
	}
}
