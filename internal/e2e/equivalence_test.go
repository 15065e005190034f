package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"flashsale/internal/testenv"
	"flashsale/internal/testenv/property"
)

// bypass marks where a document's uncached twin selects a private field. That
// keeps its reply from being stored, and each SKU in it from being rendered once for all.
const bypass = "<bypass>"

var bypassed = regexp.MustCompile(`"zz":(null|\d+|"[^"]*"),?`)

func withoutBypass(data json.RawMessage) string {
	return strings.ReplaceAll(bypassed.ReplaceAllString(string(data), ""), ",}", "}")
}

var skuIDs = []string{"a", "b", "c", "d"}

// fieldsOf gives each type's fields, and the type of those that have a selection.
var fieldsOf = map[string]map[string]string{
	"Query": {
		`sku(id: $id)`: "Sku", `sku(id: "a")`: "Sku", `campaign(id: "drop")`: "Campaign", `skus(first: $first)`: "SkuConnection",
		`skus(first: 4, filter: $filter)`: "SkuConnection", `skus(first: 4, filter: {status: [ON_SALE]})`: "SkuConnection",
		`skus(first: 4, filter: {ids: [$id, "b"]})`: "SkuConnection",
	},
	"Sku": {
		"id": "", "name": "", "stock": "", "total": "", "status": "", "state": "", "description": "", "endsAt": "", "__typename": "",
		"price": "Money", "compareAtPrice": "Money", "campaign": "Campaign", "viewerAllowance": "",
	},
	"Money":         {"amount": "", "currencyCode": ""},
	"Campaign":      {"name": "", "paused": "", "skus(first: 2)": "SkuConnection"},
	"SkuConnection": {"nodes": "Sku", "edges": "SkuEdge", "pageInfo": "PageInfo"},
	"SkuEdge":       {"cursor": "", "node": "Sku"},
	"PageInfo":      {"hasNextPage": "", "endCursor": ""},
	"OrderPayload":  {"order": "Order", "errors": "UserError", "__typename": ""},
	"Order":         {"id": "", "quantity": "", "total": "Money", "status": "", "failure": "", "version": "", "buyerId": "", "__typename": ""},
	"UserError":     {"code": "", "message": "", "field": ""},
}

// author writes a random document.
type author struct {
	t          *rapid.T
	directives bool
	fragments  []string
	// named is the finished fragments on each type.
	named map[string][]string
}

func oneOf[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "choice") }

func (a *author) selection(on string, depth int) string {
	var parts []string
	for range rapid.IntRange(1, 3).Draw(a.t, "selections") {
		var directive string
		if a.directives {
			directive = oneOf(a.t, "", "", " @include(if: $p)", " @skip(if: $q)", " @include(if: $q)", " @skip(if: false)")
		}
		switch kind := oneOf(a.t, "field", "field", "field", "field", "inline", "spread"); {
		case kind == "field" || depth > 4:
			parts = append(parts, a.field(on, directive, depth))
		case kind == "inline":
			parts = append(parts, "..."+oneOf(a.t, "", " on "+on)+directive+a.selection(on, depth+1))
		default:
			name := oneOf(a.t, append([]string{""}, a.named[on]...)...)
			if name == "" {
				body := a.selection(on, depth+1)
				name = fmt.Sprint("F", len(a.fragments))
				a.fragments, a.named[on] = append(a.fragments, "fragment "+name+" on "+on+body), append(a.named[on], name)
			}
			parts = append(parts, "..."+name+directive)
		}
	}
	return " { " + strings.Join(parts, " ") + " }"
}

func (a *author) field(on, directive string, depth int) string {
	names := slices.Sorted(maps.Keys(fieldsOf[on]))
	i := rapid.IntRange(0, len(names)-1).Draw(a.t, "field")
	name, result := names[i], fieldsOf[on][names[i]]
	// Fields with one alias must be the same field, and are then merged.
	alias := oneOf(a.t, "", "", fmt.Sprint("x", i, ": "), fmt.Sprint("y", i, ": "))
	if on == "Query" && alias == "" {
		alias = fmt.Sprint("x", i, ": ")
	}
	switch {
	case result == "":
		return alias + name + directive
	case result == "Campaign" && depth > 3:
		return "__typename" + directive
	case result == "Sku" || result == "Order":
		return alias + name + directive + strings.Replace(a.selection(result, depth+1), "{", "{ "+bypass, 1)
	}
	return alias + name + directive + a.selection(result, depth+1)
}

