package cache

import (
	_ "embed"
	"slices"
	"time"

	"flashsale/internal/link"
)

const (
	leasePrefix = "0 lease "
	// leaseLife bounds the wait for a node that has died in mid-load.
	leaseLife = 100 * time.Millisecond
	leasePoll = 5 * time.Millisecond
)

var (
	//go:embed lease.lua
	leaseSource string
	leaseScript = link.NewScript("lease", leaseSource)
)

// awaitOthers takes the lease on the documents that are about to be read from SQL. If other nodes
// are already loading all of them, it waits for their result instead. It gives the ids that are still to be read.
func (c *Cache[V]) awaitOthers(ids []string, r reading[V]) []string {
	if c.link.InDoubt() {
		return ids
	}
	var calls []*link.Call
	leased := 0
	for _, group := range c.link.Slots(ids, keysAtOnce) {
		call := leaseScript.Call(c.keys(group, r.period), c.holder, leaseLife.Milliseconds())
		call.Then = func(reply any) {
			others, _ := reply.(int64)
			leased += int(others)
		}
		calls = append(calls, call)
	}
	// A query that has to be made anyway can bring the rest at no further cost.
	if c.link.Run(calls...) != nil || leased < len(ids) {
		return ids
	}
	for deadline := uptime() + leaseLife; len(ids) > 0 && uptime() < deadline; {
		time.Sleep(leasePoll)
		if c.readRedis(ids, r) != nil {
			break
		}
		ids = slices.DeleteFunc(ids, func(id string) bool { return c.kind.answers(r.found, Want{id, r.least[id]}) })
	}
	return ids
}
