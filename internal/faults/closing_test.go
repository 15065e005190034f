package faults_test

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"flashsale/internal/testenv"
)

// promised is how long the product may take to put a free unit back on sale, or to commit a dead node's orders.
const promised = 10 * time.Second

// within repeats try until it succeeds, or until an attempt that began after the limit has failed.
func within(limit time.Duration, try func() bool) bool {
	for deadline := time.Now().Add(limit); ; time.Sleep(100 * time.Millisecond) {
		if late := time.Now().After(deadline); try() {
			return true
		} else if late {
			return false
		}
	}
}

// awaitQuiet waits until no order is on its way to SQL and no hold is running. It only reads, so it repairs nothing.
func (s *sale) awaitQuiet(v *verdict) {
	// Nobody knows the id of an order whose node died before it answered, so those are simply given their time.
	for _, i := range s.incidents {
		if len(i.killed) > 0 {
			time.Sleep(time.Until(i.recovered.Add(promised / 2)))
		}
	}
	b := s.readBooks()
	for _, p := range s.purchases {
		if p.id() == "" || len(b.orders[p.identity]) > 0 {
			continue
		}
		if !within(promised-time.Since(b.at), func() bool {
			a := s.ask(s.t.Context(), p, request{action: read})
			return a.order.settled() || a.code == "NOT_FOUND"
		}) {
			v.blame(leftPending, p, "it has not settled")
		}
	}
	var holds int
	if !within(testenv.Patience, func() bool {
		err := s.shop.DB.QueryRow("SELECT COUNT(*) FROM orders WHERE status = 'CONFIRMED' AND expires_us IS NOT NULL").Scan(&holds)
		return err == nil && holds == 0
	}) {
		v.add(stranded, "%d holds never expire", holds)
	}
}

// buyTheRest buys every unit that SQL says is free. Each is paid for, or an expiry would let one unit count twice.
func (s *sale) buyTheRest(v *verdict) {
	b := s.readBooks()
	taken := b.unitsTaken()
	var buying sync.WaitGroup
	for id, sku := range b.skus {
		buying.Go(func() {
			free, attempts := sku.total-taken[id], 0
			if !within(promised, func() bool {
				for free > 0 {
					attempts++
					p, node := s.newPurchase(fmt.Sprint("last-", id, "-", attempts), id), attempts%len(s.nodes)
					quantity := min(free, cmp.Or(sku.limit, free), cmp.Or(sku.campaignLimit, free))
					if s.insist(p, request{action: place, node: node, quantity: quantity}).status != confirmed ||
						s.insist(p, request{action: pay, node: node, reference: "last"}).status != paid {
						return false
					}
					free -= quantity
				}
				return true
			}) {
				v.add(stranded, "%d free units of %s cannot be bought", free, id)
			}
		})
	}
	buying.Wait()
}

// insist repeats a request until its outcome is known.
func (s *sale) insist(p *purchase, r request) (order state) {
	within(promised, func() bool {
		a := s.ask(s.t.Context(), p, r)
		order = a.order
		return a.code != unknown && order.status != pending
	})
	return order
}

// checkNews shows that what each node commits still reaches every node's subscribers and caches.
func (s *sale) checkNews(v *verdict) {
	for from := range s.nodes {
		id := fmt.Sprint("news-", from)
		s.mustUpsert(from, item{id: id, total: 5}.input())
		p := s.newPurchase(id, id)
		if s.insist(p, request{action: place, node: from, quantity: 2}).status != confirmed {
			v.blame(stranded, p, "a new SKU cannot be bought")
			continue
		}
		everyNodeShows := func(stock int, price string) {
			for n, node := range s.nodes {
				var sku *testenv.Sku
				if !within(promised, func() bool {
					sku, _ = node.Anonymous().TrySku(s.t.Context(), id)
					return sku != nil && sku.Stock == stock && sku.Price.Amount == price
				}) {
					v.add(stale, "node %d shows %+v, not %d at %s", n, sku, stock, price)
				}
			}
		}
		everyNodeShows(3, "19.99")
		var streams []testenv.Stream
		for n, node := range s.nodes {
			stream := node.Buyer(p.buyer).Subscribe(testenv.Transports[n%2], testenv.OrderUpdated, testenv.Vars{"id": p.id()})
			testenv.AwaitStatus(s.t, stream, confirmed)
			streams = append(streams, stream)
		}
		s.insist(p, request{action: cancel, node: from})
		s.mustUpsert(from, testenv.SkuInput{"id": id, "price": testenv.USD("7.00")})
		for _, stream := range streams {
			testenv.AwaitStatus(s.t, stream, cancelled)
			stream.Close()
		}
		everyNodeShows(5, "7.00")
	}
}
