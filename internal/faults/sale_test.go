package faults_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"flashsale/internal/testenv"
)

// recoveryLimit only ends a run that is stuck. The report says how long recovery took.
const recoveryLimit = 2 * testenv.Patience

// sale is one run: a shop, its nodes, and the record of what happened.
type sale struct {
	*history
	t     *testing.T
	shop  *testenv.Shop
	nodes []*testenv.Node
	staff []*testenv.Client
	// keys reaches the shop's Redis directly, whatever its topology.
	keys redis.UniversalClient
	// orders counts those that a client was told of.
	orders atomic.Int64
}

// plan says how big a run is. It goes on until it has had both this many faults and this many orders.
type plan struct {
	faults            []fault
	strikes, shoppers int
	orders            int64
}

// fault is one way to break things. strike returns when the stores work again; nodes that it ended are then restarted.
type fault struct {
	name   string
	harm   harm
	strike func(d dice, i *incident)
}

// openSale starts one node for each list of options, and fills the catalog.
func openSale(t *testing.T, shop *testenv.Shop, keys redis.UniversalClient, nodes ...[]testenv.Option) *sale {
	s := &sale{t: t, shop: shop, keys: keys, history: newHistory()}
	shop = shop.With(s.receiveWebhooks()...)
	for _, options := range nodes {
		node := shop.Start(options...)
		s.nodes, s.staff = append(s.nodes, node), append(s.staff, node.Admin())
	}
	for _, c := range campaigns {
		s.mustUpsertCampaign(c)
	}
	for _, it := range slices.Concat(scarceItems, plentifulItems, []item{probeItem}) {
		s.mustUpsert(0, it.input())
	}
	return s
}

func (s *sale) mustUpsert(node int, input testenv.SkuInput) {
	s.t.Helper()
	if !within(testenv.Patience, func() bool { return s.upsert(s.t.Context(), node, input) }) {
		s.t.Fatalf("the edit %v is not taken", input)
	}
}

func (s *sale) mustUpsertCampaign(c campaign) {
	s.t.Helper()
	if !within(testenv.Patience, func() bool { return s.upsertCampaign(0, c.input()) }) {
		s.t.Fatalf("the campaign %s is not taken", c.id)
	}
}

// play runs the sale to its end and judges it.
func (s *sale) play(p plan) *verdict {
	d := newDice(0)
	stop := s.startCrowd(p.shoppers)
	s.t.Cleanup(stop)
	// Drawing from a shuffled deck gives every kind of fault its turn even in a short run.
	var deck []int
	for len(s.incidents) < p.strikes || s.orders.Load() < p.orders {
		if len(deck) == 0 {
			deck = d.Perm(len(p.faults))
		}
		rest(s.t.Context(), d.millis(200, 900))
		s.suffer(d, p.faults[deck[0]])
		deck = deck[1:]
	}
	rest(s.t.Context(), time.Second)
	stop()

	v := &verdict{history: s.history, found: map[rule][]string{}, excused: map[string]int{}}
	s.awaitQuiet(v)
	s.suffer(d, fault{"stale gates put back", 0, s.ambush})
	s.buyTheRest(v)
	s.checkNews(v)
	b := s.readBooks()
	v.judge(b)
	// The checker owes nothing to the audit. This shows that the audit raises no false alarm after all those faults.
	if result := s.shop.Run("audit"); result.Code != 0 {
		v.add(badAudit, "%s%s", result.Stdout, result.Stderr)
	}
	s.t.Log(s.report(v, b))
	return v
}

func (s *sale) suffer(d dice, f fault) {
	i := &incident{name: f.name, harm: f.harm, began: time.Now()}
	s.incidents = append(s.incidents, i)
	f.strike(d, i)
	i.ended = time.Now()
	for _, node := range s.nodes {
		if !node.Running() {
			node.Start()
		}
	}
	for n, node := range s.nodes {
		testenv.Eventually(s.t, recoveryLimit, func() error {
			if body := node.Ready(); !strings.Contains(body, `"status":"ok"`) {
				return fmt.Errorf("after %q, node %d says %s", f.name, n, body)
			}
			p := s.newPurchase(fmt.Sprint("probe-", s.orders.Load()), probeItem.id)
			if a := s.ask(s.t.Context(), p, request{action: place, node: n, quantity: 1}); a.order.status != confirmed {
				return fmt.Errorf("after %q, node %d answers an order with %+v", f.name, n, a)
			}
			return nil
		})
	}
	i.recovered = time.Now()
}

func (s *sale) kill(node int, i *incident) {
	s.nodes[node].Kill()
	i.killed = append(i.killed, node)
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}
