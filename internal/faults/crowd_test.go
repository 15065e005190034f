package faults_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"flashsale/internal/testenv"
)

// item is a SKU's fixed terms. Zero means no limit, or no hold.
type item struct {
	id                        string
	total, limit, holdSeconds int
	campaign                  string
}

// campaign is a group of items. Zero means no limit across them.
type campaign struct {
	id    string
	limit int
}

const (
	plenty = 900_000
	// visitsPerSecond keeps a run's size, and so its length, from growing with the machine's speed.
	visitsPerSecond = 1500
)

var (
	// scarceItems sell out and come back all through a sale.
	scarceItems = []item{
		{"scarce-a", 10, 1, 0, ""}, {"scarce-b", 20, 2, 1, ""}, {"scarce-c", 30, 3, 2, ""}, {"scarce-d", 5, 0, 1, ""}, {"scarce-e", 40, 0, 0, ""},
		{"size-s", 15, 1, 1, "sizes"}, {"size-m", 40, 2, 0, "sizes"}, {"size-l", 30, 0, 2, "sizes"},
	}
	// plentifulItems keep orders flowing meanwhile.
	plentifulItems = []item{{"plenty-a", plenty, 0, 0, ""}, {"plenty-b", plenty, 0, 2, ""}, {"plenty-c", plenty, 0, 0, ""}, {"plenty-d", plenty, 0, 0, "tour"}}
	campaigns      = []campaign{{"sizes", 2}, {"tour", 0}}
	// probeItem is what a node has to sell to count as recovered.
	probeItem = item{id: "probe", total: plenty}
)

func (i item) input() testenv.SkuInput {
	input := testenv.NewSku(i.id, i.total).With("perBuyerLimit", nil)
	if i.limit > 0 {
		input["perBuyerLimit"] = i.limit
	}
	if i.holdSeconds > 0 {
		input["holdSeconds"] = i.holdSeconds
	}
	if i.campaign != "" {
		input["campaignId"] = i.campaign
	}
	return input
}

func (c campaign) input() testenv.Vars {
	input := testenv.Vars{"id": c.id, "name": c.id}
	if c.limit > 0 {
		input["perBuyerLimit"] = c.limit
	}
	return input
}

// dice is one goroutine's source of choices.
type dice struct{ *rand.Rand }

func newDice(stream int) dice { return dice{rand.New(rand.NewPCG(*seed, uint64(stream)))} }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func (d dice) millis(least, most int) time.Duration {
	return time.Duration(least+d.IntN(most-least+1)) * time.Millisecond
}

func pick[T any](d dice, from []T) T { return from[d.IntN(len(from))] }

