package e2e

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"flashsale/internal/testenv"
)

// meanwhile has some workers repeat a call, each with its own number, until stop is called.
func meanwhile(t *testing.T, workers int, call func(worker int) error) (stop func()) {
	t.Helper()
	var group errgroup.Group
	ctx, cancel := context.WithTimeout(t.Context(), 2*testenv.Patience)
	for i := range workers {
		group.Go(func() (err error) {
			for err == nil && ctx.Err() == nil {
				err = call(i)
			}
			return err
		})
	}
	return func() {
		cancel()
		noError(t, group.Wait())
	}
}

// keepSelling orders a SKU on the nodes until stop is called.
func keepSelling(t *testing.T, sku string, nodes ...*testenv.Node) (stop func()) {
	t.Helper()
	nodes[0].Buyer("first").Buy(sku)
	var buyers atomic.Int64
	return meanwhile(t, 8, func(i int) error {
		_, err := nodes[i%len(nodes)].Buyer(fmt.Sprint("buyer", buyers.Add(1))).TryPlaceOrder(t.Context(), testenv.OrderInput{Sku: sku})
		return err
	})
}

func lookups(node *testenv.Node, level, kind, result string) float64 {
	return node.Metric("flashsale_cache_lookups_total", "level", level, "kind", kind, "result", result)
}

func TestUnknownIDsCostNothing(t *testing.T) {
	t.Parallel()
	shop := coldShop(t, testenv.NewSku("plain", 1))
	node := startTapped(t, shop)
	equal(t, "a cold SKU that has no description", node.costOf(func() { node.Anonymous().Sku("plain") }), cost{Statements: 1, MGets: 1})

	equal(t, "5,000 unknown ids", node.costOf(func() {
		for request := range 50 {
			var query, mutation strings.Builder
			ids := make([]string, 100)
			for i := range ids {
				ids[i] = numbered("unknown", 100*request+i)
				fmt.Fprintf(&query, "a%d: sku(id: %q) { id }", i, ids[i])
				fmt.Fprintf(&mutation, "a%d: recordView(skuId: %q)", i, ids[i])
			}
			equal(t, "nulls", strings.Count(string(node.Anonymous().Post("{"+query.String()+"}", nil).Data), "null"), 100)
			equal(t, "views refused", strings.Count(string(node.Anonymous().Post("mutation {"+mutation.String()+"}", nil).Data), "false"), 100)
			equal(t, "a list of them", listed(t, node.Anonymous(), skusQuery, testenv.Vars{"ids": ids}), nil)
		}
	}), cost{})
	equal(t, "ids that no SKU can have", node.costOf(func() {
		for _, id := range []string{"", " plain", "a\x00b", strings.Repeat("x", 65)} {
			equal(t, "SKU", node.Anonymous().Sku(id), nil)
			equal(t, "an order", outcome(node.Node, "ann", id, 1), "NOT_FOUND")
		}
	}), cost{})

	// An order must ask, since the SKU may be a moment old; but the answer lasts a second.
	began := time.Now()
	spent := node.costOf(func() {
		equal(t, "orders", tally(rush(t, "soon", "fan", 300, node.Node)), map[string]int{"NOT_FOUND": 300})
	})
	// Those that missed in Redis before the first answer came share a few more.
	if most := 6 * (1 + int(time.Since(began).Seconds())); spent.Statements < 1 || spent.Statements > most {
		t.Errorf("300 orders for an unknown id cost %+v, want at most %d statements", spent, most)
	}
	editor := shop.Start()
	for range 3 {
		equal(t, "SKU", node.Anonymous().Sku("soon"), nil)
	}
	equal(t, "an order", outcome(node.Node, "ann", "soon", 1), "NOT_FOUND")
	editor.Admin().UpsertSkus(testenv.NewSku("soon", 2))
	node.Buyer("ann").Buy("soon")
	stockBecomes(t, "soon", 1, node.Node)
}

// It runs alone: a thousand connections at once would starve the other tests' nodes, and they its own.
func TestACrowdOnOneColdSku(t *testing.T) {
	shop := coldShop(t, testenv.NewSku("cold", 3))
	nodes := []tapped{startTapped(t, shop), startTapped(t, shop)}
	var second cost
	first := nodes[0].costOf(func() {
		second = nodes[1].costOf(func() {
			var readers errgroup.Group
			for i := range 1000 {
				readers.Go(func() error {
					sku, err := nodes[i%2].Anonymous().TrySku(t.Context(), "cold")
					if err != nil {
						return err
					}
					return differs("stock", sku.Stock, 3)
				})
			}
			noError(t, readers.Wait())
		})
	})
	if queries := first.Statements + second.Statements; queries < 1 || queries > 2 {
		t.Errorf("the nodes spent %+v and %+v", first, second)
	}
}

