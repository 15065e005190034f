package recovery_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"flashsale/internal/testenv"
)

type (
	payload = testenv.OrderPayload
	input   = testenv.OrderInput
)

// open starts a node, and puts the SKUs on sale through it.
func open(shop *testenv.Shop, skus ...testenv.SkuInput) *testenv.Node {
	node := shop.Start()
	node.Admin().UpsertSkus(skus...)
	return node
}

func shoes(total int) testenv.SkuInput { return testenv.NewSku("shoe", total) }

func stranger(node *testenv.Node) *testenv.Client { return node.Buyer(rand.Text()) }

// expect gives the payload's order, if it has one.
func expect(t *testing.T, got payload, outcome string) (order testenv.Order) {
	t.Helper()
	if got.Outcome() != outcome {
		t.Fatalf("got %s, want %s: %+v", got.Outcome(), outcome, got)
	}
	if got.Order != nil {
		order = *got.Order
	}
	return order
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %+v, want %+v", what, got, want)
	}
}

// becomes waits until read gives the wanted value.
func becomes[T comparable](t *testing.T, what string, read func() T, want T) {
	t.Helper()
	testenv.Eventually(t, testenv.Patience, func() error {
		if got := read(); got != want {
			return fmt.Errorf("%s is %+v, want %+v", what, got, want)
		}
		return nil
	})
}

func awaitStock(t *testing.T, sku string, stock int, nodes ...*testenv.Node) {
	t.Helper()
	for _, node := range nodes {
		becomes(t, "the stock of "+sku, func() int { return node.Anonymous().Sku(sku).Stock }, stock)
	}
}

func awaitOrder(t *testing.T, node *testenv.Node, id, status string) (order testenv.Order) {
	t.Helper()
	becomes(t, "the order's status", func() string {
		found, err := node.Admin().TryOrder(t.Context(), id)
		if found == nil {
			return fmt.Sprint("unknown: ", err)
		}
		order = *found
		return order.Status
	}, status)
	return order
}

func awaitDegraded(t *testing.T, node *testenv.Node, store string, degraded bool) {
	t.Helper()
	becomes(t, "whether /readyz names "+store, func() bool { return strings.Contains(node.Ready(), `"`+store+`"`) }, degraded)
}

func awaitRepair(t *testing.T, node *testenv.Node, kind string) {
	t.Helper()
	becomes(t, "whether the node counted the repair "+kind, func() bool { return node.Metric("flashsale_repairs_total", "kind", kind) > 0 }, true)
}

// insist repeats an order under one key, as a frontend would, until it has the outcome.
func insist(t *testing.T, buyer *testenv.Client, in input, outcome string) testenv.Order {
	t.Helper()
	var got payload
	becomes(t, "the outcome", func() string {
		got = buyer.PlaceOrder(in)
		return got.Outcome()
	}, outcome)
	return expect(t, got, outcome)
}

// accept leaves an order PENDING. Something must be keeping the node from committing it.
func accept(t *testing.T, buyer *testenv.Client, sku string) testenv.Order {
	t.Helper()
	return insist(t, buyer, input{Sku: sku, Key: "accepted", NoWait: true}, "PENDING")
}

// sellsExactly shows that so many units can be bought, if not at once, and then no more.
func sellsExactly(t *testing.T, node *testenv.Node, sku string, units int) {
	t.Helper()
	for range units {
		becomes(t, "a new buyer's outcome", func() string { return stranger(node).PlaceOrder(input{Sku: sku}).Outcome() }, "CONFIRMED")
	}
	insist(t, stranger(node), input{Sku: sku, Key: "late"}, "SOLD_OUT")
}

// together starts n calls at once. The function that it returns waits for their answers.
func together(t *testing.T, n int, call func(i int) (payload, error)) func() []payload {
	answers, errs := make([]payload, n), make([]error, n)
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() { answers[i], errs[i] = call(i) })
	}
	return func() []payload {
		t.Helper()
		calls.Wait()
		if err := errors.Join(errs...); err != nil {
			t.Fatal(err)
		}
		return answers
	}
}

// placing starts an order, and leaves the test free to break things while it is under way.
func placing(t *testing.T, buyer *testenv.Client, in input) func() []payload {
	return together(t, 1, func(int) (payload, error) { return buyer.TryPlaceOrder(t.Context(), in) })
}

// rush has n new buyers order at once.
func rush(t *testing.T, node *testenv.Node, sku string, n int) []payload {
	t.Helper()
	return together(t, n, func(int) (payload, error) { return stranger(node).TryPlaceOrder(t.Context(), input{Sku: sku}) })()
}

func count(answers []payload, outcome string) (n int) {
	for _, answer := range answers {
		if answer.Outcome() == outcome {
			n++
		}
	}
	return n
}
