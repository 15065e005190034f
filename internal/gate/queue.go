package gate

import (
	"log/slog"
	"slices"
	"strconv"
	"time"

	"flashsale/internal/link"
	"flashsale/internal/metrics"
	"flashsale/internal/sale"
)

// Entry is an accepted order in a queue.
type Entry struct {
	Partition int
	ID        string
	// Order is nil if the entry cannot be read.
	Order *sale.Order
}

// Pending finds an order in the queues; nil if it is not there. Its id cannot name the
// queue: a retry must have the same id, and the SKU may have joined a campaign meanwhile.
func (g *Gates) Pending(orderID string) (*sale.Order, error) {
	calls := make([]*link.Call, g.link.Partitions)
	for p := range calls {
		calls[p] = pendingScript.Call(g.sharedKeys(p)[:2], orderID)
	}
	err := g.link.Run(calls...)
	for p, call := range calls {
		if entries := list(call.Reply); len(entries) > 0 {
			return g.parseEntry(p, entries[0]).Order, nil
		}
	}
	return nil, err
}

// Overdue gives the oldest entries of each queue that have been in it for at least age. It removes those that cannot be read.
func (g *Gates) Overdue(age time.Duration) ([]Entry, error) {
	calls := make([]*link.Call, g.link.Partitions)
	for p := range calls {
		calls[p] = overdueScript.Call(g.sharedKeys(p)[:2], age.Milliseconds(), 2*scriptSize)
	}
	if err := g.link.Run(calls...); err != nil {
		return nil, err
	}
	var entries []Entry
	var removals []*link.Call
	var backlog int64
	for p, call := range calls {
		length, _ := list(call.Reply)[0].(int64)
		backlog += length
		for _, item := range list(list(call.Reply)[1]) {
			if entry := g.parseEntry(p, item); entry.Order != nil {
				entries = append(entries, entry)
			} else {
				slog.Error("removing a queue entry that is not an order", "entry", item)
				metrics.Repairs.WithLabelValues("unreadable_entry").Inc()
				removals = append(removals, g.Remove(entry))
			}
		}
	}
	metrics.Backlog.WithLabelValues("stream").Set(float64(backlog))
	return entries, g.link.Run(removals...)
}

// Remove is the call that takes an entry off its queue. Settle does so too, but
// finds only an order's latest entry: one that was accepted twice has two.
func (g *Gates) Remove(entry Entry) *link.Call {
	return link.Command("xdel", g.link.Queue(entry.Partition), entry.ID)
}

// Abandon is the call that drops an order's gate and takes the order off its queue, for an order that SQL will never hold.
func (g *Gates) Abandon(order *sale.Order) *link.Call {
	p := g.link.GatePartition(order.SkuID, order.CampaignID)
	return abandonScript.Call(append(g.sharedKeys(p)[:2], g.link.Gate(p, order.SkuID)), order.ID)
}

func (g *Gates) parseEntry(partition int, item any) Entry {
	entry := Entry{Partition: partition, ID: text(list(item)[0])}
	fields := map[string]string{}
	for pair := range slices.Chunk(list(list(item)[1]), 2) {
		fields[text(pair[0])] = text(pair[1])
	}
	quantity, _ := strconv.Atoi(fields["quantity"])
	at, _ := strconv.ParseInt(fields["at"], 10, 64)
	order := g.link.NewOrder(fields["buyer"], fields["sku"], fields["key"], quantity, sale.Instant(at))
	if order.ID == fields["id"] && quantity > 0 && quantity <= sale.MaxQuantity && at > 0 {
		entry.Order, order.CampaignID = order, fields["campaign"]
	}
	return entry
}