func TestAHotSkuIsNotReadAgainWhileItSells(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	a, b := twoNodes(shop)
	a.Admin().UpsertSkus(unlimited("hot", 1_000_000))
	defer keepSelling(t, "hot", a)()
	becomes(t, "the SKU is known", func() bool { return b.Anonymous().Sku("hot") != nil }, true)

	for _, node := range []*testenv.Node{a, b} {
		reads := func() float64 {
			return node.Metric("flashsale_redis_calls_total", "call", "mget") + node.Metric("flashsale_sql_reads_total", "table", "skus")
		}
		stock := node.Anonymous().Sku("hot").Stock
		before, began := reads(), time.Now()
		for changes := 0; changes < 20 && time.Since(began) < testenv.Patience; {
			if now := node.Anonymous().Sku("hot").Stock; now > stock {
				t.Fatalf("the stock went from %d back to %d", stock, now)
			} else if now < stock {
				stock, changes = now, changes+1
			}
		}
		// The warm-up of the new SKU may come this late.
		if spent := reads() - before; spent > 2 || time.Since(began) >= testenv.Patience {
			t.Errorf("%v reads of the stores in %v", spent, time.Since(began))
		}
	}
}

func TestReadsWithSQLDown(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*testenv.Proxy){"cut": (*testenv.Proxy).Cut, "hung": (*testenv.Proxy).Hang} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			node := startTapped(t, coldShop(t, testenv.NewSku("known", 3).With("description", "Words"), testenv.NewSku("cold", 4)))
			known := node.Anonymous().Sku("known")
			fail(node.sql)
			node.redis.Cut()
			becomes(t, "redis is known to be down", func() bool { return strings.Contains(node.Ready(), "redis") }, true)

			equal(t, "the last known value", node.Anonymous().Sku("known"), known)
			equal(t, "an unknown id", node.Anonymous().Sku("unknown"), nil)
			equal(t, "a SKU that was never read", node.Anonymous().Post(`{ sku(id: "cold") { id } }`, nil).Code(), "UNAVAILABLE")
			equal(t, "a list with it", node.Anonymous().Post(skusQuery, nil).Code(), "UNAVAILABLE")
			if lookups(node.Node, "process", "sku", "stale") == 0 {
				t.Error("no last known value was counted")
			}
			node.sql.Heal()
			becomes(t, "the cold SKU", func() string { return string(node.Anonymous().Post(`{ sku(id: "cold") { stock } }`, nil).Data) }, `{"sku":{"stock":4}}`)
		})
	}
}

func TestReadsThatHangLeaveTheWriterItsConnections(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	node := startTapped(t, shop)
	node.Admin().UpsertSkus(testenv.NewSku("shoe", 5))
	var held []*testenv.Trap
	isList := testenv.Containing("created_us DESC")
	for range 40 {
		held = append(held, node.sql.HoldRequest(isList))
	}
	sql := node.sql.Record()
	list := func() (string, error) {
		reply, err := node.Admin().TryPost(t.Context(), ordersQuery, nil)
		return reply.Code(), err
	}
	var readers errgroup.Group
	for range 200 {
		readers.Go(func() error {
			code, err := list()
			return cmp.Or(err, differs("a list", code, "UNAVAILABLE"))
		})
	}
	held[0].Wait()

	order := node.Buyer("ann").Buy("shoe")
	equal(t, "the order, read back", node.Buyer("ann").Order(order.ID).Status, "CONFIRMED")
	noError(t, readers.Wait())
	// Four at a time, and a slow machine may let a few rounds in.
	if sent := sql.Count(isList); sent > 20 {
		t.Errorf("200 lists made %d queries", sent)
	}
	for _, trap := range held {
		trap.Release()
	}
	becomes(t, "a list", func() string { code, _ := list(); return code }, "")
}

func TestAStartingNodeWarmsItsCachesAndTheGates(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	node := shop.Start()
	input, ids := manySkus("sku", 120)
	for i := range input {
		input[i] = input[i].With("description", "Words")
	}
	node.Admin().UpsertSkus(input...)
	node.Buyer("ann").Buy(ids[0])
	noError(t, node.Stop())
	noError(t, shop.Redis.Client.FlushAll(t.Context()).Err())

	warm := startTapped(t, shop)
	gateOpens(t, shop, ids[0])
	becomes(t, "descriptions loaded", func() float64 { return lookups(warm.Node, "sql", "description", "hit") }, float64(len(ids)))
	equal(t, "gates", len(keysLike(t, shop, gates+"*")), len(ids))
	equal(t, "queries for the SKUs", warm.Metric("flashsale_sql_reads_total", "table", "skus"), 1)
	before := lookups(warm.Node, "process", "sku", "miss") + lookups(warm.Node, "process", "description", "miss")
	for _, id := range []string{ids[0], ids[119]} {
		equal(t, "description", warm.Anonymous().Sku(id).Description, "Words")
	}
	equal(t, "misses", lookups(warm.Node, "process", "sku", "miss")+lookups(warm.Node, "process", "description", "miss"), before)

	shop.MustRun("resync")
	becomes(t, "SKUs loaded, after a new epoch", func() float64 { return lookups(warm.Node, "sql", "sku", "hit") }, float64(2*len(ids)))
}

