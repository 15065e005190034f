package api_test

import (
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"flashsale/internal/testenv"
)

const (
	plainJSON   = "application/json"
	graphqlJSON = "application/graphql-response+json"
)

func TestStatusesOfBothMediaTypes(t *testing.T) {
	t.Parallel()
	node := shoeShop(t)
	for _, c := range []struct {
		name, method, target, token string
		plain, graphql              int
	}{
		{"a GET", http.MethodGet, "query={serverTime}", "", 200, 200},
		{"a POST", http.MethodPost, `{"query":"{serverTime}"}`, "", 200, 200},
		{"a field's error", http.MethodPost, `{"query":"{order(id:1){id}}"}`, "", 200, 200},
		{"an invalid document", http.MethodPost, `{"query":"{nothing}"}`, "", 200, 400},
		{"a bad token", http.MethodPost, `{"query":"{serverTime}"}`, "Bearer wrong", 200, 401},
		{"broken JSON", http.MethodPost, `{"query"`, "", 400, 400},
		{"a subscription", http.MethodPost, `{"query":"subscription{orderUpdated{id}}"}`, "", 400, 400},
		{"a mutation by GET", http.MethodGet, "query=mutation{recordView(skuId:1)}", "", 405, 405},
		{"a PUT", http.MethodPut, `{"query":"{serverTime}"}`, "", 405, 405},
	} {
		for mediaType, want := range map[string]int{plainJSON: c.plain, graphqlJSON: c.graphql} {
			reply := send(t, node, c.method, c.target, "Accept", mediaType, "Authorization", c.token)
			if reply.Status != want || !strings.HasPrefix(reply.Header.Get("Content-Type"), mediaType) || (want != 200 && reply.Code() == "") {
				t.Errorf("%s as %s: %d %v %s", c.name, mediaType, reply.Status, reply.Header, reply.body)
			}
		}
	}
	equal(t, "a form's POST", send(t, node, http.MethodPost, `{"query":"{serverTime}"}`, "Content-Type", "text/plain").Status, 415)

	const urql = graphqlJSON + ", application/graphql+json, " + plainJSON + ", text/event-stream, multipart/mixed"
	equal(t, "with event streams named last", send(t, node, http.MethodGet, "query={__typename}", "Accept", urql).body, `{"data":{"__typename":"Query"}}`)
}

func TestPersistedQueriesAndCaching(t *testing.T) {
	t.Parallel()
	node := shoeShop(t)
	const query = `{ sku(id: "shoe") { stock } }`
	byHash := url.Values{"extensions": {fmt.Sprintf(`{"persistedQuery":{"version":1,"sha256Hash":"%x"}}`, sha256.Sum256([]byte(query)))}}.Encode()
	for range 3 {
		unknown := send(t, node, http.MethodGet, byHash)
		equal(t, "an unknown hash", unknown.Code(), "PERSISTED_QUERY_NOT_FOUND")
		equal(t, "its caching", unknown.Header.Get("Cache-Control"), "private, no-store")
	}
	noError(t, send(t, node, http.MethodGet, byHash+"&query="+url.QueryEscape(query)).Err())
	known := send(t, node, http.MethodGet, byHash)
	equal(t, "a known hash", known.body, `{"data":{"sku":{"stock":1000}}}`)
	equal(t, "its caching", known.Header.Get("Cache-Control"), "public, max-age=1")
	equal(t, "by events", strings.Contains(send(t, node, http.MethodGet, byHash, "Accept", "text/event-stream").body, known.body), true)
	equal(t, "asked again", send(t, node, http.MethodGet, byHash, "If-None-Match", known.Header.Get("ETag")).Status, http.StatusNotModified)
	equal(t, "a private field's caching", node.Buyer("ann").Get(`{ sku(id: "shoe") { viewerAllowance } }`, nil).Header.Get("Cache-Control"), "private, no-store")
}

func TestCompression(t *testing.T) {
	t.Parallel()
	node := shoeShop(t)
	node.Admin().UpsertSkus(testenv.SkuInput{"id": "shoe", "description": strings.Repeat("soft ", 2000)})
	const request = `{"query":"{ sku(id: \"shoe\") { description } }"}`
	plain := send(t, node, http.MethodPost, request)
	// The later ones are stored replies.
	for range 3 {
		reply := send(t, node, http.MethodPost, request, "Accept-Encoding", "br, gzip")
		equal(t, "encoding", reply.Header.Get("Content-Encoding"), "gzip")
		reader, err := gzip.NewReader(strings.NewReader(reply.body))
		noError(t, err)
		text, err := io.ReadAll(reader)
		noError(t, err)
		equal(t, "the same reply, far shorter", string(text) == plain.body && len(reply.body) < len(text)/10, true)
		equal(t, "with gzip declined", send(t, node, http.MethodPost, request, "Accept-Encoding", "gzip;q=0").body == plain.body, true)
	}
}

func TestOneListOfOriginsServesCORSAndWebSocket(t *testing.T) {
	t.Parallel()
	node := shoeShop(t, testenv.Env("FLASHSALE_ALLOWED_ORIGINS", "https://shop.example,https://*.preview.example"))
	for origin, allowed := range map[string]bool{
		"https://shop.example": true, "https://a.preview.example": true, "http://shop.example": false, "https://other.example": false, "null": false,
	} {
		preflight := send(t, node, http.MethodOptions, "", "Origin", origin,
			"Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization,content-type,apollographql-client-name")
		equal(t, origin+" may send a token", strings.Contains(strings.ToLower(preflight.Header.Get("Access-Control-Allow-Headers")), "authorization"), allowed)
		for what, reply := range map[string]answer{
			"preflight": preflight,
			"GET":       send(t, node, http.MethodGet, "query={__typename}", "Origin", origin),
			"events":    send(t, node, http.MethodGet, "query={__typename}", "Origin", origin, "Accept", "text/event-stream"),
			"a refusal": send(t, node, http.MethodPost, "{", "Origin", origin),
		} {
			equal(t, origin+" by "+what, reply.Header.Get("Access-Control-Allow-Origin") == origin, allowed)
		}
		_, err := node.Anonymous().WithHeader("Origin", origin).TryDial(t.Context())
		equal(t, origin+" by WebSocket", err == nil, allowed)
	}
	node.Anonymous().WithHeader("Origin", node.URL).Dial()
	// Otherwise a CDN would hand this reply, which allows no origin, to one that is allowed.
	equal(t, "varies by origin", strings.Contains(send(t, node, http.MethodGet, "query={__typename}").Header.Get("Vary"), "Origin"), true)
}
