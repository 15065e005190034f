package audit_test

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"flashsale/internal/cli"
	"flashsale/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, cli.Main) }

func passes(t *testing.T, shop *testenv.Shop) string {
	t.Helper()
	result := shop.For(t).Run("audit")
	if result.Code != 0 || !strings.Contains(result.Stdout, "ok: ") {
		t.Fatalf("a sound shop failed its audit: %+v", result)
	}
	return result.Stdout
}

func fails(t *testing.T, shop *testenv.Shop, wants ...string) {
	t.Helper()
	result := shop.For(t).Run("audit", "--patience=0")
	for _, want := range wants {
		if result.Code != 1 || !strings.Contains(result.Stdout+result.Stderr, want) {
			t.Errorf("want status 1 and %q, got %+v", want, result)
		}
	}
}

func execute(t *testing.T, shop *testenv.Shop, statements ...string) {
	t.Helper()
	var db *sql.DB
	if shop.IsEmbedded() {
		db, _ = sql.Open("sqlite", filepath.Join(shop.DataDir, "shop.db")) // The first statement reports any fault.
		defer db.Close()
	} else {
		db = shop.DB.DB
	}
	for _, statement := range statements {
		if _, err := db.ExecContext(t.Context(), statement); err != nil {
			t.Fatal(statement, err)
		}
	}
}

// soldShop sells one unit of each SKU to ann and one to bob, and stops its node so that nothing mends damage.
func soldShop(t *testing.T, shop *testenv.Shop, skus ...string) (node *testenv.Node, annsOrders map[string]string) {
	t.Helper()
	node, annsOrders = shop.Start(), map[string]string{}
	for _, sku := range skus {
		node.Admin().UpsertSkus(testenv.NewSku(sku, 5))
		annsOrders[sku] = node.Buyer("ann").Buy(sku).ID
		node.Buyer("bob").Buy(sku)
	}
	if err := node.Stop(); err != nil {
		t.Fatal(err)
	}
	passes(t, shop)
	return node, annsOrders
}

func TestBusySaleRaisesNoAlarm(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		nodes := []*testenv.Node{shop.Start()}
		if !shop.IsEmbedded() {
			nodes = append(nodes, shop.Start())
		}
		openCampaign(t, nodes[0], "drop", 3)
		nodes[0].Admin().UpsertSkus(testenv.NewSku("open", 1_000_000).With("perBuyerLimit", nil),
			testenv.NewSku("scarce", 5).With("perBuyerLimit", 2).With("holdSeconds", 1).With("campaignId", "drop"))
		ctx, stop := context.WithCancel(t.Context())
		var sale sync.WaitGroup
		defer sale.Wait()
		defer stop()
		var confirmed atomic.Int64
		for b := range 6 {
			node := nodes[b%len(nodes)]
			buyer, staff := node.Buyer(fmt.Sprint("buyer", b)), node.Admin()
			sale.Go(func() {
				// Refusals and errors are part of a sale, and change nothing that the audit may say.
				for i := 0; ctx.Err() == nil; i++ {
					placed, _ := buyer.TryPlaceOrder(ctx, testenv.OrderInput{Sku: []string{"open", "scarce"}[i%2]})
					if b == 0 && i%10 == 0 {
						_, _ = staff.TryUpsertSkus(ctx, testenv.SkuInput{"id": "scarce", "total": 5 + i, "perBuyerLimit": 1 + i%3})
						_, _ = staff.TryPost(ctx, upsertCampaign, testenv.Vars{"in": testenv.Vars{"id": "drop", "perBuyerLimit": 1 + i%4, "paused": i%30 == 20}})
					}
					if placed.Order == nil {
						continue
					}
					confirmed.Add(1)
					if id := placed.Order.ID; i%5 < 2 {
						_, _ = buyer.TryCancelOrder(ctx, id)
					} else if i%5 < 4 {
						_, _ = staff.TryMarkOrderPaid(ctx, id, "pay")
						_, _ = staff.TryMarkOrderRefunded(ctx, id, i%3 == 0)
					}
				}
			})
		}
		deadline := time.Now().Add(2 * testenv.Patience)
		for audits := 0; audits < 3 || confirmed.Load() < 200; audits++ {
			if passes(t, shop); time.Now().After(deadline) {
				t.Fatal("the sale stalled")
			}
		}
		stop()
		sale.Wait()
		if verdict := passes(t, shop); !strings.Contains(verdict, "open gates: 2") {
			t.Errorf("the gates were not audited: %s", verdict)
		}
	})
}

