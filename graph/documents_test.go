package graph

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"pgregory.net/rapid"

	"flashsale/internal/testenv/excess"
	"flashsale/internal/testenv/property"
)

var bare = NewExecutor(&Resolver{}, 1)

func prepare(query string, variables map[string]any) (Operation, gqlerror.List) {
	return bare.Prepare(graphql.StartOperationTrace(context.Background()), &graphql.RawParams{Query: query, Variables: variables})
}

func TestCost(t *testing.T) {
	const paged = `query($n: Int! = 7) { skus(first: $n) { nodes { id } } }`
	const upsert = `mutation($in: [SkuInput!]!) { upsertSkus(input: $in) { skus { id } } }`
	edit := func() any { return map[string]any{"id": "a"} }
	for _, c := range []struct {
		query     string
		variables map[string]any
		want      int
	}{
		{`{ __typename __typename }`, nil, 2},
		{`{ sku(id: "a") { id price { amount } } }`, nil, 4},
		{`{ skus { nodes { id } } }`, nil, 1 + 100*2},
		{`{ skus(first: 3) { nodes { campaign { skus(first: 5) { nodes { id } } } } } }`, nil, 1 + 3*(3+5*2)},
		{`{ skus(first: -5) { nodes { id } } }`, nil, 1 + 2},
		{paged, nil, 1 + 7*2},
		{paged, map[string]any{"n": 50}, 1 + 50*2},
		{paged, map[string]any{"n": "60"}, 1 + 60*2},
		{`query($n: Int) { skus(first: $n) { nodes { id } } }`, nil, 1 + 100*2},
		{`{ ...F ...F ... { serverTime } } fragment F on Query { serverTime }`, nil, 6},
		{`{ serverTime @skip(if: true) }`, nil, 1},
		{`{ __schema { types { fields { name } } } }`, nil, 2 + 40*(1+5)},
		{upsert, map[string]any{"in": []any{edit(), edit(), edit()}}, 1 + 3*2},
		{upsert, map[string]any{"in": edit()}, 1 + 2},
		{`mutation { upsertSkus(input: [{id: "a"}, {id: "b"}]) { skus { id } } }`, nil, 1 + 2*2},
	} {
		if op, errs := prepare(c.query, c.variables); errs != nil || op.state.size.cost != c.want {
			t.Errorf("%s with %v costs %d, want %d: %v", c.query, c.variables, op.state.size.cost, c.want, errs)
		}
	}
}

func TestEachLimitIsExact(t *testing.T) {
	for limit, query := range map[int]func(n int) string{
		maxTokens:        func(n int) string { return "{" + strings.Repeat(" serverTime", n-2) + "}" },
		maxDepth:         excess.Deep,
		maxAliases:       func(n int) string { return "{" + excess.Each(n, "a%[1]d: serverTime") + "}" },
		maxNameBytes:     func(n int) string { return "{" + strings.Repeat("a", n) + ": serverTime }" },
		maxNesting:       func(n int) string { return "{" + strings.Repeat("... {", n-1) + "serverTime" + strings.Repeat("}", n) },
		maxDocumentBytes: func(n int) string { return "{serverTime}" + strings.Repeat(" ", n-len("{serverTime}")) },
		maxCost: func(n int) string {
			return "{ skus { nodes {" + strings.Repeat(" id", 498) + "} }" + strings.Repeat(" __typename", n-49_901) + "}"
		},
	} {
		checkLimit(t, limit, query)
	}
	checkLimit(t, maxEventCost, func(n int) string {
		return `subscription { skuUpdated(ids: "a") { campaign { skus { nodes {` + strings.Repeat(" id", 48) + "} } }" + strings.Repeat(" id", n-4903) + "} }"
	})
}

func checkLimit(t *testing.T, limit int, query func(int) string) {
	t.Helper()
	if _, errs := prepare(query(limit), nil); errs != nil {
		t.Errorf("at %d: %v", limit, errs)
	}
	if _, errs := prepare(query(limit+1), nil); len(errs) != 1 || errs[0].Extensions["code"] != CodeOverLimit || !strings.Contains(errs[0].Message, fmt.Sprint(limit)) {
		t.Errorf("past %d: %v", limit, errs)
	}
}

// Allocations stand in for time, which a test cannot judge. Comparing in pairs, or wording every mistake, takes millions.
func TestCheckingADocumentIsCheap(t *testing.T) {
	for _, request := range append(excess.Requests(), excess.Fits()...) {
		if allocations := testing.AllocsPerRun(1, func() { _, _ = readDocument(t.Context(), request.Query) }); allocations > 100_000 {
			t.Errorf("%s: %v allocations", request.Name, allocations)
		}
	}
}

func TestSchemaHasNoAbstractTypes(t *testing.T) {
	for name, definition := range parsedSchema.Types {
		if definition.IsAbstractType() {
			t.Errorf("%s is an interface or a union, which mergeable and describe do not allow for", name)
		}
	}
}

