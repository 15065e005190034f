package api_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"flashsale/internal/testenv"
	"flashsale/internal/testenv/excess"
)

const watchShoe = `subscription { skuUpdated(ids: ["shoe"]) { stock } }`

func shoeShop(t *testing.T, opts ...testenv.Option) *testenv.Node {
	node := testenv.Embedded(t, opts...).Start()
	node.Admin().UpsertSkus(testenv.NewSku("shoe", 1000).With("perBuyerLimit", nil))
	return node
}

// first gives a stream's first event, or the error that came instead.
func first(stream testenv.Stream) error {
	event, err := stream.Next(testenv.Patience)
	return errors.Join(err, event.Err())
}

func TestExcessIsRefusedByName(t *testing.T) {
	t.Parallel()
	node := shoeShop(t)
	for _, request := range excess.Requests() {
		reply := send(t, node, http.MethodPost, request.Body())
		if reply.Code() != request.Code || !strings.Contains(reply.Errors[0].Message, request.Says) || reply.Data != nil || len(reply.body) > 32<<10 {
			t.Errorf("%s: %d bytes: %.400s", request.Name, len(reply.body), reply.body)
		}
		for _, transport := range testenv.Transports {
			if len(request.Body()) < 60<<10 {
				equal(t, request.Name+" on "+string(transport), testenv.Code(first(node.Anonymous().Subscribe(transport, request.Query, request.Variables))), request.Code)
			}
		}
	}
	for _, request := range excess.Fits() {
		if err := node.Anonymous().Post(request.Query, request.Variables).Err(); err != nil {
			t.Errorf("%s: %v", request.Name, err)
		}
	}
	equal(t, "long headers", send(t, node, http.MethodGet, "query="+strings.Repeat("x", 80<<10)).Status, http.StatusRequestHeaderFieldsTooLarge)

	long := testenv.Vars{"unused": strings.Repeat("x", 64<<10)}
	equal(t, "a long request for events", testenv.Code(first(node.Buyer("ann").Subscribe(testenv.SSE, watchShoe, long))), "OVER_LIMIT")
	equal(t, "a long message", websocket.CloseStatus(first(node.Buyer("ann").Subscribe(testenv.WebSocket, watchShoe, long))), websocket.StatusMessageTooBig)
	for _, transport := range testenv.Transports {
		noError(t, first(node.Admin().Subscribe(transport, watchShoe, long)))
	}
	node.Buyer("ann").Buy("shoe")
}

func TestDeepJSONIsRefusedOnEveryTransport(t *testing.T) {
	t.Parallel()
	ann := shoeShop(t).Buyer("ann")
	nested := func(levels int) testenv.Vars {
		return testenv.Vars{"unused": json.RawMessage(strings.Repeat("[", levels) + strings.Repeat("]", levels)), "text": strings.Repeat(`"[{`, 100)}
	}
	const query = `{ serverTime }`
	noError(t, ann.Post(query, nested(60)).Err())
	noError(t, ann.Get(query, nested(60)).Err())
	for _, transport := range testenv.Transports {
		noError(t, first(ann.Subscribe(transport, watchShoe, nested(60))))
	}
	equal(t, "by POST", ann.Post(query, nested(9000)).Code(), "OVER_LIMIT")
	equal(t, "by GET", ann.Get(query, nested(9000)).Code(), "OVER_LIMIT")
	equal(t, "for events", testenv.Code(first(ann.Subscribe(testenv.SSE, watchShoe, nested(9000)))), "OVER_LIMIT")
	equal(t, "on a WebSocket", websocket.CloseStatus(first(ann.Subscribe(testenv.WebSocket, watchShoe, nested(9000)))), websocket.StatusMessageTooBig)
}

