package bench_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

const (
	catalogSkus = 20_000
	skuFields   = "id name price { amount currencyCode } stock total startsAt endsAt"
	detailQuery = "query($id: ID!) { sku(id: $id) { " + skuFields + " } }"
	listQuery   = "{ skus { nodes { " + skuFields + " } } }"
	// round is how long each kind of traffic is timed, after half as long to warm up.
	round = 1500 * time.Millisecond
)

func skuID(n int) string { return fmt.Sprintf("sku-%06d", n) }

// upsertThousand saves the 1,000 SKUs from first on, each with the default limit of one for a buyer.
func upsertThousand(node *testenv.Node, first int, name string) {
	inputs := make([]testenv.SkuInput, 1000)
	for i := range inputs {
		inputs[i] = testenv.NewSku(skuID(first+i), endlessStock).With("name", fmt.Sprint(name, " ", first+i))
	}
	node.Admin().Query(`mutation($in: [SkuInput!]!) { upsertSkus(input: $in) { skus { id } } }`, testenv.Vars{"in": inputs}, nil)
}

func stocked(shop *testenv.Shop, options ...testenv.Option) *testenv.Node {
	node := shop.Start(options...)
	for first := 0; first < catalogSkus; first += 1000 {
		upsertThousand(node, first, "Limited edition")
	}
	return node
}

func post(query string, variables testenv.Vars) string {
	body, _ := json.Marshal(map[string]any{"query": query, "variables": variables})
	return string(body)
}

func fixed(body string) func(int) string { return func(int) string { return body } }

// picks asks for 50 SKUs that no other request does, so that no stored reply answers it.
func picks(selection, fragments string) func(int) string {
	return func(int) string {
		ids, first := make([]string, 50), rand.N(catalogSkus)
		for i := range ids {
			ids[i] = `"` + skuID((first+i*397+rand.N(397))%catalogSkus) + `"`
		}
		return fmt.Sprintf(`{"query":"query($ids: [ID!]) { skus(filter: {ids: $ids}) { %s } } %s","variables":{"ids":[%s]}}`, selection, fragments, strings.Join(ids, ","))
	}
}

func reads(node *testenv.Node, token string, body func(int) string) load {
	return load{nodes: []*testenv.Node{node}, connections: 64, outcome: having(`{"data":{`), request: func(n int) (string, string) { return token, body(n) }}
}

func timed(b *testing.B, name, outcome string, l load) {
	b.Run(name, func(b *testing.B) {
		l.lasting(round / 2).run(b)
		seen := l.lasting(round).run(b).only(b, outcome)
		b.ReportMetric(seen.rate(outcome), "req/s")
		b.ReportMetric(seen.millis(0.99), "p99-ms")
	})
}

func BenchmarkReads(b *testing.B) {
	node := stocked(testenv.Real(b))
	order := node.Buyer("ann").PlaceOrder(testenv.OrderInput{Sku: skuID(1), Key: "k"}).Order
	ann := node.Token("ann", time.Hour)
	get := func(query string) func(int) string { return fixed("?query=" + url.QueryEscape(query)) }
	for _, c := range []struct {
		name, token string
		body        func(int) string
	}{
		{"detail", "", fixed(post(detailQuery, testenv.Vars{"id": skuID(1)}))},
		{"detail-by-GET", "", get(`{ sku(id: "` + skuID(1) + `") { ` + skuFields + ` } }`)},
		{"list", "", fixed(post(listQuery, nil))},
		{"list-by-GET", "", get(listQuery)},
		{"picks", "", picks("nodes { "+skuFields+" }", "")},
		{"picks-by-edges-and-fragments", "", picks("edges { cursor node { ...Card } } pageInfo { hasNextPage }", "fragment Card on Sku { __typename status "+skuFields+" }")},
		{"picks-with-campaign", "", picks("nodes { campaign { name } "+skuFields+" }", "")},
		{"picks-with-description", "", picks("nodes { description "+skuFields+" }", "")},
		{"list-with-allowance", ann, fixed(post("{ skus { nodes { viewerAllowance "+skuFields+" } } }", nil))},
		{"order-polling", ann, fixed(post("query($id: ID!) { order(id: $id) { id status sku { name } } }", testenv.Vars{"id": order.ID}))},
	} {
		timed(b, c.name, "ok", reads(node, c.token, c.body))
	}
}