func TestLoweredLimitIsOnlyANote(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		node := shop.Start()
		node.Admin().UpsertSkus(testenv.NewSku("shoe", 5).With("perBuyerLimit", 2))
		node.Buyer("ann").Buy("shoe")
		second := node.Buyer("ann").Buy("shoe")
		node.Admin().UpsertSkus(testenv.SkuInput{"id": "shoe", "perBuyerLimit": 1})
		node.Admin().MarkOrderPaid(second.ID, "pay")
		node.Buyer("bob").Buy("shoe")
		if out := passes(t, shop); !strings.Contains(out, "may have been lowered") {
			t.Errorf("no note: %s", out)
		}
		_ = node.Stop()
		execute(t, shop, "UPDATE orders SET buyer_id = 'ann' WHERE buyer_id = 'bob'")
		fails(t, shop, `buyer "ann" holds 3 units of SKU "shoe"`)
	})
}

func TestDamageInSQLIsCaught(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		soldShop(t, shop, "stranded", "oversold", "versions", "limit", "gone", "hold")
		execute(t, shop, "UPDATE orders SET expires_us = 1 WHERE sku_id = 'hold'", "INSERT INTO outbox VALUES (1, 1, x'7b7d')")
		if overdue := []string{"2 holds should have expired", "outbox rows have waited"}; !shop.IsEmbedded() {
			fails(t, shop, overdue...)
		} else if out := passes(t, shop); !strings.Contains(out, "note: sql: "+overdue[0]) {
			t.Errorf("a stopped embedded shop's overdue holds are not noted: %s", out)
		}
		removeGuard := "ALTER TABLE orders DROP FOREIGN KEY orders_keep_their_sku"
		if shop.IsEmbedded() {
			removeGuard = "DROP TRIGGER orders_keep_their_sku"
		}
		execute(t, shop, removeGuard,
			"UPDATE skus SET taken = 3, seal = seal + 1 WHERE id = 'stranded'",
			"UPDATE orders SET quantity = 3 WHERE sku_id = 'oversold'",
			"UPDATE orders SET version = 2 WHERE sku_id = 'versions'",
			"UPDATE orders SET buyer_id = 'ann' WHERE sku_id = 'limit'",
			"INSERT INTO paid_units VALUES ('hold', 1, 0)",
			"UPDATE skus SET sealed_id = NULL WHERE id = 'gone'",
			"DELETE FROM skus WHERE id = 'gone'")
		fails(t, shop, `"stranded" has taken = 3, but its orders take 2`, `"oversold" is oversold: 6 units are taken of 5`,
			`"versions" has order_versions = 2`, `buyer "ann" holds 2 units of SKU "limit"`, `"gone" does not exist`,
			`"hold" has 1 units paid and 0 written off in paid_units, but 0 and 0`)
	})
}

