package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

// readSkus selects the time too, so that the answer is worked out afresh from the caches.
func readSkus(client *testenv.Client, filter testenv.Vars) []testenv.Sku {
	var data struct{ Skus page[testenv.Sku] }
	client.Query(`query($filter: SkuFilter) { serverTime skus(filter: $filter) { nodes { id name price { amount currencyCode } stock status } } }`,
		testenv.Vars{"filter": filter}, &data)
	return data.Skus.Nodes
}

// coldShop has SKUs that are in no cache, and no node.
func coldShop(t *testing.T, input ...testenv.SkuInput) *testenv.Shop {
	t.Helper()
	shop := testenv.Real(t)
	leaveCold(t, shop, shop.Start(), input)
	return shop
}

// leaveCold saves SKUs with their sale ended, so that no later node warms them. It then stops the node and drops Redis's copies.
func leaveCold(t *testing.T, shop *testenv.Shop, node *testenv.Node, input []testenv.SkuInput) {
	t.Helper()
	for i := range input {
		input[i] = input[i].With("endsAt", time.Now().Add(-time.Hour))
	}
	node.Admin().UpsertSkus(input...)
	noError(t, node.Stop())
	deleteKeys(t, shop, cachedSkus)
	if len(keysLike(t, shop, cachedDescriptions)) > 0 {
		deleteKeys(t, shop, cachedDescriptions)
	}
}

func TestRoundTripsOfAPage(t *testing.T) {
	t.Parallel()
	input, _ := manySkus("sku", 100)
	shop := coldShop(t, input...)
	first, second := startTapped(t, shop), startTapped(t, shop)
	read := func(node tapped) cost {
		return node.costOf(func() { equal(t, "SKUs", len(readSkus(node.Anonymous(), nil)), 100) })
	}

	equal(t, "cold", read(first), cost{Statements: 1, MGets: 1})
	equal(t, "with Redis warm", read(second), cost{MGets: 1})
	equal(t, "with the process warm", read(second), cost{})
	equal(t, "an unknown id", second.costOf(func() { equal(t, "SKU", second.Anonymous().Sku("unknown"), nil) }), cost{})
}

func TestNestedAndAliasedReadsAreBatched(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	writer := shop.Start()
	sold, soldIDs := manySkus("sold", 100)
	shown, shownIDs := manySkus("shown", 50)
	for i := range sold {
		sold[i] = sold[i].With("description", "About "+soldIDs[i])
	}
	writer.Admin().UpsertSkus(sold...)
	crowd(t, 100, func(i int) (testenv.OrderPayload, error) {
		return insist(t, writer.Buyer(numbered("fan", i)), testenv.OrderInput{Sku: soldIDs[i], Key: "k"})
	})
	leaveCold(t, shop, writer, slices.Concat(sold, shown))
	reader := startTapped(t, shop)
	// A loader gathers keys for a moment only, so a busy machine can split a batch in a few.
	batched := func(what string, read func()) {
		got := reader.costOf(read)
		t.Logf("%s: %+v", what, got)
		if got.Statements < 1 || got.Statements > 10 || got.MGets > 10 {
			t.Errorf("%s cost %+v", what, got)
		}
	}

	batched("100 orders with their SKUs", func() {
		orders := field[page[testenv.Order]](t, reader.Admin(), `{ orders { nodes { buyerId sku { id stock } } } }`, nil).Nodes
		equal(t, "orders", len(orders), 100)
		for _, order := range orders {
			equal(t, "SKU", order.Sku, testenv.Sku{ID: strings.Replace(order.BuyerID, "fan", "sold", 1), Stock: 9})
		}
	})
	batched("50 aliases", func() {
		query, want := "", map[string]item{}
		for i, id := range shownIDs {
			query += fmt.Sprintf("a%d: sku(id: %q) { id } ", i, id)
			want[fmt.Sprint("a", i)] = item{id}
		}
		var got map[string]item
		reader.Anonymous().Query("{"+query+"}", nil, &got)
		equal(t, "aliases", got, want)
	})
	batched("100 descriptions", func() {
		for i, sku := range field[page[testenv.Sku]](t, reader.Anonymous(), `{ skus(filter: {search: "sold"}) { nodes { description } } }`, nil).Nodes {
			equal(t, "description", sku.Description, "About "+soldIDs[i])
		}
	})
	batched("100 allowances", func() {
		reader.Buyer("ann").Query(`{ skus(filter: {search: "sold"}) { nodes { viewerAllowance } } }`, nil, nil)
	})
}

