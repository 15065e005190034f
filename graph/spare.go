package graph

import (
	"bytes"
	"sync"
)

// gqlgen writes each reply to a new buffer, which for a list is half of a request's garbage. So long ones are used again.
const leastSpare, mostSpare = 2 << 10, 256 << 10

var spares sync.Pool

// makeRoom is Buffer.Grow, from a spare if there is one.
func makeRoom(buffer *bytes.Buffer, more int) {
	if more >= leastSpare && more > buffer.Available() {
		// A subscription keeps its buffer, so one that is far too large is let go.
		if spare, ok := spares.Get().(*bytes.Buffer); ok && spare.Cap() <= 4*more {
			spare.Write(buffer.Bytes())
			*buffer = *spare
		}
	}
	buffer.Grow(more)
}

func keepSpare(data []byte) {
	if cap(data) >= leastSpare && cap(data) <= mostSpare {
		spares.Put(bytes.NewBuffer(data[:0]))
	}
}
