package events

import (
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"flashsale/internal/sale"
	"flashsale/internal/testenv/property"
)

func changeOf(id, buyer string, version int) sale.Change {
	return sale.Change{Orders: []*sale.Order{{ID: id, BuyerID: buyer, Version: version}}}
}

func TestWatchersGetOnlyTheirTopic(t *testing.T) {
	hub := NewHub()
	closed := hub.Watch(Topic{})
	want := map[*Watcher][]string{
		hub.Watch(Topic{}):               {"1", "2", "3"},
		hub.Watch(Topic{BuyerID: "ann"}): {"1", "3"},
		hub.Watch(Topic{OrderID: "2"}):   {"2"},
		hub.Watch(Topic{BuyerID: "2"}):   nil,
		closed:                           nil,
	}
	closed.Close()
	for i, buyer := range []string{"ann", "Ann", "ann"} {
		hub.Apply(changeOf(strconv.Itoa(i+1), buyer, 1), 1)
	}

	for watcher, ids := range want {
		orders, complete := watcher.Take()
		if !complete || !slices.EqualFunc(orders, ids, func(o *sale.Order, id string) bool { return o.ID == id }) || len(watcher.Ready) != min(len(ids), 1) {
			t.Errorf("%+v got %d orders and %d signals, want %q", watcher.topic, len(orders), len(watcher.Ready), ids)
		}
		watcher.Close()
	}
	if len(hub.watchers) != 0 {
		t.Errorf("%d topics are left", len(hub.watchers))
	}
}

func TestVersionsOnlyRiseAndTheLatestArrives(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		hub := NewHub()
		watcher := hub.Watch(Topic{})
		versions := rapid.SliceOfN(rapid.IntRange(1, 5), 1, 20).Draw(t, "versions")
		for _, version := range versions {
			hub.Apply(changeOf("1", "ann", version), 1)
		}
		orders, _ := watcher.Take()
		last := 0
		for _, order := range orders {
			if order.Version <= last {
				t.Fatalf("version %d came after %d", order.Version, last)
			}
			last = order.Version
		}
		if last != slices.Max(versions) {
			t.Fatalf("the last version is %d", last)
		}
	})
}

func TestAWatcherThatFallsBehindIsToldAndHoldsUpNobody(t *testing.T) {
	hub := NewHub()
	stuck, reading := hub.Watch(Topic{}), hub.Watch(Topic{})
	for i := range remembered + 1 {
		hub.Apply(changeOf(strconv.Itoa(i), "ann", 1), 1)
		if orders, complete := reading.Take(); len(orders) != 1 || !complete {
			t.Fatalf("at order %d the reader got %d, %v", i, len(orders), complete)
		}
	}
	if orders, complete := stuck.Take(); len(orders) != 0 || complete {
		t.Errorf("the stuck watcher got %d, %v", len(orders), complete)
	}

	// The hub has just begun a new generation of its memory.
	hub.Apply(changeOf(strconv.Itoa(remembered-1), "ann", 1), 1)
	if orders, _ := reading.Take(); len(orders) != 0 {
		t.Error("a recent order arrived twice")
	}
}

func TestAnOrderPlacedAgainAfterARestoreIsNews(t *testing.T) {
	hub := NewHub()
	watcher := hub.Watch(Topic{})
	hub.Apply(changeOf("1", "ann", 2), 1)
	hub.Apply(changeOf("1", "ann", 1), 2)
	if orders, _ := watcher.Take(); len(orders) != 2 {
		t.Errorf("got %d orders, want 2", len(orders))
	}
}
