package app

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// By default a node with a small heap would spend a fifth of a rush collecting, dozens of times a
	// second. Garbage may instead fill the heap up to heapBytes, within these bounds.
	heapBytes    = 315 << 20
	leastGarbage = 64 << 20
	mostGarbage  = 224 << 20
	// The percentage still bounds the growth between two passes, and the collector's work on a very large heap.
	leastPercent = 30
	mostPercent  = 800
)

// paceCollector sets the room for garbage, unless the operator has set GOGC.
func paceCollector(context.Context) (bool, error) {
	if os.Getenv("GOGC") == "" {
		samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
		metrics.Read(samples)
		live := int(max(samples[0].Value.Uint64()+samples[1].Value.Uint64(), 1))
		garbage := min(max(heapBytes-live, leastGarbage), mostGarbage)
		debug.SetGCPercent(min(max(int(100*int64(garbage)/int64(live)), leastPercent), mostPercent))
	}
	return false, nil
}
