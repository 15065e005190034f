package gate

import (
	"log/slog"
	"slices"

	"flashsale/internal/link"
	"flashsale/internal/metrics"
)

const (
	// inspectedAtOnce is for all partitions together.
	inspectedAtOnce = 500
	// readableQueue is the longest queue that an inspection reads through. A longer one is put off.
	readableQueue = 2000
)

// Inspect takes some of the gates that have been used since their last inspection, and gives the version
// of the SKU that each holds, or 0. It drops those that keep units for orders which are no longer queued.
func (g *Gates) Inspect() (map[string]int64, error) {
	pops := make([]*link.Call, g.link.Partitions)
	for p := range pops {
		pops[p] = link.Command("zpopmin", g.link.Unchecked(p), inspectedAtOnce/len(pops))
	}
	if err := g.link.Run(pops...); err != nil {
		return nil, err
	}
	versions := map[string]int64{}
	var calls []*link.Call
	for p, pop := range pops {
		keys, args := g.sharedKeys(p), []any{g.link.Period().Epoch, readableQueue}
		var skuIDs []string
		for pair := range slices.Chunk(list(pop.Reply), 2) {
			skuID := text(pair[0])
			keys, args, skuIDs = append(keys, g.link.Gate(p, skuID)), append(args, skuID), append(skuIDs, skuID)
		}
		if len(skuIDs) == 0 {
			continue
		}
		call := inspectScript.Call(keys, args...)
		call.Then = func(reply any) {
			for i, item := range list(reply) {
				version, _ := item.(int64)
				if version < 0 {
					slog.Warn("freeing units that a gate kept for lost orders", "sku", skuIDs[i])
					metrics.Repairs.WithLabelValues("orphaned_units").Inc()
				}
				versions[skuIDs[i]] = max(version, 0)
			}
		}
		calls = append(calls, call)
	}
	err := g.link.Run(calls...)
	return versions, err
}