func TestASaleIsWarmedShortlyBeforeItStarts(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	editor, reader := shop.Start(), startTapped(t, shop)
	loaded := func() float64 {
		return lookups(reader.Node, "sql", "description", "hit") + lookups(reader.Node, "redis", "description", "hit")
	}
	editor.Admin().UpsertSkus(
		testenv.NewSku("later", 5).With("description", "Later").With("startsAt", time.Now().Add(time.Hour)),
		testenv.NewSku("soon", 5).With("description", "Draft").With("startsAt", time.Now().Add(14*time.Second)))
	becomes(t, "descriptions loaded", loaded, 1)
	// An edit at the last minute is warmed too.
	editor.Admin().UpsertSkus(testenv.SkuInput{"id": "soon", "description": "Final", "startsAt": time.Now().Add(14 * time.Second)})
	becomes(t, "descriptions loaded", loaded, 2)
	gateOpens(t, shop, "soon")

	equal(t, "the first reads", reader.costOf(func() {
		equal(t, "description", reader.Anonymous().Sku("soon").Description, "Final")
		equal(t, "list", listed(t, reader.Anonymous(), skusQuery, testenv.Vars{"search": "soon"}), []string{"soon"})
	}), cost{})
	equal(t, "an early order", outcome(reader.Node, "ann", "soon", 1), "NOT_STARTED")
	equal(t, "orders that passed the gate by", reader.Metric("flashsale_orders_direct_total"), 0)
}

func TestSearchesAndFiltersReadNoStore(t *testing.T) {
	t.Parallel()
	names := map[string]string{"a": "限量版运动鞋", "b": "运动袜", "c": "snake_case", "d": "snakeXcase", "e": "100% wool", "f": "100 wool", "g": `back\slash`}
	var input []testenv.SkuInput
	for id, name := range names {
		input = append(input, testenv.NewSku(id, 1).With("name", name))
	}
	node := startTapped(t, coldShop(t, input...))
	readSkus(node.Anonymous(), nil)

	equal(t, "their cost", node.costOf(func() {
		for search, want := range map[string]string{"运动": "ab", "鞋": "a", "_": "c", "E_C": "c", "0% W": "e", "１００": "ef", `\`: "g", "  wool ": "ef"} {
			filter := testenv.Vars{"search": search, "status": []string{"ENDED"}}
			equal(t, search, strings.Join(walk(t, node.Anonymous(), skusQuery, filter, 1), ""), want)
		}
		equal(t, "on sale", listed(t, node.Anonymous(), skusQuery, testenv.Vars{"status": []string{"ON_SALE"}}), nil)
	}), cost{})
}

func TestEveryCacheReportsItself(t *testing.T) {
	t.Parallel()
	shop := coldShop(t, testenv.NewSku("shoe", 1).With("description", "Words"))
	first, second := shop.Start(), shop.Start()
	for _, node := range []*testenv.Node{first, second} {
		for _, query := range []string{`{ skus { nodes { id } } }`, `{ skus { nodes { name } } }`, `{ serverTime skus { nodes { description views } } }`} {
			for range 3 {
				node.Buyer("ann").Query(query, nil, nil)
			}
		}
		node.Anonymous().Sku("unknown")
	}
	counted := func(node *testenv.Node, name string, labels ...string) {
		t.Helper()
		becomes(t, fmt.Sprint(name, labels, " is above 0"), func() bool { return node.Metric("flashsale_cache_"+name, labels...) > 0 }, true)
	}

	for _, kind := range []string{"sku", "description", "views", "page", "rendered", "reply", "document"} {
		counted(first, "lookups_total", "level", "process", "kind", kind, "result", "hit")
		counted(first, "lookups_total", "level", "process", "kind", kind, "result", "miss")
		counted(first, "bytes", "kind", strings.Replace(kind, "sku", "sku_in_index", 1))
	}
	for _, kind := range []string{"sku", "description", "views"} {
		counted(first, "lookups_total", "level", "redis", "kind", kind, "result", "miss")
		counted(first, "lookups_total", "level", "sql", "kind", kind, "result", "hit")
		counted(first, "load_seconds_count", "level", "redis", "kind", kind)
		counted(first, "load_seconds_count", "level", "sql", "kind", kind)
	}
	counted(second, "lookups_total", "level", "redis", "kind", "sku", "result", "hit")
	counted(first, "lookups_total", "level", "index", "result", "miss")
	counted(first, "load_seconds_count", "level", "index")
	counted(first, "bytes", "kind", "index")
}
