package batch

import (
	"context"
	"slices"
)

// Keyed merges overlapping look-ups, and asks for each key once.
type Keyed[V any] struct {
	batcher *Batcher[[]string, map[string]V]
}

// NewKeyed makes a Keyed of up to size callers a batch. find leaves out the keys that it does not find.
func NewKeyed[V any](size int, find func(keys []string) (map[string]V, error)) *Keyed[V] {
	return &Keyed[V]{New(size, func(calls [][]string) ([]map[string]V, error) {
		keys := slices.Concat(calls...)
		slices.Sort(keys)
		found, err := find(slices.Compact(keys))
		return slices.Repeat([]map[string]V{found}, len(calls)), err
	})}
}

// Find gives a map that other callers share: it may hold further keys, and must not be changed.
func (k *Keyed[V]) Find(ctx context.Context, keys ...string) (map[string]V, error) {
	return k.batcher.Do(ctx, keys)
}
