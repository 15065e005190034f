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
)

// Bus hands every change to the listeners. Redis drops a message only along with the subscriber's
// connection, and that takes the link down; so within one link.Period a node misses nothing.
type Bus struct {
	link      *link.Link
	nodeID    string
	listeners []func(sale.Change)

	heardAt atomic.Pointer[time.Time]
	current atomic.Pointer[redis.PubSub]
	readers sync.WaitGroup
}

// NewBus makes a bus that does not listen yet.
func NewBus(l *link.Link) *Bus { return &Bus{link: l, nodeID: rand.Text()[:nodeIDLength]} }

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
			var change sale.Change
			if err := json.Unmarshal([]byte(message.Payload[nodeIDLength:]), &change); err != nil {
				return fmt.Errorf("a message from another node cannot be read: %w", err)
			}
			b.Apply(change)
		}
	}
}

// Check sends this node a message, and fails if the earlier ones have not come back.
// That finds a connection which died in silence, or which leads to a former master.
func (b *Bus) Check() error {
	if b.current.Load() == nil || time.Since(*b.heardAt.Load()) > deafAfter {
		return errors.New("the node no longer hears its own messages")
	}
	return b.link.Run(link.Command("publish", b.link.Channel(), b.nodeID))
}

// Close stops listening.
func (b *Bus) Close() {
	if subscription := b.current.Swap(nil); subscription != nil {
		_ = subscription.Close()
	}
	b.readers.Wait()
}