// randomQuery draws from so few names and arguments that fields often meet, in place and through fragments.
func randomQuery(t *rapid.T) string {
	below := map[string][][2]string{
		"Query": {
			{"serverTime", ""}, {`sku(id: "a")`, "Sku"}, {`sku(id: "b")`, "Sku"}, {"skus(first: 2)", "SkuConnection"},
			{`skus(first: 2, filter: {ids: ["a", "b"], search: "s"})`, "SkuConnection"},
			{`skus(filter: {search: "s", ids: ["a", "b"]}, first: 2)`, "SkuConnection"},
			{`skus(first: 2, filter: {ids: ["b", "a"], search: "s"})`, "SkuConnection"},
		},
		"SkuConnection": {{"nodes", "Sku"}, {"__typename", ""}},
		"Sku":           {{"id", ""}, {"name", ""}, {"price", "Money"}, {"compareAtPrice", "Money"}},
		"Money":         {{"amount", ""}, {"currencyCode", ""}},
	}
	var definitions []string
	fragments := map[string][]string{}
	var selections func(on string, spreads int) string
	selections = func(on string, spreads int) string {
		text := "{"
		for range rapid.IntRange(1, 3).Draw(t, "selections") {
			switch kind := rapid.IntRange(0, 6).Draw(t, "kind"); {
			case kind == 4 && spreads < 2:
				text += " ... " + selections(on, spreads+1)
			case kind == 5 && spreads < 2:
				body := selections(on, spreads+1)
				name := fmt.Sprint("F", len(definitions))
				definitions, fragments[on] = append(definitions, " fragment "+name+" on "+on+body), append(fragments[on], name)
				text += " ..." + name
			case kind == 6 && fragments[on] != nil:
				text += " ..." + rapid.SampledFrom(fragments[on]).Draw(t, "fragment")
			default:
				field := rapid.SampledFrom(below[on]).Draw(t, "field")
				if text += rapid.SampledFrom([]string{" ", " ", " ", " x: "}).Draw(t, "alias") + field[0]; field[1] != "" {
					text += selections(field[1], spreads)
				}
			}
		}
		return text + " }"
	}
	operation := selections("Query", 0)
	return operation + strings.Join(definitions, "")
}

func TestValidationAgreesWithTheParsers(t *testing.T) {
	verdicts := map[bool]int{}
	property.Check(t, func(t *rapid.T) {
		for range 10 {
			query := randomQuery(t)
			_, want := gqlparser.LoadQueryWithRules(parsedSchema, query, nil)
			_, got := readDocument(context.Background(), query)
			if (got == nil) != (want == nil) {
				t.Fatalf("%s: got %v, want %v", query, got, want)
			}
			verdicts[got == nil]++
		}
	})
	if verdicts[true] < 100 || verdicts[false] < 100 {
		t.Errorf("too few of one kind were tried: %v", verdicts)
	}
}

// slowCost is the documented rule, with every fragment walked at every spread.
func slowCost(set ast.SelectionSet) (cost int) {
	for _, selection := range set {
		cost++
		switch selection := selection.(type) {
		case *ast.InlineFragment:
			cost += slowCost(selection.SelectionSet)
		case *ast.FragmentSpread:
			cost += slowCost(selection.Definition.SelectionSet)
		case *ast.Field:
			pages, _ := selection.ArgumentMap(nil)["first"].(int64)
			cost += max(int(pages), 1) * slowCost(selection.SelectionSet)
		}
	}
	return cost
}

func TestCostIsThatOfTheDocumentSpreadOut(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		for range 10 {
			query := randomQuery(t)
			if op, errs := prepare(query, nil); errs == nil && op.state.size.cost != slowCost(op.Operation.SelectionSet) {
				t.Fatalf("%s costs %d, want %d", query, op.state.size.cost, slowCost(op.Operation.SelectionSet))
			}
		}
	})
}

// FuzzDocument checks that no text brings a panic, or an error that blames the server.
func FuzzDocument(f *testing.F) {
	for _, seed := range []string{
		"", "#", "{", `{ sku(id: "`, "fragment F on Sku { id }", "{ ...F }", "{ a { ... on Nothing { b(first: $c) } } }",
		"query($a: [Nothing!] = [1]) @x { skus(first: {a: 1}) }", "subscription { __typename }", `mutation { upsertSkus(input: $a) { skus } }`,
		"{ ...F } fragment F on Query { serverTime } fragment F on Query { ...F }",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, query string) {
		_, errs := prepare(query, nil)
		for _, err := range errs {
			if code := err.Extensions["code"]; code == nil || code == CodeInternal {
				t.Errorf("%v has the code %v", err, code)
			}
		}
	})
}

// BenchmarkCheckDocument is the time to accept or refuse a text that has not been seen before.
func BenchmarkCheckDocument(b *testing.B) {
	for _, request := range append(excess.Requests(), excess.Fits()...) {
		b.Run(request.Name, func(b *testing.B) {
			for b.Loop() {
				_, _ = readDocument(b.Context(), request.Query)
			}
		})
	}
}