func newAuthor(t *rapid.T) *author {
	return &author{t: t, directives: oneOf(t, true, false), named: map[string][]string{}}
}

// finish makes a document of an operation's body, still with its bypass marks.
func (a *author) finish(head, body string) string {
	text := body + " " + strings.Join(a.fragments, " ")
	var declared []string
	for _, variable := range []string{"$id: ID!", "$first: Int!", "$filter: SkuFilter", "$p: Boolean!", "$q: Boolean!", "$input: PlaceOrderInput!"} {
		if name, _, _ := strings.Cut(variable, ":"); strings.Contains(text, name) {
			declared = append(declared, variable)
		}
	}
	if declared != nil {
		head += "(" + strings.Join(declared, ", ") + ")"
	}
	return head + text
}

// drawDocument gives a query and its uncached twin.
func drawDocument(t *rapid.T) (query, twin string) {
	a := newAuthor(t)
	text := a.finish("query", a.selection("Query", 0))
	return strings.ReplaceAll(text, bypass, ""), strings.Replace(strings.ReplaceAll(text, bypass, "zz: views"), "{", "{ zz: serverTime", 1)
}

func drawVariables(t *rapid.T) testenv.Vars {
	return testenv.Vars{
		"id": oneOf(t, skuIDs...), "first": oneOf(t, 1, 3), "p": oneOf(t, true, false), "q": oneOf(t, true, false),
		"filter": oneOf(t, testenv.Vars{"search": "RED"}, testenv.Vars{"status": []string{"SOLD_OUT", "PAUSED", "ARCHIVED"}}),
	}
}

// editAtRandom makes an edit, an order or a cancel. Many are refused, which is as good a case as any.
func editAtRandom(t *rapid.T, node *testenv.Node, held map[string]string) {
	id := oneOf(t, skuIDs...)
	change := func(field string, values ...any) {
		_, err := node.Admin().TryUpsertSkus(t.Context(), testenv.SkuInput{"id": id, field: oneOf(t, values...)})
		if err != nil {
			t.Fatal(err)
		}
	}
	switch oneOf(t, "order", "order", "cancel", "create", "name", "total", "description", "state", "ends", "price", "join", "campaign") {
	case "order":
		buyer := oneOf(t, "ann", "bob")
		if order := node.Buyer(buyer).PlaceOrder(testenv.OrderInput{Sku: id}).Order; order != nil {
			held[id] = order.ID
		}
	case "cancel":
		node.Admin().CancelOrder(held[id])
	case "create":
		node.Admin().UpsertSkus(testenv.NewSku(id, 2).With("state", "ACTIVE").With("endsAt", nil))
	case "name":
		change("name", "Red", "Blue", "Dark red")
	case "total":
		change("total", 0, 1, 2)
	case "description":
		change("description", nil, "One", "\"Två\"\n\\ 二")
	case "state":
		change("state", "ACTIVE", "PAUSED", "ARCHIVED")
	case "ends":
		change("endsAt", nil, time.Unix(1e9, 0), time.Unix(1e10, 0))
	case "price":
		change("compareAtPrice", nil, testenv.USD("30"), testenv.USD("40"))
	case "join":
		change("campaignId", nil, "drop")
	case "campaign":
		node.Admin().Query(`mutation($name: String, $paused: Boolean) { upsertCampaign(input: {id: "drop", name: $name, paused: $paused}) { errors { code } } }`,
			testenv.Vars{"name": oneOf(t, "Drop", "Launch"), "paused": oneOf(t, false, false, true)}, nil)
	}
}

// agreesWithSQL covers what a twin shares with its document: the cached rows, descriptions and pages.
func agreesWithSQL(t *rapid.T, node *testenv.Node, db erp) {
	var want string
	err := db.QueryRowContext(t.Context(), `SELECT COALESCE(GROUP_CONCAT(id || name || (total - taken) || COALESCE(body, ''), '' ORDER BY id), '')
		FROM skus LEFT JOIN descriptions ON sku_id = id WHERE state <> 'ARCHIVED'`).Scan(&want)
	var data struct{ Skus page[testenv.Sku] }
	node.Anonymous().Query(`{ skus { nodes { id name stock description } } }`, nil, &data)
	var got strings.Builder
	for _, sku := range data.Skus.Nodes {
		fmt.Fprint(&got, sku.ID, sku.Name, sku.Stock, sku.Description)
	}
	if err != nil || got.String() != want {
		t.Fatalf("the list is %q, and SQL has %q, %v", got.String(), want, err)
	}
}

