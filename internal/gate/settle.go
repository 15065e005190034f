package gate

import (
	"log/slog"
	"slices"
	"time"

	"flashsale/internal/link"
	"flashsale/internal/metrics"
	"flashsale/internal/sale"
)

const (
	// idleLife is how long a gate outlives its last use.
	idleLife = 10 * time.Minute
	// lease is how long a node that refills a gate may be silent before another takes over.
	lease = 2 * time.Second
	// patience is how long an open gate may miss a fact before it is refilled. The relay usually brings it sooner.
	patience = 2500 * time.Millisecond
)

// Need says what should become of a gate that the facts leave incomplete.
type Need string

const (
	// Idle leaves it shut: nobody is ordering.
	Idle Need = "idle"
	// Wanted asks for the lease to refill it.
	Wanted Need = "wanted"
	// Refilling renews the caller's lease.
	Refilling Need = "refilling"
)

// Facts is what SQL was seen to hold. Each order's SKU is among the SKUs, read no earlier than the order.
type Facts struct {
	Skus   []*sale.Sku
	Orders []*sale.Order
	Need   Need
}

// Settle is the calls that tell the gates the facts, and take those orders off the queues.
func (g *Gates) Settle(facts Facts) []*link.Call {
	bySku := map[string][]*sale.Order{}
	for _, order := range facts.Orders {
		bySku[order.SkuID] = append(bySku[order.SkuID], order)
	}
	type script struct {
		keys []string
		args []any
		size int
	}
	var scripts []*script
	epoch := g.link.Period().Epoch
	filling := make([]*script, g.link.Partitions)
	for _, sku := range facts.Skus {
		p := g.link.GatePartition(sku.ID, sku.CampaignID)
		for orders, first := bySku[sku.ID], true; first || len(orders) > 0; first = false {
			s := filling[p]
			if s == nil || s.size >= scriptSize {
				s = &script{keys: g.sharedKeys(p), args: []any{
					epoch, g.clock.Now().Time().UnixMilli(), int(idleLife.Seconds()),
					lease.Milliseconds(), patience.Milliseconds(), string(facts.Need),
				}}
				filling[p], scripts = s, append(scripts, s)
			}
			n := min(len(orders), scriptSize-s.size)
			s.keys, s.args, s.size = append(s.keys, g.link.Gate(p, sku.ID)), appendFacts(s.args, sku, orders[:n]), s.size+max(n, 1)
			if sku.CampaignID != "" {
				s.keys = append(s.keys, g.link.Holdings(sku.CampaignID, epoch))
			}
			orders = orders[n:]
		}
	}
	calls := make([]*link.Call, len(scripts))
	for i, s := range scripts {
		calls[i] = settleScript.Call(s.keys, s.args...)
		calls[i].Then = g.hear
	}
	return calls
}

func appendFacts(args []any, sku *sale.Sku, orders []*sale.Order) []any {
	args = append(slices.Grow(args, 11+5*len(orders)), &sku.ID, sku.Version, sku.Total, sku.Taken, sku.OrderVersions,
		orEmpty(sku.PerBuyerLimit), string(sku.State), orEmpty(sku.StartsAt), orEmpty(sku.EndsAt), len(orders), &sku.CampaignID)
	for _, o := range orders {
		args = append(args, &o.ID, &o.BuyerID, o.Version, o.Held(), o.Taken())
	}
	return args
}

func orEmpty[T ~int | ~int64](n *T) any {
	if n == nil {
		return ""
	}
	return int64(*n)
}

func (g *Gates) hear(reply any) {
	for pair := range slices.Chunk(list(reply), 2) {
		skuID := text(pair[0])
		if text(pair[1]) == "DAMAGED" {
			slog.Warn("a gate did not add up and was dropped; if this repeats, run `flashsale audit`", "sku", skuID)
			metrics.Repairs.WithLabelValues("damaged_gate").Inc()
			continue
		}
		select {
		case g.Refills <- skuID:
		default: // The lease lapses, and the next order asks again.
		}
	}
}
