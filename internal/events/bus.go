// Package events carries committed changes to this node's caches and subscribers, and through Redis to the other nodes'.
package events

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"flashsale/internal/link"
	"flashsale/internal/sale"
)

const (
	nodeIDLength = 16
	// deafAfter is how long a node may go without hearing its own messages.
	deafAfter     = 2 * time.Second
	listenTimeout = time.Second
	// pledgeMark follows the node's id in a heartbeat. In any other message a change does.
	pledgeMark = "@"
)

// Bus hands every change to the listeners. Redis drops a message only along with the subscriber's
// connection, and that takes the link down; so within one link.Period a node misses nothing.
type Bus struct {
	link      *link.Link
	clock     sale.Clock
	nodeID    string
	listeners []func(sale.Change)

	heardAt atomic.Pointer[time.Time]
	current atomic.Pointer[redis.PubSub]
	readers sync.WaitGroup

	peers                     peers
	pledgedUntil, connections atomic.Int64
}

// NewBus makes a bus that does not listen yet.
func NewBus(l *link.Link, clock sale.Clock) *Bus {
	return &Bus{link: l, clock: clock, nodeID: rand.Text()[:nodeIDLength], peers: peers{pledges: map[string]pledge{}}}
}

// OnChange adds a listener, which must not block. Listeners are added before the node starts, and are called in order.
func (b *Bus) OnChange(listener func(sale.Change)) { b.listeners = append(b.listeners, listener) }

// Apply tells this node's listeners.
func (b *Bus) Apply(change sale.Change) {
	for _, listener := range b.listeners {
		listener(change)
	}
}

// Publish is the call that tells the other nodes.
func (b *Bus) Publish(change sale.Change) *link.Call {
	document, _ := json.Marshal(change) // A Change holds nothing that can fail.
	return link.Command("publish", b.link.Channel(), append([]byte(b.nodeID), document...))
}

// Listen subscribes on a new connection.
func (b *Bus) Listen() error {
	b.Close()
	ctx, cancel := context.WithTimeout(context.Background(), listenTimeout)
	defer cancel()
	subscription := b.link.Client().Subscribe(ctx, b.link.Channel())
	if _, err := subscription.ReceiveTimeout(ctx, listenTimeout); err != nil {
		return errors.Join(err, subscription.Close())
	}
	// Nodes that knew this one must hear that it was away before it stops waiting out its last pledge.
	if b.connections.Add(1); b.pledgedUntil.Load() != 0 {
		if err := b.link.Try(b.renewPledge()); err != nil {
			return errors.Join(err, subscription.Close())
		}
	}
	b.heardAt.Store(new(time.Now()))
	b.current.Store(subscription)
	b.readers.Go(func() {
		err := b.read(subscription)
		if b.current.CompareAndSwap(subscription, nil) {
			_ = subscription.Close()
			b.link.Fail(b.link.Period(), err)
		}
	})
	return nil
}

func (b *Bus) read(subscription *redis.PubSub) error {
	for {
		message, err := subscription.ReceiveMessage(context.Background())
		if err != nil {
			return err
		}
		if strings.HasPrefix(message.Payload, b.nodeID) {
			b.heardAt.Store(new(time.Now()))
		} else if len(message.Payload) > nodeIDLength {
			if err := b.hear(message.Payload[:nodeIDLength], message.Payload[nodeIDLength:]); err != nil {
				return fmt.Errorf("a message from another node cannot be read: %w", err)
			}
		}
	}
}

func (b *Bus) hear(nodeID, document string) error {
	if document, isPledge := strings.CutPrefix(document, pledgeMark); isPledge {
		var p pledge
		err := json.Unmarshal([]byte(document), &p)
		if err == nil && b.peers.hear(nodeID, p, b.clock.Now()) {
			b.link.Doubt() // What it committed meanwhile has yet to be relayed.
		}
		return err
	}
	var change sale.Change
	err := json.Unmarshal([]byte(document), &change)
	if err == nil {
		b.Apply(change)
	}
	return err
}

func (b *Bus) renewPledge() *link.Call {
	until := b.clock.Now().Add(pledgeLasts)
	b.pledgedUntil.Store(int64(until))
	return b.pledge(until)
}

func (b *Bus) pledge(until sale.Instant) *link.Call {
	document, _ := json.Marshal(pledge{until, b.connections.Load()}) // Two numbers cannot fail.
	return link.Command("publish", b.link.Channel(), b.nodeID+pledgeMark+string(document))
}

// Check sends a heartbeat, and fails if the earlier ones have not come back.
// That finds a connection which died in silence, or which leads to a former master.
func (b *Bus) Check() error {
	if b.current.Load() == nil || time.Since(*b.heardAt.Load()) > deafAfter {
		return errors.New("the node no longer hears its own messages")
	}
	return b.link.Run(b.renewPledge())
}

// Leave stops listening, and tells the other nodes not to miss this one. It comes after the node's last commit.
func (b *Bus) Leave() {
	_ = b.link.Run(b.pledge(0)) // Unheard, the node is taken for one that died.
	b.Close()
}

// Close stops listening.
func (b *Bus) Close() {
	if subscription := b.current.Swap(nil); subscription != nil {
		_ = subscription.Close()
	}
	b.readers.Wait()
}
