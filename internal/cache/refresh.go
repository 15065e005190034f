package cache

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// mostRefreshing bounds the queue. A copy that finds it full is queued by a later reader.
const mostRefreshing = 10 * keysAtOnce

// refreshing is the aging copies that have been read, and wait to be loaded again.
type refreshing struct {
	mu      sync.Mutex
	ids     map[string]struct{}
	running bool
}

// refreshSoon loads a copy again before it expires, so that the readers of a popular document never all miss at once.
func (c *Cache[V]) refreshSoon(id string) {
	r := &c.refreshing
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ids == nil {
		r.ids = map[string]struct{}{}
	}
	if len(r.ids) < mostRefreshing {
		r.ids[id] = struct{}{}
	}
	if !r.running {
		r.running = true
		go c.refresh()
	}
}

func (c *Cache[V]) refresh() {
	for r := &c.refreshing; ; {
		r.mu.Lock()
		ids := r.ids
		r.ids, r.running = nil, len(ids) > 0
		r.mu.Unlock()
		if len(ids) == 0 {
			return
		}
		if _, missing := c.askRedis(context.Background(), WantAny(slices.Collect(maps.Keys(ids)))); len(missing) > 0 {
			// After a failure the copies expire in their time, and their readers try for themselves.
			_, _ = c.askSQL(context.Background(), missing)
		}
	}
}
