package cache

import (
	"context"
	"sync"
)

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
	if len(r.ids) < keysAtOnce {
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
		var wants []Want
		for id := range ids {
			wants = append(wants, Want{ID: id})
		}
		docs := make([]*V, len(wants))
		if missing := c.takeFromRedis(context.Background(), wants, docs, wants); len(missing) > 0 {
			// After a failure the copies expire in their time, and their readers try for themselves.
			_ = c.takeFromSQL(context.Background(), wants, docs, missing)
		}
	}
}
