package faults_test

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/redis/go-redis/v9"

	"flashsale/internal/testenv"
)

func (s *sale) findKeys(pattern string) (keys []string) {
	cluster, clustered := s.keys.(*redis.ClusterClient)
	if !clustered {
		return must(s.keys.Keys(s.t.Context(), pattern).Result())(s.t)
	}
	var mu sync.Mutex
	// A master that was killed is still listed, and holds nothing that counts.
	_ = cluster.ForEachMaster(s.t.Context(), func(ctx context.Context, master *redis.Client) error {
		found, err := master.Keys(ctx, pattern).Result()
		mu.Lock()
		defer mu.Unlock()
		keys = append(keys, found...)
		return err
	})
	return keys
}

// copyKeys dumps those of the keys that still exist, and gives the function that puts the copies back.
func (s *sale) copyKeys(i *incident, keys []string) (restore func()) {
	ctx := s.t.Context()
	var restores [][]any
	for _, key := range keys {
		life := max(must(s.keys.PTTL(ctx, key).Result())(s.t), 0)
		if dump, err := s.keys.Dump(ctx, key).Result(); !errors.Is(err, redis.Nil) {
			restores = append(restores, []any{"restore", key, life.Milliseconds(), must(dump, err)(s.t), "replace"})
			i.forged = append(i.forged, key)
		}
	}
	return func() {
		for _, command := range restores {
			must(s.keys.Do(ctx, command...).Result())(s.t)
		}
	}
}

// ambush makes gates wrong in the four ways that each have a single safeguard behind them, when no other
// traffic is left to mend them by chance. Each is done several times, since the reconciler may get there first.
func (s *sale) ambush(d dice, i *incident) {
	// The repeat is answered only once the gate has heard of the commit.
	order := func(p *purchase) {
		node := d.IntN(len(s.nodes))
		for range 2 {
			s.ask(s.t.Context(), p, request{action: place, node: node, quantity: 1})
		}
	}
	// sellOne opens a SKU, sells a unit, and copies its gate.
	sellOne := func(sku string, total int) (restore func()) {
		s.mustUpsert(0, item{id: sku, total: total}.input())
		order(s.newPurchase("first-"+sku, sku))
		gates := s.findKeys("*gate:" + sku)
		if len(gates) != 1 {
			s.t.Fatalf("want one gate for %s, found %q", sku, gates)
		}
		return s.copyKeys(i, gates)
	}
	for round := range 3 {
		// The gate forgets an order, and takes its retry for a new one.
		sku := fmt.Sprint("forgetful-", round)
		restore := sellOne(sku, 5)
		p := s.newPurchase("second-"+sku, sku)
		order(p)
		restore()
		order(p)

		// The gate offers a unit that has been sold.
		sku = fmt.Sprint("generous-", round)
		restore = sellOne(sku, 2)
		order(s.newPurchase("second-"+sku, sku))
		restore()
		order(s.newPurchase("third-"+sku, sku))

		// The gate stays sold out after a restock.
		sku = fmt.Sprint("stingy-", round)
		restore = sellOne(sku, 1)
		s.mustUpsert(0, testenv.SkuInput{"id": sku, "total": 3})
		restore()

		// The gates forget what a buyer holds across a campaign.
		pair := campaign{fmt.Sprint("pair-", round), 1}
		s.mustUpsertCampaign(pair)
		for _, sku := range []string{"left-" + pair.id, "right-" + pair.id} {
			s.mustUpsert(0, item{id: sku, total: 2, campaign: pair.id}.input())
			for _, key := range s.findKeys("*holdings:*:" + pair.id) {
				must(s.keys.Unlink(s.t.Context(), key).Result())(s.t)
			}
			order(s.newPurchase("greedy", sku))
		}
	}
}