func BenchmarkOrders(b *testing.B) {
	node := stocked(testenv.Real(b))
	timed(b, "hot", "CONFIRMED", orderLoad(skuID(1), node))
	alone := orderLoad(skuID(1), node)
	alone.connections = 1
	timed(b, "alone", "CONFIRMED", alone)

	node.Admin().UpsertSkus(testenv.NewSku("gone", 100))
	orderLoad("gone", node).times(100).run(b)
	timed(b, "sold-out", "SOLD_OUT", orderLoad("gone", node))

	b.Run("hot-during-upserts", func(b *testing.B) {
		const upserts = 10
		orders, began := orderLoad(skuID(1), node).start(b), time.Now()
		for i := range upserts {
			upsertThousand(node, 0, fmt.Sprint("Edition ", i))
		}
		b.ReportMetric(time.Since(began).Seconds()*1000/upserts, "ms/upsert")
		seen := orders.stop().only(b, "CONFIRMED")
		b.ReportMetric(seen.rate("CONFIRMED"), "req/s")
		b.ReportMetric(seen.millis(1), "slowest-ms")
	})
}

// BenchmarkWebSocket uses the tests' client, which takes as much of the CPU as the node does.
func BenchmarkWebSocket(b *testing.B) {
	node := stocked(testenv.Real(b), testenv.Env("FLASHSALE_BUYER_RATE", "100000"))
	node.Admin().UpsertSkus(testenv.NewSku("hot", endlessStock).With("perBuyerLimit", nil))
	for name, query := range map[string]string{
		"detail": detailQuery,
		"order":  `mutation($id: ID!, $key: String!) { placeOrder(input: {skuId: $id, idempotencyKey: $key}) { order { id status } } }`,
	} {
		var answered atomic.Int64
		var clients sync.WaitGroup
		began := time.Now()
		for range 64 {
			socket := node.Buyer("ann").Dial()
			clients.Go(func() {
				defer socket.Close()
				for time.Since(began) < round {
					response, err := socket.TryDo(query, testenv.Vars{"id": "hot", "key": fmt.Sprint(answered.Add(1))})
					if err != nil || !strings.Contains(string(response.Data), `"id"`) {
						b.Errorf("%s: %v, %+v", name, err, response)
						return
					}
				}
			})
		}
		clients.Wait()
		b.ReportMetric(float64(answered.Load())/time.Since(began).Seconds(), name+"/s")
	}
}

// rush is 60% reads of the hot SKU, 30% reads of the list that it is in, and 10% orders for it.
func rush(node *testenv.Node) load {
	l := orderLoad(skuID(1), node)
	order, detail, list := l.request, post(detailQuery, testenv.Vars{"id": skuID(1)}), post(listQuery, nil)
	l.outcome, l.request = having(`"id":`), func(n int) (string, string) {
		switch {
		case n%10 == 0:
			return order(n)
		case n%10 < 4:
			return "", list
		}
		return "", detail
	}
	return l
}

func BenchmarkRush(b *testing.B) {
	for _, policy := range []string{"item", "all", "none"} {
		node := stocked(testenv.Real(b), testenv.Env("FLASHSALE_INVALIDATE_ON_ORDER", policy))
		rush(node).lasting(round).run(b)
		timed(b, policy, "ok", rush(node))
		b.Run(policy+"-in-sql", func(b *testing.B) {
			before := node.Metric("flashsale_sql_reads_total")
			rush(node).times(20_000).run(b).only(b, "ok")
			b.ReportMetric(node.Metric("flashsale_sql_reads_total")-before, "sql-reads-in-20000-requests")
		})
		node.Kill()
	}
}

func BenchmarkEmbedded(b *testing.B) {
	node := stocked(testenv.Embedded(b))
	timed(b, "list", "ok", reads(node, "", fixed(post(listQuery, nil))))
	timed(b, "order", "CONFIRMED", orderLoad(skuID(1), node))
	timed(b, "rush", "ok", rush(node))
}
