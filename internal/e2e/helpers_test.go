package e2e

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"flashsale/internal/testenv"
)

// buyersAtOnce is how many requests of a crowd are in flight.
const buyersAtOnce = 100

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if err := differs(what, got, want); err != nil {
		t.Error(err)
	}
}

func differs[T any](what string, got, want T) error {
	if reflect.DeepEqual(got, want) {
		return nil
	}
	return fmt.Errorf("%s: got %+v, want %+v", what, got, want)
}

// becomes waits for a value, since news takes a moment to reach another node.
func becomes[T any](t *testing.T, what string, get func() T, want T) {
	t.Helper()
	testenv.Eventually(t, testenv.Patience, func() error { return differs(what, get(), want) })
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, what, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%s lacks %q:\n%s", what, part, text)
	}
}

// field posts an operation with one top-level field, and decodes that field.
func field[T any](t *testing.T, client *testenv.Client, query string, vars testenv.Vars) T {
	t.Helper()
	value, err := testenv.Call[T](t.Context(), client, query, vars)
	noError(t, err)
	return value
}

// twoNodes gives the same node twice for an embedded shop, which can run only one.
func twoNodes(shop *testenv.Shop) (a, b *testenv.Node) {
	if a = shop.Start(); shop.IsEmbedded() {
		return a, a
	}
	return a, shop.Start()
}

func numbered(prefix string, i int) string { return fmt.Sprintf("%s-%04d", prefix, i) }

func unlimited(id string, total int) testenv.SkuInput {
	return testenv.NewSku(id, total).With("perBuyerLimit", nil)
}

func manySkus(prefix string, count int) (input []testenv.SkuInput, ids []string) {
	for i := range count {
		ids = append(ids, numbered(prefix, i))
		input = append(input, testenv.NewSku(ids[i], 10))
	}
	return input, ids
}

// crowd runs many calls at once, and gives their answers in order.
func crowd[T any](t *testing.T, size int, call func(i int) (T, error)) []T {
	t.Helper()
	answers := make([]T, size)
	var group errgroup.Group
	group.SetLimit(buyersAtOnce)
	for i := range size {
		group.Go(func() (err error) {
			answers[i], err = call(i)
			return err
		})
	}
	noError(t, group.Wait())
	return answers
}

// insist repeats an order under its key while the answer is not final, as a frontend does on a slow day.
func insist(t *testing.T, buyer *testenv.Client, in testenv.OrderInput) (payload testenv.OrderPayload, err error) {
	for range 10 {
		payload, err = buyer.TryPlaceOrder(t.Context(), in)
		if outcome := payload.Outcome(); err != nil || (outcome != "PENDING" && outcome != "UNAVAILABLE") {
			break
		}
	}
	return payload, err
}

// rush has each of some new buyers order one unit, on the nodes in turn. The prefix is also their key.
func rush(t *testing.T, sku, prefix string, buyers int, nodes ...*testenv.Node) []testenv.OrderPayload {
	t.Helper()
	return crowd(t, buyers, func(i int) (testenv.OrderPayload, error) {
		return insist(t, nodes[i%len(nodes)].Buyer(numbered(prefix, i)), testenv.OrderInput{Sku: sku, Key: prefix})
	})
}

func tally(payloads []testenv.OrderPayload) map[string]int {
	counts := map[string]int{}
	for _, payload := range payloads {
		counts[payload.Outcome()]++
	}
	return counts
}

// winnersKeepTheirOrders repeats each confirmed order of a rush on every node.
func winnersKeepTheirOrders(t *testing.T, answers []testenv.OrderPayload, key string, nodes ...*testenv.Node) {
	t.Helper()
	for _, answer := range answers {
		if answer.Outcome() != "CONFIRMED" {
			continue
		}
		for _, node := range nodes {
			again := node.Buyer(answer.Order.BuyerID).PlaceOrder(testenv.OrderInput{Sku: answer.Order.Sku.ID, Key: key})
			equal(t, "a winner's retry", again.Order, answer.Order)
			equal(t, "its outcome", again.Outcome(), "CONFIRMED")
		}
	}
}

func stockBecomes(t *testing.T, sku string, want int, nodes ...*testenv.Node) {
	t.Helper()
	for _, node := range nodes {
		becomes(t, "stock on "+node.Addr, func() any {
			if found := node.Anonymous().Sku(sku); found != nil {
				return found.Stock
			}
			return nil
		}, any(want))
	}
}

type page[T any] struct {
	Nodes []T
	Edges []struct {
		Cursor string
		Node   T
	}
	PageInfo struct {
		HasNextPage, HasPreviousPage bool
		StartCursor, EndCursor       *string
	}
}

type item struct{ ID string }

func idsOf(items []item) (ids []string) {
	for _, it := range items {
		ids = append(ids, it.ID)
	}
	return ids
}

const (
	pageFields  = `{ nodes { id } edges { cursor node { id } } pageInfo { hasNextPage hasPreviousPage startCursor endCursor } }`
	skusQuery   = `query($filter: SkuFilter, $first: Int! = 100, $after: String) { skus(filter: $filter, first: $first, after: $after) ` + pageFields + ` }`
	ordersQuery = `query($filter: OrderFilter, $first: Int! = 100, $after: String) { orders(filter: $filter, first: $first, after: $after) ` + pageFields + ` }`
)

// listed gives the ids on the first page of skusQuery or ordersQuery.
func listed(t *testing.T, client *testenv.Client, query string, filter testenv.Vars) []string {
	t.Helper()
	return idsOf(field[page[item]](t, client, query, testenv.Vars{"filter": filter}).Nodes)
}
