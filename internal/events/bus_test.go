package events

import (
	"reflect"
	"testing"
	"time"

	"flashsale/internal/embedded"
	"flashsale/internal/link"
	"flashsale/internal/sale"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func next[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(30 * time.Second):
		t.Fatal("nothing came")
	}
	return value
}

type wallClock struct{}

func (wallClock) Now() sale.Instant { return sale.InstantOf(time.Now()) }

func listening(t *testing.T, url string) (*Bus, <-chan sale.Change) {
	t.Helper()
	client, err := link.NewClient(url, link.Single)
	check(t, err)
	bus, heard := NewBus(link.New(client, link.NewKeys(sale.Deployment{ID: "shop", Partitions: 1}), 1), wallClock{}), make(chan sale.Change, 10)
	t.Cleanup(func() {
		bus.Close()
		_ = client.Close()
	})
	bus.OnChange(func(change sale.Change) { heard <- change })
	check(t, bus.Listen())
	bus.link.Restore()
	return bus, heard
}

func TestBus(t *testing.T) {
	server, err := embedded.Folder(t.TempDir()).StartRedis()
	check(t, err)
	t.Cleanup(func() { _ = server.Close() })
	a, heardByA := listening(t, server.URL)
	b, heardByB := listening(t, server.URL)
	fromA, fromB := changeOf("1", "ann", 1), sale.Change{Skus: []sale.SkuChange{{Sku: &sale.Sku{ID: "shoe", Version: 2}, Cause: sale.Flipped}}}

	check(t, a.Check())
	check(t, a.link.Run(a.Publish(fromA), b.Publish(fromB)))
	if got := next(t, heardByB); !reflect.DeepEqual(got, fromA) {
		t.Errorf("the other node heard %+v", got)
	}
	if got := next(t, heardByA); !reflect.DeepEqual(got, fromB) {
		t.Errorf("a node heard %+v, and not just the other's news", got)
	}

	// News that cannot be read is a gap, after which nothing cached may be trusted.
	period := b.link.Period()
	check(t, a.link.Run(link.Command("publish", a.link.Channel(), a.nodeID+"{")))
	next(t, period.Ended)
	if b.link.Period().Up || b.Check() == nil {
		t.Error("the link is still up")
	}
}
