package events

import (
	"sync"

	"flashsale/internal/sale"
)

const (
	// inboxSize is how far a subscriber may fall behind before it is dropped.
	inboxSize = 20_000
	// remembered is the least number of recent orders whose last version the hub knows.
	remembered = 100_000
)

// Topic picks orders: one by its id, those of one buyer, or, with neither, all.
type Topic struct{ OrderID, BuyerID string }

// Hub hands changed orders to their watchers, and never waits for one.
type Hub struct {
	mu       sync.Mutex
	watchers map[Topic]map[*Watcher]struct{}
	// recent and older drop a version that arrives twice, or after a later one.
	recent, older map[string]int
	epoch         int64
}

// NewHub makes a hub with no watchers.
func NewHub() *Hub {
	return &Hub{watchers: map[Topic]map[*Watcher]struct{}{}, recent: map[string]int{}}
}

// Watcher is one subscriber's inbox.
type Watcher struct {
	// Ready receives when Take has something to give.
	Ready chan struct{}

	hub        *Hub
	topic      Topic
	inbox      []*sale.Order
	overflowed bool
}

// Watch opens an inbox, which the caller must close.
func (h *Hub) Watch(topic Topic) *Watcher {
	w := &Watcher{Ready: make(chan struct{}, 1), hub: h, topic: topic}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.watchers[topic] == nil {
		h.watchers[topic] = map[*Watcher]struct{}{}
	}
	h.watchers[topic][w] = struct{}{}
	return w
}

// Close stops the watcher.
func (w *Watcher) Close() {
	w.hub.mu.Lock()
	defer w.hub.mu.Unlock()
	if delete(w.hub.watchers[w.topic], w); len(w.hub.watchers[w.topic]) == 0 {
		delete(w.hub.watchers, w.topic)
	}
}

// Take empties the inbox. complete is false once the watcher has missed an order.
func (w *Watcher) Take() (orders []*sale.Order, complete bool) {
	w.hub.mu.Lock()
	defer w.hub.mu.Unlock()
	orders, w.inbox = w.inbox, nil
	return orders, !w.overflowed
}

// Apply is the hub's listener on the bus.
func (h *Hub) Apply(change sale.Change, epoch int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	// A restored database counts versions again.
	if h.epoch != epoch {
		h.recent, h.older, h.epoch = map[string]int{}, nil, epoch
	}
	if len(h.watchers) == 0 {
		return
	}
	for _, order := range change.Orders {
		if !h.isNews(order) {
			continue
		}
		for _, topic := range [...]Topic{{OrderID: order.ID}, {BuyerID: order.BuyerID}, {}} {
			for w := range h.watchers[topic] {
				w.put(order)
			}
		}
	}
}

func (h *Hub) isNews(order *sale.Order) bool {
	if order.Version <= max(h.recent[order.ID], h.older[order.ID]) {
		return false
	}
	if len(h.recent) == remembered {
		h.recent, h.older = map[string]int{}, h.recent
	}
	h.recent[order.ID] = order.Version
	return true
}

func (w *Watcher) put(order *sale.Order) {
	if w.overflowed = w.overflowed || len(w.inbox) == inboxSize; w.overflowed {
		w.inbox = nil
	} else {
		w.inbox = append(w.inbox, order)
	}
	select {
	case w.Ready <- struct{}{}:
	default:
	}
}
