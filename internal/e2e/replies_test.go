package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

func replyHits(node *testenv.Node) float64 {
	return lookups(node, "process", "reply", "hit") + lookups(node, "process", "long_reply", "hit")
}

// storeReply repeats a query until it is answered from the store.
func storeReply(t *testing.T, node *testenv.Node, query string) string {
	t.Helper()
	var data string
	before := replyHits(node)
	becomes(t, "the reply is stored", func() bool {
		data = string(node.Anonymous().Post(query, nil).Data)
		return replyHits(node) > before
	}, true)
	return data
}

func TestWhatACDNMayKeep(t *testing.T) {
	t.Parallel()
	node := testenv.Embedded(t).Start()
	node.Admin().UpsertSkus(testenv.NewSku("shoe", 5))
	const public, forAll, forNobody = `{ sku(id: "shoe") { stock } }`, "public, max-age=1", "private, no-store"
	tag := node.Anonymous().Get(public, nil).Header.Get("ETag")
	hash := fmt.Sprintf(`{"persistedQuery":{"version":1,"sha256Hash":"%x"}}`, sha256.Sum256([]byte(public)))
	get := func(params url.Values, ifNoneMatch string) []any {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, node.URL+"/graphql?"+params.Encode(), nil)
		noError(t, err)
		request.Header.Set("If-None-Match", ifNoneMatch)
		response, err := node.Anonymous().HTTP.Do(request)
		noError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		noError(t, err)
		return []any{response.StatusCode, response.Header.Get("Cache-Control"), response.Header.Get("ETag") == tag, json.Valid(body)}
	}
	plain, persisted := url.Values{"query": {public}}, url.Values{"extensions": {hash}}

	equal(t, "a hash that is not registered", get(persisted, ""), []any{200, forNobody, false, true})
	get(url.Values{"query": {public}, "extensions": {hash}}, "")
	for range 3 { // Worked out, and then from the store.
		for _, params := range []url.Values{plain, persisted} {
			equal(t, "a public query", get(params, ""), []any{200, forAll, true, true})
			equal(t, "with its ETag", get(params, `"other", `+tag), []any{304, forAll, true, false})
		}
		for what, reply := range map[string]testenv.Response{
			"a POST":             node.Anonymous().Post(public, nil),
			"an allowance":       node.Buyer("ann").Get(`{ sku(id: "shoe") { viewerAllowance } }`, nil),
			"nobody's allowance": node.Anonymous().Get(`{ sku(id: "shoe") { ...F } } fragment F on Sku { stock: viewerAllowance }`, nil),
			"orders":             node.Buyer("ann").Get(ordersQuery, nil),
			"the time":           node.Anonymous().Get(`{ serverTime }`, nil),
			"an error":           node.Anonymous().Get(`{ skus(first: 0) { nodes { id } } }`, nil),
			"a bad token":        node.Client("nonsense").Get(public, nil),
		} {
			equal(t, what, []string{reply.Header.Get("Cache-Control"), reply.Header.Get("ETag")}, []string{forNobody, ""})
		}
	}
	equal(t, "an expired token", node.Client(node.Token("ann", -time.Minute)).Get(public, nil).Code(), "UNAUTHENTICATED")

	node.Buyer("ann").Buy("shoe")
	equal(t, "the old ETag, after an order", get(persisted, tag), []any{200, forAll, false, true})
}

func TestAStoredReplyIsReplacedByOneOfAnotherLength(t *testing.T) {
	t.Parallel()
	node := testenv.Embedded(t).Start()
	for _, length := range []int{10, 100_000, 20, 5000, 4000} {
		text := strings.Repeat("x", length)
		node.Admin().UpsertSkus(testenv.NewSku("shoe", 5).With("description", text))
		const query = `{ sku(id: "shoe") { description } }`
		want := `{"sku":{"description":"` + text + `"}}`
		equal(t, fmt.Sprint("the first of ", length), string(node.Anonymous().Post(query, nil).Data) == want, true)
		equal(t, fmt.Sprint("the stored one of ", length), storeReply(t, node, query) == want, true)
	}
}

func TestAStoredReplyEndsOnTheSecondThatItsSaleStarts(t *testing.T) {
	t.Parallel()
	node := testenv.Embedded(t).Start()
	start := time.Now().Add(2 * time.Second)
	node.Admin().UpsertSkus(testenv.NewSku("shoe", 5).With("startsAt", start))
	onSale := map[string]string{
		`{ sku(id: "shoe") { status } }`:                          `{"sku":{"status":"ON_SALE"}}`,
		`{ skus(filter: {status: [ON_SALE]}) { nodes { id } } }`:  `{"skus":{"nodes":[{"id":"shoe"}]}}`,
		`{ skus(filter: {status: [UPCOMING]}) { nodes { id } } }`: `{"skus":{"nodes":[]}}`,
	}
	for query := range onSale {
		storeReply(t, node, query)
	}
	becomes(t, "the sale has started", func() bool { return field[time.Time](t, node.Anonymous(), `{ serverTime }`, nil).After(start) }, true)

	for query, want := range onSale {
		equal(t, query, string(node.Anonymous().Post(query, nil).Data), want)
	}
}

func TestAStoredReplyDoesNotOutliveNewsThatItsNodeMissed(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	editor, reader := shop.Start(), startTapped(t, shop)
	seed(t, editor, reader.Node, testenv.NewSku("shoe", 5))
	const query = `{ shoe: sku(id: "shoe") { stock } hat: sku(id: "hat") { stock } }`
	read := func() string { return string(reader.Anonymous().Post(query, nil).Data) }
	equal(t, "before", storeReply(t, reader.Node, query), `{"shoe":{"stock":5},"hat":null}`)

	reader.redis.Cut()
	editor.Buyer("ann").Buy("shoe")
	editor.Admin().UpsertSkus(testenv.NewSku("hat", 2))
	becomes(t, "while it is cut off", read, `{"shoe":{"stock":4},"hat":{"stock":2}}`)
	editor.Buyer("bob").Buy("shoe")
	reader.redis.Heal()
	equal(t, "once it is back", storeReply(t, reader.Node, query), `{"shoe":{"stock":3},"hat":{"stock":2}}`)
}

func TestAnEditShowsAtOnceAmongReadersWhoAreStoringReplies(t *testing.T) {
	t.Parallel()
	node := testenv.Embedded(t).Start()
	node.Admin().UpsertSkus(testenv.NewSku("shoe", 1))
	const query = `{ sku(id: "shoe") { total description } skus(filter: {search: "even"}) { nodes { total } } }`
	defer meanwhile(t, 4, func(int) error {
		_, err := node.Anonymous().TryPost(t.Context(), query, nil)
		return err
	})()

	for total := 2; total < 100; total++ {
		name, nodes := "odd", ""
		if total%2 == 0 {
			name, nodes = "even", fmt.Sprintf(`{"total":%d}`, total)
		}
		node.Admin().UpsertSkus(testenv.SkuInput{"id": "shoe", "total": total, "name": name, "description": fmt.Sprint(total)})
		equal(t, "the reply", string(node.Anonymous().Post(query, nil).Data),
			fmt.Sprintf(`{"sku":{"total":%d,"description":"%[1]d"},"skus":{"nodes":[%s]}}`, total, nodes))
	}
}
