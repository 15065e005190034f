package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

const skuUpdated = `subscription($ids: [ID!]!) { skuUpdated(ids: $ids) { id name stock status } }`

func watchSkus(node *testenv.Node, transport testenv.Transport, ids ...string) testenv.Stream {
	return node.Anonymous().Subscribe(transport, skuUpdated, testenv.Vars{"ids": ids})
}

func nextSku(t *testing.T, stream testenv.Stream) string {
	t.Helper()
	sku := testenv.Await[testenv.Sku](t, stream, nil)
	return fmt.Sprint(sku.ID, " ", sku.Stock, " ", sku.Status)
}

func TestSkuUpdatedTellsEachKindOfChange(t *testing.T) {
	t.Parallel()
	// Under this policy nothing but the feed makes a node read the stock again.
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		a, b := twoNodes(shop)
		startDrop(t, testenv.Vars{}, 2, a, b)
		var streams []testenv.Stream
		for _, transport := range testenv.Transports {
			streams = append(streams, watchSkus(b, transport, "m", "new", "s", "m"))
		}
		hear := func(want ...string) {
			t.Helper()
			for _, stream := range streams {
				for _, event := range want {
					equal(t, "the event", nextSku(t, stream), event)
				}
			}
		}
		hear("m 2 ON_SALE", "s 2 ON_SALE")
		a.Buyer("ann").Buy("l")
		first := a.Buyer("ann").Buy("m")
		hear("m 1 ON_SALE")
		a.Buyer("bob").Buy("m")
		hear("m 0 SOLD_OUT")
		a.Buyer("ann").CancelOrder(first.ID)
		hear("m 1 ON_SALE")
		a.Admin().UpsertSkus(unlimited("new", 9))
		hear("new 9 ON_SALE")
		editCampaign(t, "drop", testenv.Vars{"paused": true}, a)
		for _, stream := range streams {
			equal(t, "the pause", map[string]bool{nextSku(t, stream): true, nextSku(t, stream): true}, map[string]bool{"m 1 PAUSED": true, "s 2 PAUSED": true})
		}
		a.Admin().UpsertSkus(testenv.SkuInput{"id": "s", "state": "ARCHIVED"})
		hear("s 2 ARCHIVED")

		_, tooMany := manySkus("sku", 101)
		for _, ids := range [][]string{{}, tooMany, {strings.Repeat("x", 65)}} {
			equal(t, "bad ids", testenv.Code(watchSkus(b, testenv.SSE, ids...).End(testenv.Patience)), "INVALID_INPUT")
		}
	}, testenv.Env("FLASHSALE_INVALIDATE_ON_ORDER", "none"))
}

func TestSkuUpdatedFlipsAtTheStartAndTheEnd(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		a, b := twoNodes(shop)
		a.Admin().UpsertSkus(unlimited("shoe", 5).With("startsAt", time.Now().Add(time.Hour)))
		stream := watchSkus(b, testenv.WebSocket, "shoe")
		equal(t, "at first", nextSku(t, stream), "shoe 5 UPCOMING")
		for _, flip := range []struct{ field, status string }{{"startsAt", "ON_SALE"}, {"endsAt", "ENDED"}} {
			at := time.Now().Add(700 * time.Millisecond)
			a.Admin().UpsertSkus(testenv.SkuInput{"id": "shoe", flip.field: at})
			testenv.Await(t, stream, func(sku testenv.Sku) bool { return sku.Status == flip.status })
			if early := time.Until(at); early > 10*time.Millisecond {
				t.Errorf("%s came %v early", flip.status, early)
			}
		}
	})
}

func TestSkuUpdatedInARush(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		a, b := twoNodes(shop)
		const total = 200
		a.Admin().UpsertSkus(unlimited("shoe", total))
		began := time.Now()
		stream := watchSkus(b, testenv.SSE, "shoe")
		events, stock := 0, testenv.Await[testenv.Sku](t, stream, nil).Stock
		rush(t, "shoe", "fan", total, a, b)
		testenv.Await(t, stream, func(sku testenv.Sku) bool {
			if events++; sku.Stock > stock {
				t.Errorf("the stock went back from %d to %d", stock, sku.Stock)
			}
			stock = sku.Stock
			return stock == 0
		})
		if took := time.Since(began); time.Duration(events)*100*time.Millisecond > took {
			t.Errorf("%d events in %v", events, took)
		}
	})
}

func TestAChangeIsLoadedOnceForAllItsSubscribers(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t, testenv.Env("FLASHSALE_INVALIDATE_ON_ORDER", "none"))
	sql, redis := shop.DB.Proxy(t), shop.Redis.Proxy(t)
	a, b := shop.Start(), shop.Start(testenv.Via(sql), testenv.Via(redis))
	a.Admin().UpsertSkus(unlimited("shoe", 5))
	streams := make([]testenv.Stream, 100)
	for i := range streams {
		streams[i] = watchSkus(b, testenv.Transports[i%2], "shoe")
		equal(t, "at first", nextSku(t, streams[i]), "shoe 5 ON_SALE")
	}
	// Misses are counted before they are merged, so subscribers that each asked would show even if they shared a query.
	misses := func() float64 {
		return b.Metric("flashsale_cache_lookups_total", "level", "process", "kind", "sku", "result", "miss")
	}
	before, statements := misses(), sql.Record()
	a.Buyer("ann").Buy("shoe")
	for _, stream := range streams {
		equal(t, "the change", nextSku(t, stream), "shoe 4 ON_SALE")
	}
	// The node's background work may look at the SKU too.
	if loads, queries := misses()-before, statements.Count(testenv.Containing("FROM skus"), testenv.Containing("shoe")); loads < 1 || loads > 3 || queries > 3 {
		t.Errorf("%v misses and %d queries", loads, queries)
	}

	redis.Cut()
	a.Buyer("bob").Buy("shoe")
	for _, stream := range streams {
		testenv.Await(t, stream, func(sku testenv.Sku) bool { return sku.Stock == 3 })
	}
}

func TestASlowWatcherHoldsUpNobodyAndSkipsToTheLatest(t *testing.T) {
	t.Parallel()
	node := testenv.Embedded(t).Start()
	const changes = 15
	// A few of these events fill every buffer on the way.
	node.Admin().UpsertSkus(unlimited("shoe", changes).With("description", strings.Repeat("x", 1<<20)))
	const large = `subscription { skuUpdated(ids: ["shoe"]) { id stock status a: description b: description c: description } }`
	stalled := node.Proxy(t)
	slow, quick := node.Anonymous().Via(stalled).Subscribe(testenv.SSE, large, nil), watchSkus(node, testenv.WebSocket, "shoe")
	nextSku(t, slow)
	nextSku(t, quick)
	stalled.Hang()
	for left := changes - 1; left >= 0; left-- {
		node.Buyer("ann").Buy("shoe")
		equal(t, "the other watcher's stock", testenv.Await[testenv.Sku](t, quick, nil).Stock, left)
	}
	stalled.Heal()
	events := 0
	testenv.Await(t, slow, func(sku testenv.Sku) bool {
		events++
		return sku.Stock == 0
	})
	if events >= changes {
		t.Errorf("it was sent all %d events, so it was never slow", events)
	}
}
