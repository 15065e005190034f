// Package excess is requests that a node must refuse, each in the form that would cost it most. Tests check the refusals, and benchmarks time them.
package excess

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Request is an operation, and how it is refused.
type Request struct {
	Name, Query string
	Variables   map[string]any
	// Code is the error's, and Says is part of its message.
	Code, Says string
}

// Body is the request as a POST sends it.
func (r Request) Body() string {
	body, _ := json.Marshal(map[string]any{"query": r.Query, "variables": r.Variables}) // They are strings, maps and slices.
	return string(body)
}

// Each joins n copies of a format, in which %[1]d counts from 0 and %[2]d from 1.
func Each(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format+" ", i, i+1)
	}
	return text.String()
}

// Deep is a valid query with so many levels of fields, at least 2.
func Deep(levels int) string {
	return `{ __type(name: "Sku") { ` + strings.Repeat("ofType { ", levels-2) + "name" + strings.Repeat(" }", levels)
}

// Requests is one or more for each limit, and mistakes that are slow to put into words.
func Requests() []Request {
	const over, invalid = "OVER_LIMIT", "GRAPHQL_VALIDATION_FAILED"
	repeat := strings.Repeat
	const byID = `query($id: ID!) { sku(id: $id) { id } }`
	return []Request{
		{"body", byID, map[string]any{"id": repeat("x", 4<<20)}, over, "4194304 bytes"},
		{"values", byID, map[string]any{"id": make([]int, 1_000_000)}, over, "50000 JSON values"},
		{"document bytes", `{ serverTime }` + repeat(" ", 3<<20), nil, over, "1048576 bytes"},
		{"tokens", "{" + repeat(" serverTime", 90_000) + "}", nil, over, "5000 tokens"},
		{"comments", repeat("#\n", 500_000) + "{ serverTime }", nil, over, "5000 tokens"},
		{"name", "{ " + repeat("s", 1_000_000) + " }", nil, over, "255 bytes"},
		{"nested fragments", "{" + repeat("... {", 900) + repeat(" serverTime", 400) + repeat("}", 901), nil, over, "64 brackets"},
		{"nested lists", "{ sku(id: " + repeat("[", 2000) + repeat("]", 2000) + ") { id } }", nil, over, "64 brackets"},
		{"depth", Deep(21), nil, over, "20 fields deep"},
		{"aliases", "{" + Each(201, "a%[1]d: serverTime") + "}", nil, over, "200 aliases"},
		{"aliases in a fragment", "{ ...F ...F ...F } fragment F on Query {" + Each(70, "a%[1]d: serverTime") + "}", nil, over, "200 aliases"},
		{"pages in pages", `{ skus { nodes { campaign { skus { nodes { campaign { skus { nodes { id } } } } } } } } }`, nil, over, "costs at most 50000"},
		{
			"pages by a variable", `query($n: Int!) { skus(first: $n) { nodes { campaign { skus(first: $n) { nodes { id name stock total state } } } } } }`,
			map[string]any{"n": 100}, over, "costs at most 50000",
		},
		{"type names", "{ skus { nodes {" + repeat(" __typename", 500) + "} } }", nil, over, "costs at most 50000"},
		{"introspection", "{ __schema { types { fields { type { fields {" + Each(60, "a%[1]d: name") + "} } } } } }", nil, over, "costs at most 50000"},
		{
			"doubling fragments", "{ ...F0 }" + Each(300, "fragment F%[1]d on Query { ...F%[2]d ...F%[2]d }") + "fragment F300 on Query { __typename }",
			nil, over, "costs at most 50000",
		},
		{
			"unused doubling fragments", "{ serverTime }" + Each(300, "fragment F%[1]d on Query { ...F%[2]d ...F%[2]d }") + "fragment F300 on Query { __typename }",
			nil, over, "selections and values",
		},
		{
			"chain of fragments", "{ ...F0 }" + Each(500, "fragment F%[1]d on Query { serverTime ...F%[2]d }") + "fragment F500 on Query { __typename }",
			nil, over, "selections and values",
		},
		{
			"operations that share values", Each(400, "query Q%[1]d { ...F }") + "fragment F on Query { skus(filter: {ids: [" + repeat("1 ", 2000) + "]}) { nodes { id } } }",
			nil, over, "selections and values",
		},
		{
			"one long variable read often", `query($after: String) { skus { nodes { campaign { skus(first: 1, after: $after) { nodes { id } } } } } }`,
			map[string]any{"after": repeat("x", 3<<20)}, over, "bytes of arguments",
		},
		{
			"one long list read often", "query($filter: SkuFilter) {" + Each(200, "a%[1]d: skus(first: 1, filter: $filter) { nodes { id } }") + "}",
			map[string]any{"filter": map[string]any{"ids": make([]int, 45_000)}}, over, "bytes of arguments",
		},
		{"nested variable", byID, map[string]any{"id": json.RawMessage(repeat("[", 60) + repeat("]", 60))}, invalid, "cannot use slice"},
		{"cycle", "{ ...A } fragment A on Query { ...B } fragment B on Query { ...A }", nil, invalid, "spreads itself"},
		{"unknown fields", "{ skus(first: 1) { nodes {" + Each(4000, repeat("n", 240)+"%[1]d") + "} } }", nil, invalid, "Cannot query field"},
		{"conflicts", "{" + Each(550, `sku(id: "%[1]d") { id }`) + "}", nil, invalid, "conflict"},
		{"long string for an enum", `{ skus(filter: {status: "` + repeat("x", 1_000_000) + `"}) { nodes { id } } }`, nil, invalid, "SkuStatus"},
	}
}

// Fits is valid operations that come up to a limit, or that would be slow to validate by comparing selections in pairs.
func Fits() []Request {
	repeat := strings.Repeat
	return []Request{
		{Name: "5,000 tokens of one field", Query: "{" + repeat(" serverTime", 4998) + "}"},
		{Name: "depth 20", Query: Deep(20)},
		{Name: "200 aliases", Query: "{" + Each(200, "a%[1]d: serverTime") + "}"},
		{Name: "64 brackets", Query: "{" + repeat("... {", 63) + repeat(" serverTime", 4000) + repeat("}", 64)},
		{Name: "cost 50,000", Query: "{ skus { nodes {" + repeat(" id", 498) + "} }" + repeat(" __typename", 99) + "}"},
		{Name: "one field with arguments", Query: "{" + repeat(` sku(id: "none") { id }`, 550) + "}"},
		{Name: "one fragment spread often", Query: "{" + repeat(" ...F", 2400) + "} fragment F on Query { serverTime }"},
		{Name: "many fragments side by side", Query: "{" + Each(500, "...F%[1]d") + "}" + Each(500, "fragment F%[1]d on Query { serverTime }")},
		{Name: "doubling fragments", Query: "{ ...F0 }" + Each(12, "fragment F%[1]d on Query { ...F%[2]d ...F%[2]d }") + "fragment F12 on Query { serverTime }"},
		{Name: "chain of fragments", Query: "{ ...F0 }" + Each(200, "fragment F%[1]d on Query { a%[1]d: serverTime ...F%[2]d }") + "fragment F200 on Query { serverTime }"},
	}
}