func TestIDsKeepTheirOrderAtOneQuery(t *testing.T) {
	t.Parallel()
	node := startTapped(t, coldShop(t, testenv.NewSku("A", 1), testenv.NewSku("B", 1), testenv.NewSku("C", 1)))
	node.Anonymous().Sku("A")
	queries := func(missing string) int {
		sql := node.sql.Record()
		defer sql.Stop()
		got := listed(t, node.Anonymous(), skusQuery, testenv.Vars{"ids": []string{missing, "unknown", "A", missing}})
		equal(t, "ids", got, []string{missing, "A"})
		return sql.Count(testenv.Containing("price_minor"))
	}

	equal(t, "queries", queries("C"), 1)
	node.redis.Cut()
	equal(t, "queries with Redis down", queries("B"), 1)
}

func TestCorruptValuesAreMisses(t *testing.T) {
	t.Parallel()
	input, ids := manySkus("sku", 9)
	shop := coldShop(t, input...)
	node := shop.Start()
	readSkus(node.Anonymous(), nil)
	noError(t, node.Stop())
	node.Start()
	good := redisCopy(t, shop, ids[8])
	key := func(i int) string { return keysLike(t, shop, cachedSkus+":"+ids[i])[0] }
	for i, value := range []string{"", "\xff\x00", "1 null", "1 {}", "99 {", good[:len(good)/2], good} {
		noError(t, shop.Redis.Client.Set(t.Context(), key(i), value, 0).Err())
	}
	wrongType := key(7)
	noError(t, shop.Redis.Client.Del(t.Context(), wrongType).Err())
	noError(t, shop.Redis.Client.LPush(t.Context(), wrongType, "a list").Err())

	skus := readSkus(node.Anonymous(), nil)

	equal(t, "SKUs", len(skus), len(ids))
	for i, sku := range skus {
		equal(t, "SKU", []any{sku.ID, sku.Stock}, []any{ids[i], 10})
		contains(t, "the mended value", redisCopy(t, shop, ids[i]), ids[i])
	}
}

func TestCachedValuesExpireAtDifferentTimes(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	input, _ := manySkus("sku", 100)
	shop.Start().Admin().UpsertSkus(input...)

	var ttls []time.Duration
	for _, key := range keysLike(t, shop, cachedSkus) {
		ttls = append(ttls, shop.Redis.Client.PTTL(t.Context(), key).Val())
	}

	equal(t, "keys", len(ttls), 100)
	if least, most := slices.Min(ttls), slices.Max(ttls); least <= 0 || most-least < most/10 {
		t.Errorf("times to live run from %v to %v", least, most)
	}
}

func TestRedisErrorIsAMiss(t *testing.T) {
	t.Parallel()
	shop := coldShop(t, testenv.NewSku("shoe", 7))
	node := shop.Start()
	noError(t, shop.Redis.Client.Do(t.Context(), "ACL", "SETUSER", "default", "-mget").Err())

	equal(t, "stock", node.Anonymous().Sku("shoe").Stock, 7)
	equal(t, "errors", node.Metric("flashsale_cache_lookups_total", "level", "redis", "kind", "sku", "result", "error"), 1)
}

func TestStalledMissCannotBringBackAnOldPrice(t *testing.T) {
	t.Parallel()
	shop := coldShop(t, testenv.NewSku("shoe", 1).With("price", testenv.USD("100.00")))
	editor, reader := shop.Start(), startTapped(t, shop)
	read := reader.sql.HoldReply(testenv.Containing("price_minor"))
	stalled := make(chan error, 1)
	go func() {
		_, err := reader.Anonymous().TrySku(t.Context(), "shoe")
		stalled <- err
	}()
	read.Wait()

	editor.Admin().UpsertSkus(testenv.SkuInput{"id": "shoe", "price": testenv.USD("80.00")}, testenv.NewSku("new", 1))
	stockBecomes(t, "new", 1, reader.Node)
	current := redisCopy(t, shop, "shoe")
	read.Release()
	if err := <-stalled; testenv.Code(err) != "UNAVAILABLE" { // On a slow machine the reader has stopped waiting.
		noError(t, err)
	}

	equal(t, "the copy in Redis", redisCopy(t, shop, "shoe"), current)
	equal(t, "price", readSkus(reader.Anonymous(), testenv.Vars{"ids": []string{"shoe"}})[0].Price, testenv.USD("80.00"))
	equal(t, "price by id", reader.Anonymous().Sku("shoe").Price, testenv.USD("80.00"))
}