func TestClientsMistakesAreNotFaults(t *testing.T) {
	t.Parallel()
	node := shoeShop(t)
	const invalid, input = "GRAPHQL_VALIDATION_FAILED", "INVALID_INPUT"
	for body, want := range map[string]string{
		`{"query":"{"}`:         "GRAPHQL_PARSE_FAILED",
		`{"query":"{ \"a }"}`:   "GRAPHQL_PARSE_FAILED",
		`{"query":"# nothing"}`: invalid,
		`{"query":"{ serverTime }","operationName":"Other"}`:                                             invalid,
		`{"query":"query($b: Boolean = true) { serverTime @skip(if: $b) }","variables":{"b":null}}`:      invalid,
		`{"query":"subscription { a: skuUpdated(ids: 1) { id } b: skuUpdated(ids: 1) { id } }"}`:         invalid,
		`{"query":"subscription { skuUpdated(ids: 1) @skip(if: true) { id } }"}`:                         invalid,
		`{"query":"query($n: Int = 1) { skus(first: $n) { nodes { id } } }","variables":{"n":null}}`:     input,
		`{"query":"{ orders(filter: {updatedSince: \"noon\"}) { nodes { id } } }"}`:                      input,
		`{"query":"{ serverTime }","extensions":{"persistedQuery":{"version":1,"sha256Hash":"wrong"}}}`:  input,
		`{"query":"{ serverTime }","extensions":{"persistedQuery":{"version":2,"sha256Hash":"future"}}}`: input,
		`{"extensions":{"persistedQuery":7}}`:                                                            input,
		`[{"query":"{ serverTime }"}]`:                                                                   input,
		`null`:                                                                                           input,
		`{"query":"{ serverTime }","variables":{"a":` + strings.Repeat("[", 20):                          input,
	} {
		if reply := send(t, node, http.MethodPost, body); reply.Code() != want {
			t.Errorf("%.200s: got %.300s, want %s", body, reply.body, want)
		}
	}
	if strings.Contains(node.Log(), "ERROR") {
		t.Errorf("the node blamed itself:\n%s", node.Log())
	}
}

const everySkuField = `fragment Sku on Sku {
	__typename id name description imageUrl stock total perBuyerLimit holdSeconds startsAt endsAt state status views viewerAllowance
	price { __typename amount currencyCode } compareAtPrice { __typename amount currencyCode }
	campaign { __typename id name perBuyerLimit paused requiredScope waitingRoom { __typename opensAt admitPerSecond admissionSeconds } }
}`

// wholePage selects all of a connection, with the __typename that Apollo Client adds.
func wholePage(item string) string {
	return `{ __typename nodes { ` + item + ` } edges { __typename cursor node { ` + item + ` } }
		pageInfo { __typename hasNextPage hasPreviousPage startCursor endCursor } }`
}

func TestRealUseIsWithinTheLimits(t *testing.T) {
	t.Parallel()
	node := testenv.Embedded(t).Start()
	node.Admin().Query(`mutation { upsertCampaign(input: {id: "drop", name: "Drop"}) { errors { code } } }`, nil, nil)
	var input []testenv.SkuInput
	for i := range 1000 {
		input = append(input, testenv.SkuInput{
			"id": fmt.Sprintf("sku-%04d", i), "name": strings.Repeat("n", 100), "description": strings.Repeat("d", 3000),
			"imageUrl": "https://shop.example/" + strings.Repeat("i", 200), "price": testenv.USD("19.99"), "compareAtPrice": testenv.USD("29.99"),
			"total": 500, "perBuyerLimit": 200, "holdSeconds": 3600, "startsAt": "2020-01-01T00:00:00Z", "endsAt": "2100-01-01T00:00:00Z",
			"state": "ACTIVE", "campaignId": "drop",
		})
	}
	ann := node.Buyer("ann")
	for _, use := range []struct {
		name   string
		client *testenv.Client
		query  string
		vars   testenv.Vars
		skus   int
	}{
		{
			"an upsert of 1,000", node.Admin(),
			`mutation($in: [SkuInput!]!) { upsertSkus(input: $in) { __typename skus { ...Sku } errors { __typename code message field } } }`,
			testenv.Vars{"in": input}, 1000,
		},
		{"a page", ann, `{ skus ` + wholePage("...Sku") + ` }`, nil, 200},
		{"a campaign's page", ann, `{ campaign(id: "drop") { skus ` + wholePage("...Sku") + ` } }`, nil, 200},
		{"a SKU with its campaign's page", ann, `{ sku(id: "sku-0000") { ...Sku campaign { skus ` + wholePage("...Sku") + ` } } }`, nil, 201},
		{"a page with each SKU's ten sizes", ann, `{ skus { nodes { ...Sku campaign { skus(first: 10) { nodes { ...Sku } } } } } }`, nil, 1100},
		{"a basket by aliases", ann, "{" + excess.Each(200, `a%[1]d: sku(id: "sku-%04[1]d") { ...Sku }`) + "}", nil, 200},
		{
			"100 orders by aliases", node.Admin(),
			"mutation {" + excess.Each(100, `a%[1]d: placeOrder(input: {skuId: "sku-%04[1]d", idempotencyKey: "k"}) { order { sku { ...Sku } } }`) + "}", nil, 100,
		},
		{"a page of orders", node.Staff(testenv.ScopeOrders), `{ orders ` + wholePage("__typename sku { ...Sku } "+testenv.OrderFields) + ` }`, nil, 200},
	} {
		// On a slow machine, a thousand cold descriptions can outlast a reader's patience.
		var reply testenv.Response
		testenv.Eventually(t, testenv.Patience, func() error {
			if reply = use.client.Post(use.query+everySkuField, use.vars); reply.Code() == "UNAVAILABLE" {
				return reply.Err()
			}
			return nil
		})
		equal(t, use.name+": errors", reply.Err(), nil)
		equal(t, use.name+": SKUs", strings.Count(string(reply.Data), `"__typename":"Sku"`), use.skus)
	}
	for _, transport := range testenv.Transports {
		noError(t, first(ann.Subscribe(transport, `subscription { skuUpdated(ids: ["sku-0000"]) { campaign { skus { nodes { ...Sku } } } } }`+everySkuField, nil)))
	}
}

