package cache

import (
	"context"
	"maps"
	"slices"

	"flashsale/internal/batch"
	"flashsale/internal/link"
	"flashsale/internal/metrics"
)

// callersAtOnce bounds the requests whose misses share a round trip.
const callersAtOnce = 256

// reading is one batch's trip to a store.
type reading[V any] struct {
	// period is from before it began. Its values must not outlive that.
	period *link.Period
	// least is the lowest version of each document that was current when it began.
	least map[string]int64
	// found holds nil for a document that does not exist, and nothing for one that the store could not vouch for.
	found map[string]*V
}

func (c *Cache[V]) newReading(wants []Want) reading[V] {
	r := reading[V]{c.link.Period(), make(map[string]int64, len(wants)), make(map[string]*V, len(wants))}
	for _, want := range wants {
		r.least[want.ID] = max(r.least[want.ID], want.Version, c.kind.floor(want.ID))
	}
	return r
}

// level batches the reads of one store.
func (c *Cache[V]) level(name string, read func([]string, reading[V]) error) *batch.Batcher[[]Want, map[string]*V] {
	timer := metrics.CacheLoad.WithLabelValues(name, c.kind.Name)
	return batch.New(callersAtOnce, func(calls [][]Want) ([]map[string]*V, error) {
		r, began := c.newReading(slices.Concat(calls...)), uptime()
		var ids []string
		for id, version := range r.least {
			if doc, aging := c.local.fresh(Want{id, version}, r.period, began); doc != nil && !aging {
				r.found[id] = doc
			} else {
				ids = append(ids, id)
			}
		}
		var err error
		if len(ids) > 0 {
			err = read(ids, r)
			timer.Observe((uptime() - began).Seconds())
		}
		return slices.Repeat([]map[string]*V{r.found}, len(calls)), err
	})
}

func (c *Cache[V]) readSQLUnderLease(ids []string, r reading[V]) error {
	if ids = c.awaitOthers(ids, r); len(ids) == 0 {
		return nil
	}
	_, err := c.readSQL(context.Background(), ids, r)
	return err
}

// readSQL fills both levels, and gives the rows as it read them.
func (c *Cache[V]) readSQL(ctx context.Context, ids []string, r reading[V]) (map[string]*V, error) {
	began := uptime()
	docs, err := c.kind.Load(ctx, ids)
	if err != nil {
		c.sql.errors.Add(float64(len(ids)))
		return nil, err
	}
	c.sql.hits.Add(float64(len(docs)))
	c.sql.misses.Add(float64(len(ids) - len(docs)))
	values := make(map[string]value, len(ids))
	for _, id := range ids {
		if r.found[id] = docs[id]; docs[id] == nil {
			values[id] = absence(r.least[id])
		} else if current := c.local.fill(docs[id], r.period, began); current != nil {
			r.found[id] = current
			c.kind.addValue(values, current)
		}
	}
	// The link notes a failure, and the read has its answer.
	for chunk := range slices.Chunk(slices.Collect(maps.Keys(values)), keysAtOnce) {
		if r.period != c.link.Period() || c.link.Run(c.put(chunk, values, r.period)...) != nil {
			break
		}
	}
	return docs, nil
}

// Reload reads documents from SQL whatever the caches hold, so that their copies begin a whole new life. It gives the rows.
func (c *Cache[V]) Reload(ctx context.Context, ids []string) (map[string]*V, error) {
	r := c.newReading(WantAny(ids))
	return c.readSQL(ctx, slices.Collect(maps.Keys(r.least)), r)
}
