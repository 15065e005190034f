package graph

import (
	"bytes"
	"testing"
)

func TestASmallReplyTakesNoLargeSpare(t *testing.T) {
	keepSpare(make([]byte, mostSpare))
	buffer := bytes.NewBufferString("begun")
	makeRoom(buffer, leastSpare)
	if buffer.String() != "begun" || buffer.Available() < leastSpare || buffer.Cap() > 4*leastSpare {
		t.Errorf("it holds %.20q in %d bytes", buffer, buffer.Cap())
	}
}
