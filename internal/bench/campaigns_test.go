package bench_test

import (
	"bytes"
	"flag"
	"fmt"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

var roomBuyers = flag.Int("room-buyers", 200_000, "buyers in the waiting room benchmark")

func saveCampaign(node *testenv.Node, input testenv.Vars) {
	node.Admin().Query(`mutation($in: CampaignInput!) { upsertCampaign(input: $in) { campaign { id } } }`, testenv.Vars{"in": input}, nil)
}

// inTurns gives each load's mean rate of an outcome. They take short turns, so that growing tables and a busy machine weigh on all alike.
func inTurns(b *testing.B, outcome string, loads ...load) []float64 {
	b.Helper()
	const turns = 3
	rates := make([]float64, len(loads))
	for _, l := range loads {
		l.lasting(300 * time.Millisecond).run(b)
	}
	for range turns {
		for i, l := range loads {
			rates[i] += l.lasting(time.Second).run(b).only(b, outcome).rate(outcome) / turns
		}
	}
	return rates
}

// having names a reply "ok" if it has this part.
func having(part string) func([]byte) string {
	return func(reply []byte) string {
		if bytes.Contains(reply, []byte(part)) {
			return "ok"
		}
		return string(reply)
	}
}

func BenchmarkWaitingRoom(b *testing.B) {
	shop := testenv.Real(b)
	node := shop.Start()
	// The opening is put off until all have joined, so that each draws a lot: that costs more than a place at the back.
	opens := func(at time.Time) {
		saveCampaign(node, testenv.Vars{"id": "drop", "name": "Drop", "waitingRoom": testenv.Vars{"opensAt": at, "admitPerSecond": 1}})
	}
	opens(time.Now().Add(time.Hour))
	node.Admin().UpsertSkus(testenv.NewSku("hot", endlessStock), testenv.NewSku("shoe", 10).With("campaignId", "drop"))
	queue := func(operation string, buyer func(n int) string) load {
		body := fmt.Sprintf(`{"query":%q,"variables":{"id":"drop"}}`, operation)
		return load{nodes: []*testenv.Node{node}, connections: 256, outcome: having(`"admitted":`), request: func(n int) (string, string) {
			return node.Token(buyer(n), time.Hour), body
		}}
	}
	const (
		join = `mutation($id:ID!){joinQueue(campaignId:$id){ticket{admitted ahead pollAfterSeconds} errors{code}}}`
		ask  = `query($id:ID!){queueTicket(campaignId:$id){admitted ahead pollAfterSeconds}}`
		// group is how many buyers stand for the front, and for the back.
		group = 500
	)
	fan := func(n int) string { return fmt.Sprintf("fan-%08d", n) }

	b.ReportMetric(inTurns(b, "CONFIRMED", orderLoad("hot", node))[0], "plain-orders/s")
	joins := queue(join, fan).times(*roomBuyers).run(b).only(b, "ok")
	b.ReportMetric(joins.rate("ok"), "joins/s")
	b.ReportMetric(joins.millis(0.99), "join-p99-ms")

	opens(time.Now())
	queue(join, func(n int) string { return fan(*roomBuyers + n) }).times(group).run(b).only(b, "ok")
	// Only Redis can tell who drew the best lots without asking every buyer.
	front := frontOfRoom(b, shop, group)
	rates := inTurns(b, "ok",
		queue(ask, func(n int) string { return front[n%group] }),
		queue(ask, func(n int) string { return fan(*roomBuyers + n%group) }))
	b.ReportMetric(rates[0], "asks/s-at-front")
	b.ReportMetric(rates[1], "asks/s-at-back")
}

func BenchmarkOrdersInACampaign(b *testing.B) {
	node := testenv.Real(b).Start()
	saveCampaign(node, testenv.Vars{"id": "drop", "name": "Drop", "perBuyerLimit": 2})
	node.Admin().UpsertSkus(testenv.NewSku("plain", endlessStock), testenv.NewSku("shoe", endlessStock).With("campaignId", "drop"))
	rates := inTurns(b, "CONFIRMED", orderLoad("plain", node), orderLoad("shoe", node))
	b.ReportMetric(rates[0], "plain-orders/s")
	b.ReportMetric(rates[1], "campaign-orders/s")
	b.ReportMetric(100*rates[1]/rates[0], "%-of-plain")
}

func BenchmarkReusedTokens(b *testing.B) {
	const buyers = 2000
	rsa, ec := testenv.NewKey(b, "RS256"), testenv.NewKey(b, "ES256")
	// So few buyers at full speed would meet the buyer rate.
	node := testenv.Real(b, testenv.StartProvider(b, rsa, ec).Options()...).Start(testenv.Env("FLASHSALE_BUYER_RATE", "1000"))
	node.Admin().UpsertSkus(testenv.NewSku("hot", endlessStock).With("perBuyerLimit", nil))
	names := []string{"HS256", "RS256", "ES256"}
	var orders, reads []load
	for _, name := range names {
		tokens := make([]string, buyers)
		for i := range tokens {
			buyer := fmt.Sprint(name, "-", i)
			if key := map[string]*testenv.Key{"RS256": rsa, "ES256": ec}[name]; key != nil {
				tokens[i] = key.Token(buyer, nil)
			} else {
				tokens[i] = node.Token(buyer, time.Hour)
			}
		}
		order := orderLoad("hot", node)
		read := order
		order.request = func(n int) (string, string) {
			return tokens[n%buyers], fmt.Sprintf(`{"query":"mutation($key:String!){placeOrder(input:{skuId:\"hot\",idempotencyKey:$key}){order{id status} errors{code}}}",`+
				`"variables":{"key":"%036d"}}`, buyersSoFar.Add(1))
		}
		read.request = func(n int) (string, string) { return tokens[n%buyers], `{"query":"{sku(id:\"hot\"){id name stock}}"}` }
		read.outcome = having(`"stock":`)
		orders, reads = append(orders, order), append(reads, read)
	}
	for what, rates := range map[string][]float64{"orders": inTurns(b, "CONFIRMED", orders...), "reads": inTurns(b, "ok", reads...)} {
		b.ReportMetric(rates[0], "HS256-"+what+"/s")
		for i, name := range names[1:] {
			b.ReportMetric(100*rates[i+1]/rates[0], name+"-%-of-"+what)
		}
	}
}

func frontOfRoom(b *testing.B, shop *testenv.Shop, count int) []string {
	b.Helper()
	keys, err := shop.Redis.Client.Keys(b.Context(), "*:waiting:drop").Result()
	if err != nil || len(keys) != 1 {
		b.Fatalf("the room's keys are %v: %v", keys, err)
	}
	buyers, err := shop.Redis.Client.ZRange(b.Context(), keys[0], 0, int64(count-1)).Result()
	if err != nil {
		b.Fatal(err)
	}
	return buyers
}