func TestACachedReplyEqualsTheUncachedOne(t *testing.T) {
	t.Parallel()
	shop := testenv.Embedded(t, testenv.Env("FLASHSALE_BUYER_RATE", "100000"))
	node := shop.Start()
	db, held := connectERP(t, shop), map[string]string{}
	node.Admin().UpsertSkus(testenv.NewSku("a", 2), testenv.NewSku("b", 1))
	callers := []*testenv.Client{node.Anonymous(), node.Buyer("ann"), node.Buyer("bob"), node.Admin()}

	property.Check(t, func(t *rapid.T) {
		query, twin := drawDocument(t)
		send := oneOf(t, (*testenv.Client).Post, (*testenv.Client).Get)
		variables := []testenv.Vars{drawVariables(t), drawVariables(t)}
		for range 3 {
			for _, vars := range variables {
				for range 2 {
					caller := oneOf(t, callers...)
					got, want := send(caller, query, vars), caller.Post(twin, vars)
					if want.Code() == "OVER_LIMIT" {
						t.Skip("the document costs too much")
					}
					if got.Err() != nil || want.Err() != nil || string(got.Data) != withoutBypass(want.Data) {
						t.Fatalf("%s\n%v\ngot  %s %v\nwant %s %v", query, vars, got.Data, got.Err(), withoutBypass(want.Data), want.Err())
					}
				}
			}
			editAtRandom(t, node, held)
			agreesWithSQL(t, node, db)
		}
	})
	for _, kind := range []string{"reply", "rendered"} {
		if hits := lookups(node, "process", kind, "hit"); hits < 100 {
			t.Errorf("only %v hits of the kind %s were put to the test", hits, kind)
		}
	}
}

// Both mutations are safe to repeat, so a twin that is sent second must get the same answer.
func TestARenderedOrderEqualsTheUnrenderedOne(t *testing.T) {
	t.Parallel()
	node := testenv.Embedded(t, testenv.Env("FLASHSALE_BUYER_RATE", "100000")).Start()
	node.Admin().UpsertSkus(
		testenv.NewSku("a", 10_000).With("perBuyerLimit", nil), testenv.NewSku("b", 10_000).With("perBuyerLimit", nil).With("price", testenv.USD("7")),
		testenv.NewSku("c", 0),
	)
	keys := 0
	property.Check(t, func(t *rapid.T) {
		root, on := oneOf(t, "placeOrder(input: $input)", "cancelOrder(id: $id)", "order(id: $id)"), "OrderPayload"
		a, head, mark := newAuthor(t), "mutation", ""
		if strings.HasPrefix(root, "order") {
			head, on, mark = "query", "Order", bypass
		}
		text := a.finish(head, "{ "+root+" { "+mark+" ..."+a.selection(on, 2)+" } }")
		for range 4 {
			keys++
			buyer, vars := node.Buyer(oneOf(t, "ann", "bob")), drawVariables(t)
			input := testenv.OrderInput{Sku: oneOf(t, skuIDs...), Key: fmt.Sprint(keys), Quantity: oneOf(t, 1, 2)}
			if order := buyer.PlaceOrder(input).Order; order != nil {
				if vars["id"] = order.ID; oneOf(t, false, false, true) {
					node.Admin().MarkOrderPaid(order.ID, "reference")
				}
			}
			vars["input"] = testenv.Vars{"skuId": input.Sku, "idempotencyKey": input.Key, "quantity": input.Quantity}
			got, want := buyer.Post(strings.ReplaceAll(text, bypass, ""), vars), buyer.Post(strings.ReplaceAll(text, bypass, "zz: createdAt"), vars)
			if got.Err() != nil || want.Err() != nil || string(got.Data) != withoutBypass(want.Data) {
				t.Fatalf("%s\n%v\ngot  %s %v\nwant %s %v", text, vars, got.Data, got.Err(), withoutBypass(want.Data), want.Err())
			}
		}
	})
	if hits := lookups(node, "process", "outcome", "hit"); hits < 20 {
		t.Errorf("only %v hits were put to the test", hits)
	}
}