func TestDamageInRedisIsCaughtAndResyncMendsIt(t *testing.T) {
	t.Parallel()
	const stranger = "o000000000000000000000000"
	damage := []struct {
		sku, want string
		command   []any // The gate's key follows the name, and ANN stands for the field of her order.
	}{
		{"total", `differs from SQL: total is "2", not "5"`, []any{"hset", "total", 2}},
		{"used", `differs from SQL: used is "5", not "2"`, []any{"hset", "used", 5}},
		{"paused", `differs from SQL: state is "PAUSED"`, []any{"hset", "state", "PAUSED"}},
		{"ahead", "is ahead of SQL", []any{"hset", "version", 99}},
		{"behind", "is behind SQL", []any{"hset", "version", 1}},
		{"flight", "keeps 3 units for pending orders, but 0 are queued", []any{"hset", "used", 5, "flight", 3}},
		{"orphan", "has order " + stranger[1:] + " as pending", []any{"hset", stranger, "0 1 1 1"}},
		{"phantom", "has order " + stranger[1:] + ", which is not in SQL", []any{"hset", stranger, "1 1 1"}},
		{"changed", "has order", []any{"hset", "ANN", "1 0 0"}},
		{"forgotten", "lacks order", []any{"hdel", "ANN"}},
		{"barred", `counts 1 units for buyer "eve", who holds 0`, []any{"hset", "beve", 1}},
		{"freed", `counts 0 units for buyer "bob", who holds 1`, []any{"hdel", "bbob"}},
	}
	var skus, wants []string
	for _, d := range damage {
		skus, wants = append(skus, d.sku), append(wants, fmt.Sprintf("SKU %q %s", d.sku, d.want))
	}
	shop := testenv.Real(t)
	node, annsOrders := soldShop(t, shop, skus...)
	for _, d := range damage {
		command := append([]any{d.command[0], gateKey(t, shop, d.sku)}, d.command[1:]...)
		if command[2] == "ANN" {
			command[2] = "o" + annsOrders[d.sku]
		}
		if err := shop.Redis.Client.Do(t.Context(), command...).Err(); err != nil {
			t.Fatal(err)
		}
	}
	fails(t, shop, wants...)
	fails(t, shop, wants...) // The first audit mended nothing.

	shop.MustRun("resync")
	passes(t, shop)
	node.Start()
	for _, sku := range skus {
		node.Buyer("eve").Buy(sku)
	}
	testenv.Eventually(t, testenv.Patience, func() error {
		if out := passes(t, shop); !strings.Contains(out, fmt.Sprint("open gates: ", len(skus))) {
			return fmt.Errorf("not every gate is rebuilt: %s", out)
		}
		return nil
	})
}

func gateKey(t *testing.T, shop *testenv.Shop, sku string) string {
	t.Helper()
	keys := shop.Redis.Client.Keys(t.Context(), "*:gate:"+sku).Val()
	if len(keys) != 1 {
		t.Fatalf("the gates of %s are %q", sku, keys)
	}
	return keys[0]
}

func TestStuckQueueAndUnreachableRedis(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	soldShop(t, shop, "shoe")
	queue := strings.TrimSuffix(gateKey(t, shop, "shoe"), "gate:shoe") + "queue"
	shop.Redis.Client.HSet(t.Context(), queue, "stranger", "shoe")
	fails(t, shop, "is stuck at entry stranger")

	epoch := func() (n int64) {
		if err := shop.DB.QueryRowContext(t.Context(), "SELECT epoch FROM deployment").Scan(&n); err != nil {
			t.Fatal(err)
		}
		return n
	}
	before := epoch()
	shop.Redis.Kill()
	fails(t, shop, "only SQL was audited (differences: 0): redis is unreachable")
	shop.Redis.Start()
	if passes(t, shop); epoch() != before {
		t.Error("the audit changed the epoch")
	}
}

func TestCluster(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t, "--cluster-enabled", "yes", "--cluster-port", fmt.Sprint(testenv.FreePort(t)), "--cluster-announce-ip", "127.0.0.1")
	if err := server.Client.Do(t.Context(), "cluster", "addslotsrange", 0, 16383).Err(); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, testenv.Patience, func() error { return server.Client.Set(t.Context(), "up", 1, time.Second).Err() })
	shop := testenv.Real(t, testenv.Env("FLASHSALE_REDIS_URL", server.URL), testenv.Env("FLASHSALE_REDIS_MODE", "cluster"))
	shop.Redis = server
	soldShop(t, shop, "a", "b", "c")
	server.Client.HSet(t.Context(), gateKey(t, shop, "b"), "bann", 7)
	fails(t, shop, `counts 7 units for buyer "ann"`)
}