// A refusal does not give the cost away, so each example is padded up to the limit.
func TestDocumentedCosts(t *testing.T) {
	t.Parallel()
	node := shoeShop(t)
	examples := regexp.MustCompile("(?m)^\\| `\\{(.*)\\}` \\| ([0-9,]+) \\|$").FindAllStringSubmatch(read(t, "../../docs/limits.md"), -1)
	equal(t, "examples", len(examples), 4)
	for _, example := range examples {
		cost, err := strconv.Atoi(strings.ReplaceAll(example[2], ",", ""))
		noError(t, err)
		for total, want := range map[int]string{50_000: "", 50_001: "OVER_LIMIT"} {
			rest := total - cost - 1
			padding := "padding: skus {" + strings.Repeat(" __typename", rest/100) + "}" + strings.Repeat(" __typename", rest%100)
			equal(t, fmt.Sprint(example[1], " padded to ", total), node.Anonymous().Post("{"+example[1]+padding+"}", nil).Code(), want)
		}
	}
}

func TestHugeRepliesAreRefused(t *testing.T) {
	t.Parallel()
	node := shoeShop(t)
	node.Admin().UpsertSkus(testenv.SkuInput{"id": "shoe", "description": strings.Repeat("x", 1<<20)})
	copies := func(n int) string { return `{ sku(id: "shoe") {` + excess.Each(n, "a%[1]d: description") + "} }" }
	refused := node.Anonymous().Post(copies(200), nil)
	equal(t, "200 MB", refused.Code(), "OVER_LIMIT")
	equal(t, "its data", len(refused.Data), 0)
	// Together these are more than a node's room for large replies, so each must give its share back.
	for range 4 {
		testenv.Eventually(t, testenv.Patience, func() error {
			return node.Anonymous().WithHeader("Accept-Encoding", "identity").Post(copies(16), nil).Err()
		})
	}
}

func TestSubscriptionsAreBounded(t *testing.T) {
	t.Parallel()
	node := shoeShop(t, testenv.Env("FLASHSALE_MAX_SUBSCRIPTIONS", "102"))
	client := node.Anonymous()
	socket := client.Dial()
	var streams []testenv.Stream
	subscribe := func(stream testenv.Stream) {
		noError(t, first(stream))
		streams = append(streams, stream)
	}
	for range 100 {
		subscribe(socket.Subscribe(watchShoe, nil))
	}
	equal(t, "one more on the socket", testenv.Code(first(socket.Subscribe(watchShoe, nil))), "OVER_LIMIT")
	noError(t, socket.Do("{ serverTime }", nil).Err())
	large := `subscription { skuUpdated(ids: ["shoe"]) {` + strings.Repeat(" id", 2000) + "} }"
	equal(t, "one that counts as several", testenv.Code(first(client.Subscribe(testenv.SSE, large, nil))), "UNAVAILABLE")
	for _, transport := range testenv.Transports {
		subscribe(client.Subscribe(transport, watchShoe, nil))
	}
	for _, transport := range testenv.Transports {
		equal(t, "one more on the node", testenv.Code(first(client.Subscribe(transport, watchShoe, nil))), "UNAVAILABLE")
	}

	node.Buyer("ann").Buy("shoe")
	for _, stream := range streams {
		equal(t, "stock", testenv.Await[testenv.Sku](t, stream, nil).Stock, 999)
	}
	streams[0].Close()
	testenv.Eventually(t, testenv.Patience, func() error { return first(socket.Subscribe(watchShoe, nil)) })
}

func TestSocketsAreBounded(t *testing.T) {
	t.Parallel()
	client := shoeShop(t, testenv.Env("FLASHSALE_MAX_SUBSCRIPTIONS", "1")).Anonymous()
	only := client.Dial()
	if _, err := client.TryDial(t.Context()); err == nil || !strings.Contains(err.Error(), "503") {
		t.Errorf("a second socket: %v", err)
	}
	only.Abort()
	testenv.Eventually(t, testenv.Patience, func() error {
		_, err := client.TryDial(t.Context())
		return err
	})
}
