package app

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// garbageBytes is how much may be allocated between two collections. By default a
	// node with a small heap would spend a fifth of a rush collecting, dozens of times a second.
	garbageBytes = 96 << 20
	leastPercent = 50
	mostPercent  = 800
)

// paceCollector keeps the room for garbage about the same whatever the heap holds, unless the operator has set GOGC.
func paceCollector(context.Context) (bool, error) {
	if os.Getenv("GOGC") == "" {
		samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
		metrics.Read(samples)
		live := samples[0].Value.Uint64() + samples[1].Value.Uint64()
		debug.SetGCPercent(int(min(max(100*garbageBytes/max(live, 1), leastPercent), mostPercent)))
	}
	return false, nil
}