func rest(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// startCrowd sets shoppers and staff to work until stop is called.
func (s *sale) startCrowd(shoppers int) (stop func()) {
	ctx, end := context.WithCancel(s.t.Context())
	var crowd sync.WaitGroup
	pace := rate.NewLimiter(visitsPerSecond, shoppers)
	for i := range shoppers {
		crowd.Go(func() {
			sh := shopper{sale: s, dice: newDice(1000 + i)}
			for pace.Wait(ctx) == nil {
				sh.shop(ctx)
			}
		})
	}
	for i, it := range scarceItems {
		crowd.Go(func() { s.manage(ctx, newDice(100+i), it) })
	}
	for i, c := range campaigns {
		crowd.Go(func() {
			for d := newDice(200 + i); ctx.Err() == nil; rest(ctx, d.millis(1000, 4000)) {
				s.pause(d, group{campaign: c.id}, func(node int, paused bool) bool {
					return s.upsertCampaign(node, testenv.Vars{"id": c.id, "paused": paused})
				})
			}
		})
	}
	return func() {
		end()
		crowd.Wait()
	}
}

// manage restocks and edits one SKU, and leaves it on sale.
func (s *sale) manage(ctx context.Context, d dice, it item) {
	for total := it.total; ctx.Err() == nil; rest(ctx, d.millis(100, 600)) {
		node, edit := d.IntN(len(s.nodes)), testenv.SkuInput{"id": it.id}
		sku, _ := s.staff[node].TrySku(ctx, it.id)
		switch {
		case sku != nil && sku.Stock == 0 && d.chance(60):
			total += 1 + d.IntN(it.total)
			s.upsert(ctx, node, edit.With("total", total))
		case sku != nil && d.chance(10):
			// A cut that races with the buyers for the last units.
			s.upsert(ctx, node, edit.With("total", sku.Total-sku.Stock))
		case d.chance(10):
			s.pause(d, group{sku: it.id}, func(node int, paused bool) bool {
				return s.upsert(s.t.Context(), node, edit.With("state", map[bool]string{true: "PAUSED", false: "ACTIVE"}[paused]))
			})
		case d.chance(30):
			s.upsert(ctx, node, edit.With("price", testenv.USD(fmt.Sprintf("%d.99", d.IntN(50)))))
		}
	}
}

// pause stops a sale for a moment. Both edits are awaited even past the run's end, so that the pause cannot arrive last.
func (s *sale) pause(d dice, of group, set func(node int, paused bool) bool) {
	ctx := s.t.Context()
	if set(d.IntN(len(s.nodes)), true) {
		from := time.Now()
		rest(ctx, d.millis(0, 400))
		s.notePause(of, from)
	}
	for !set(d.IntN(len(s.nodes)), false) && ctx.Err() == nil {
		rest(ctx, 50*time.Millisecond)
	}
}

// shopper plays one buyer after another, and their payment provider too.
type shopper struct {
	*sale
	dice
	// earlier is a sample of orders to come back to.
	earlier []*purchase
}

func (sh *shopper) shop(ctx context.Context) {
	// Some give up on a slow node, and so leave their request in doubt.
	ctx, giveUp := context.WithTimeout(ctx, pick(sh.dice, []time.Duration{400 * time.Millisecond, time.Second, 7 * time.Second}))
	defer giveUp()
	if len(sh.earlier) > 0 && sh.chance(15) {
		sh.revisit(ctx, pick(sh.dice, sh.earlier))
		return
	}

	buyer, sku, attention := fmt.Sprint("buyer-", sh.IntN(5000)), pick(sh.dice, plentifulItems).id, 20
	if sh.chance(30) {
		// A few buyers at a time, so that they run into their limits.
		buyer, sku, attention = fmt.Sprint("fan-", int(time.Since(sh.began).Seconds())*10+sh.IntN(40)), pick(sh.dice, scarceItems).id, 75
	}
	p := sh.newPurchase(buyer, sku)
	r := sh.placing(1 + sh.IntN(5)/3 + sh.IntN(10)/9)
	if sh.chance(5) {
		sh.race(ctx, p, r, sh.placing(r.quantity+sh.IntN(2)))
	} else {
		for sh.ask(ctx, p, r).code == unknown && ctx.Err() == nil && sh.chance(80) {
			rest(ctx, sh.millis(10, 100))
			r = sh.placing(r.quantity)
		}
	}
	if p.id() == "" {
		if sh.chance(5) {
			sh.remember(p)
		}
		return
	}
	// The others are never asked about again, so that no retry makes up for a recovery that failed.
	for ctx.Err() == nil && sh.chance(attention) {
		sh.revisit(ctx, p)
	}
	if sh.chance(attention) {
		sh.remember(p)
	}
}

func (sh *shopper) remember(p *purchase) {
	if len(sh.earlier) < 30 {
		sh.earlier = append(sh.earlier, p)
	} else {
		sh.earlier[sh.IntN(len(sh.earlier))] = p
	}
}

func (sh *shopper) anyNode(a action) request { return request{action: a, node: sh.IntN(len(sh.nodes))} }

func (sh *shopper) placing(quantity int) request {
	r := sh.anyNode(place)
	r.quantity, r.noWait = quantity, sh.chance(40)
	return r
}

func (sh *shopper) paying() request {
	r := sh.anyNode(pay)
	r.reference = fmt.Sprint("payment-", sh.IntN(3))
	return r
}

func (sh *shopper) revisit(ctx context.Context, p *purchase) {
	quantity := p.first(func(answer) bool { return true }).quantity
	switch n := sh.IntN(100); {
	case n < 25 || p.id() == "":
		sh.ask(ctx, p, sh.placing(quantity))
	case n < 30:
		sh.ask(ctx, p, sh.placing(quantity+1))
	case n < 40:
		sh.ask(ctx, p, sh.anyNode(read))
	case n < 43:
		sh.follow(ctx, p, sh.IntN(len(sh.nodes)), pick(sh.dice, testenv.Transports))
	case n < 60:
		sh.ask(ctx, p, sh.paying())
	case n < 75:
		sh.ask(ctx, p, sh.anyNode(cancel))
	case n < 90:
		r := sh.anyNode(refund)
		r.restock = sh.chance(70)
		sh.ask(ctx, p, r)
	default:
		sh.race(ctx, p, sh.paying(), sh.paying(), sh.anyNode(cancel))
	}
}

func (sh *shopper) race(ctx context.Context, p *purchase, requests ...request) {
	var racing sync.WaitGroup
	for _, r := range requests {
		racing.Go(func() { sh.ask(ctx, p, r) })
	}
	racing.Wait()
}
