package events

import (
	"sync"
	"time"

	"flashsale/internal/sale"
)

const (
	// pledgeLasts spans two heartbeats, and is over before a call to a hung Redis times out.
	pledgeLasts = 600 * time.Millisecond
	// missedFor is how long a silent node is taken to be cut off rather than dead.
	// After that, only the relay's finding its commits puts the gates in doubt.
	missedFor = time.Minute
)

// pledge is a node's heartbeat: until then, it tells no buyer of an order that the gates have not heard of.
// A node that is cut off from Redis cannot say so, but the others can see its pledge run out.
type pledge struct {
	// Until is zero when the node stops for good.
	Until sale.Instant `json:"until"`
	// Connection rises each time that the node's link comes back.
	Connection int64 `json:"connection"`
}

// peers is the latest pledge of each other node.
type peers struct {
	mu      sync.RWMutex
	pledges map[string]pledge
}

// hear reports whether the node has been away since its last pledge.
func (p *peers) hear(nodeID string, next pledge, now sale.Instant) (returned bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	last, known := p.pledges[nodeID]
	p.pledges[nodeID] = next
	for id, pledge := range p.pledges {
		if now.Sub(pledge.Until) > missedFor {
			delete(p.pledges, id)
		}
	}
	return known && next.Connection != last.Connection
}

func (p *peers) anyMissing(now sale.Instant) bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	for _, pledge := range p.pledges {
		if late := now.Sub(pledge.Until); late >= 0 && late <= missedFor {
			return true
		}
	}
	return false
}

// GatesInDoubt reports whether a buyer may have been told of an order that its gate does not know.
// What a gate says of an order is then checked against SQL.
func (b *Bus) GatesInDoubt() bool { return b.link.InDoubt() || b.peers.anyMissing(b.clock.Now()) }

// OutlastPledge returns once the other nodes doubt their gates, if this node's link is down.
// It is called before a buyer is told of an order that was placed past the gate.
func (b *Bus) OutlastPledge() {
	if !b.link.Period().Up {
		time.Sleep(min(sale.Instant(b.pledgedUntil.Load()).Sub(b.clock.Now()), pledgeLasts))
	}
}
