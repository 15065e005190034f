// Package gate is the Redis side of the order path. A SKU's gate turns away the orders that
// SQL would refuse, and queues the rest. It is only a filter: SQL checks everything again.
package gate

import (
	_ "embed"
	"slices"

	"flashsale/internal/batch"
	"flashsale/internal/link"
	"flashsale/internal/sale"
)

// scriptSize bounds the orders and SKUs in one script. Redis serves nobody else
// meanwhile, and Lua can unpack only a few thousand values.
const scriptSize = 500

var (
	//go:embed gate.lua
	prelude string
	//go:embed place.lua
	placeSource string
	//go:embed settle.lua
	settleSource string
	//go:embed inspect.lua
	inspectSource string

	placeScript   = link.NewScript("place", prelude+placeSource)
	settleScript  = link.NewScript("settle", prelude+settleSource)
	inspectScript = link.NewScript("inspect", prelude+inspectSource)
)

// Gates is all of a deployment's gates and queues.
type Gates struct {
	// Refills names the SKUs whose gates this node has to refill from SQL.
	Refills chan string

	link    *link.Link
	clock   sale.Clock
	placing *batch.Batcher[placement, Verdict]
	// cursors is how far Overdue has read through each queue.
	cursors []string
}

// New makes the gates.
func New(l *link.Link, clock sale.Clock) *Gates {
	g := &Gates{Refills: make(chan string, 2048), link: l, clock: clock, cursors: slices.Repeat([]string{"0"}, l.Partitions)}
	g.placing = batch.New(scriptSize, g.place)
	return g
}

// sharedKeys is what the scripts that begin with gate.lua expect before their gates.
func (g *Gates) sharedKeys(partition int) []string {
	return []string{g.link.Queue(partition), g.link.Unchecked(partition)}
}

func list(reply any) []any {
	items, _ := reply.([]any)
	return items
}

func text(reply any) string {
	s, _ := reply.(string)
	return s
}
