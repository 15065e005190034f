package gate

import (
	"cmp"
	"log/slog"
	"slices"
	"strconv"
	"strings"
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
		calls[p] = link.Command("hget", g.link.Queue(p), orderID)
	}
	err := g.link.Run(calls...)
	for _, call := range calls {
		if order := g.parseOrder(orderID, text(call.Reply)); order != nil {
			return order, nil
		}
	}
	return nil, err
}

// Overdue reads on through the queues, and gives the entries that were accepted at least age ago, oldest first, and
// whether there is more to read. It removes the entries that cannot be read. One goroutine calls it.
func (g *Gates) Overdue(age time.Duration) (entries []Entry, more bool, err error) {
	var calls, removals []*link.Call
	var backlog int64
	now, resuming := g.clock.Now(), slices.ContainsFunc(g.cursors, func(cursor string) bool { return cursor != "0" })
	for p, cursor := range g.cursors {
		length := link.Command("hlen", g.link.Queue(p))
		length.Then = func(reply any) {
			n, _ := reply.(int64)
			backlog += n
		}
		if calls = append(calls, length); resuming && cursor == "0" {
			continue
		}
		calls = append(calls, g.scanQueue(p, &g.cursors[p], func(entry Entry) {
			if entry.Order == nil {
				slog.Error("removing a queue entry that is not an order", "entry", entry.ID)
				metrics.Repairs.WithLabelValues("unreadable_entry").Inc()
				removals = append(removals, g.Remove(entry))
			} else if now.Sub(entry.Order.CreatedAt).Abs() >= age { // The clock may have been set back.
				entries = append(entries, entry)
			}
		}))
	}
	if err := g.link.Run(calls...); err != nil {
		return nil, false, err
	}
	metrics.Backlog.WithLabelValues("redis").Set(float64(backlog))
	sortByAge(entries)
	return entries, slices.ContainsFunc(g.cursors, func(cursor string) bool { return cursor != "0" }), g.link.Run(removals...)
}

func sortByAge(entries []Entry) {
	acceptedAt := func(entry Entry) sale.Instant {
		if entry.Order == nil {
			return 0
		}
		return entry.Order.CreatedAt
	}
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(acceptedAt(a), acceptedAt(b)), cmp.Compare(a.ID, b.ID))
	})
}

// scanQueue is the call that visits some entries and moves the cursor on. A scan begins and ends at "0".
func (g *Gates) scanQueue(partition int, cursor *string, visit func(Entry)) *link.Call {
	call := link.Command("hscan", g.link.Queue(partition), *cursor, "count", 2*scriptSize)
	call.Then = func(reply any) {
		*cursor = text(list(reply)[0])
		for pair := range slices.Chunk(list(list(reply)[1]), 2) {
			visit(Entry{partition, text(pair[0]), g.parseOrder(text(pair[0]), text(pair[1]))})
		}
	}
	return call
}

// Remove is the call that takes an entry off its queue. Settle does so too, but
// only in the SKU's present partition, which changes if it joins a campaign.
func (g *Gates) Remove(entry Entry) *link.Call {
	return link.Command("hdel", g.link.Queue(entry.Partition), entry.ID)
}

// Abandon is the calls that drop an order's gate and take the order off its queue, for an order that SQL will never hold.
func (g *Gates) Abandon(order *sale.Order) []*link.Call {
	p := g.link.GatePartition(order.SkuID, order.CampaignID)
	return []*link.Call{link.Command("unlink", g.link.Gate(p, order.SkuID)), g.Remove(Entry{Partition: p, ID: order.ID})}
}

// parseOrder reads the form that gate.lua describes. It gives nil unless the parts make up the order with this id.
func (g *Gates) parseOrder(id, entry string) *sale.Order {
	parts := strings.SplitN(entry, "\n", 5)
	if len(parts) < 5 {
		return nil
	}
	quantity, _ := strconv.Atoi(parts[2])
	at, _ := strconv.ParseInt(parts[3], 10, 64)
	prefix, keyAndBuyer, _ := strings.Cut(parts[4], ":")
	length, _ := strconv.Atoi(prefix)
	if quantity < 1 || quantity > sale.MaxQuantity || at < 1 || length < 1 || length >= len(keyAndBuyer) {
		return nil
	}
	order := g.link.NewOrder(keyAndBuyer[length:], parts[0], keyAndBuyer[:length], quantity, sale.Instant(at))
	if order.CampaignID = parts[1]; order.ID != id {
		return nil
	}
	return order
}
