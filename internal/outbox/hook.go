// Package outbox gets every commit to the gates, the caches and the subscribers. The commit hook is the
// fast way. The transaction also leaves a row, from which any node's relay repeats the news if the hook fails.
package outbox

import (
	"context"
	"slices"
	"sync"
	"time"

	"flashsale/internal/deployment"
	"flashsale/internal/gate"
	"flashsale/internal/link"
	"flashsale/internal/sale"
	"flashsale/internal/store"
)

const (
	// grace is how long the hook has before the relay takes over.
	grace = time.Second
	// callsAtOnce keeps a round trip well inside the link's timeout.
	callsAtOnce = 64
	// itemsAtOnce bounds the SKUs and orders whose news is sent in one go.
	itemsAtOnce = 2000
)

// Notice is what a transaction leaves for the hook.
type Notice struct {
	// Change is what it wrote.
	sale.Change
	// Seen is what it only read, and the gates may not know.
	Seen gate.Facts
	// Unstored is orders that failed because their SKU is gone. Only their subscribers hear of them.
	Unstored []*sale.Order
	// Also is further calls to make after the commit.
	Also []*link.Call
}

type delivery struct {
	*Notice
	row  *store.OutboxKey
	sent func()
}

// Hook runs transactions and spreads their news.
type Hook struct {
	store   *store.Store
	monitor *deployment.Monitor
	gates   *gate.Gates
	// Invalidate gives the calls that bring Redis's cached copies up to date. It is set before the node starts.
	Invalidate func(sale.Change) []*link.Call

	deliveries chan delivery

	mu        sync.Mutex
	delivered []store.OutboxKey
}

// NewHook makes a hook, which needs Run.
func NewHook(s *store.Store, monitor *deployment.Monitor, gates *gate.Gates) *Hook {
	return &Hook{store: s, monitor: monitor, gates: gates, deliveries: make(chan delivery, 1024)}
}

// Commit runs work in a transaction. If that commits, this node has heard of the change when Commit
// returns, and sent is called once Redis has too, or has failed to. If it does not, nobody hears anything.
func (h *Hook) Commit(ctx context.Context, work func(*store.Tx) (*Notice, error), sent func()) error {
	d := delivery{sent: sent}
	err := h.store.InTx(ctx, func(tx *store.Tx) (err error) {
		if d.Notice, err = work(tx); err != nil || d.Empty() {
			return err
		}
		due := h.monitor.Now()
		if h.monitor.Link.Period().Up {
			due = due.Add(grace)
		}
		key, err := tx.AddToOutbox(d.Change, due)
		d.row = &key
		return err
	})
	if err != nil {
		return err
	}
	if d.row != nil {
		h.monitor.Committed()
	}
	h.monitor.Bus.Apply(d.news())
	h.deliveries <- d
	return nil
}

// Run sends the news to Redis, apart from the committing goroutines so that the next
// transaction need not wait. It ends with ctx, which must outlast every call of Commit.
func (h *Hook) Run(ctx context.Context) {
	for {
		select {
		case first := <-h.deliveries:
			h.deliver(first)
		case <-ctx.Done():
			for len(h.deliveries) > 0 {
				h.deliver(<-h.deliveries)
			}
			_, _ = h.Tidy(context.WithoutCancel(ctx)) // Rows that stay are relayed again, which is harmless.
			return
		}
	}
}

func (h *Hook) deliver(first delivery) {
	waiting := []delivery{first}
	for items := first.size(); len(h.deliveries) > 0 && items < itemsAtOnce; {
		next := <-h.deliveries
		waiting, items = append(waiting, next), items+next.size()
	}
	var calls []*link.Call
	up := h.monitor.Link.Period().Up
	for _, d := range waiting {
		if up {
			calls = append(calls, h.calls(d.Notice)...)
		}
	}
	if up && h.send(calls) == nil {
		h.mu.Lock()
		for _, d := range waiting {
			if d.row != nil {
				h.delivered = append(h.delivered, *d.row)
			}
		}
		h.mu.Unlock()
	}
	for _, d := range waiting {
		d.sent()
	}
}

func (n *Notice) news() sale.Change {
	return sale.Change{Skus: n.Skus, Campaigns: n.Campaigns, Orders: append(slices.Clip(n.Orders), n.Unstored...)}
}

func (n *Notice) size() int {
	return len(n.Skus) + len(n.Orders) + len(n.Seen.Skus) + len(n.Seen.Orders)
}

func (h *Hook) calls(n *Notice) []*link.Call {
	facts := gate.Facts{Skus: slices.Clone(n.Seen.Skus), Orders: slices.Concat(n.Orders, n.Seen.Orders), Need: n.Seen.Need}
	for _, c := range n.Skus {
		facts.Skus = append(facts.Skus, c.Sku)
	}
	calls := append(h.gates.Settle(facts), n.Also...)
	if news := n.news(); !news.Empty() {
		calls = append(append(calls, h.Invalidate(n.Change)...), h.monitor.Bus.Publish(news))
	}
	return calls
}

func (h *Hook) send(calls []*link.Call) error {
	for chunk := range slices.Chunk(calls, callsAtOnce) {
		if err := h.monitor.Link.Run(chunk...); err != nil {
			return err
		}
	}
	return nil
}

// Tidy deletes the rows that the hook has delivered, many in one statement.
func (h *Hook) Tidy(ctx context.Context) (bool, error) {
	h.mu.Lock()
	keys := h.delivered
	h.delivered = nil
	h.mu.Unlock()
	return false, h.store.DeleteFromOutbox(ctx, keys)
}
