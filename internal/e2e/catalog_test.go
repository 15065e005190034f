package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

// problems gives the paths of the inputs that upsertSkus refuses.
func problems(t *testing.T, node *testenv.Node, input ...testenv.SkuInput) (paths []string) {
	t.Helper()
	payload, err := node.Admin().TryUpsertSkus(t.Context(), input...)
	noError(t, err)
	equal(t, "SKUs beside the errors", len(payload.Skus), 0)
	for _, problem := range payload.Errors {
		equal(t, "code", problem.Code, "INVALID_INPUT")
		paths = append(paths, strings.Join(problem.Field, "."))
	}
	return paths
}

// walk follows a list's cursors to its end, and checks each page on the way.
func walk(t *testing.T, client *testenv.Client, query string, filter testenv.Vars, size int) (ids []string) {
	t.Helper()
	for after := (*string)(nil); ; {
		p := field[page[item]](t, client, query, testenv.Vars{"filter": filter, "first": size, "after": after})
		if len(p.Nodes) == 0 || len(p.Edges) != len(p.Nodes) || (p.PageInfo.HasNextPage && len(p.Nodes) != size) {
			t.Fatalf("a page of %d: %+v", size, p)
		}
		equal(t, "hasPreviousPage", p.PageInfo.HasPreviousPage, after != nil)
		equal(t, "startCursor", *p.PageInfo.StartCursor, p.Edges[0].Cursor)
		equal(t, "endCursor", *p.PageInfo.EndCursor, p.Edges[len(p.Edges)-1].Cursor)
		if ids, after = append(ids, idsOf(p.Nodes)...), p.PageInfo.EndCursor; !p.PageInfo.HasNextPage {
			return ids
		}
	}
}

func TestUpsertSkus(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		a, b := twoNodes(shop)
		omittedKeepsAndNullClears(t, a, b)
		editsAreAllOrNone(t, a)

		input, ids := manySkus("bulk", 1001)
		equal(t, "1,001 SKUs", problems(t, a, input...), []string{"input"})
		equal(t, "1,000 SKUs", len(a.Admin().UpsertSkus(input[:1000]...)), 1000)
		equal(t, "their list", walk(t, a.Anonymous(), skusQuery, testenv.Vars{"search": "bulk"}, 100), ids[:1000])
	})
}

func omittedKeepsAndNullClears(t *testing.T, a, b *testenv.Node) {
	equal(t, "before it exists", b.Anonymous().Sku("full"), nil)
	want := testenv.Sku{
		ID: "full", Name: "It's a \\ 鞋 👟", Description: "Two\nlines", ImageURL: "/shoe.png", Price: testenv.USD("5.10"), CompareAtPrice: testenv.USD("7.00"),
		Stock: 3, Total: 3, PerBuyerLimit: 2, HoldSeconds: 60, State: "PAUSED", Status: "PAUSED",
		StartsAt: time.Date(2001, 1, 31, 0, 0, 0, 0, time.UTC), EndsAt: time.Date(2999, 1, 1, 0, 0, 0, 0, time.UTC),
	}
	save := func(what string, input testenv.SkuInput) {
		equal(t, what, a.Admin().UpsertSkus(input.With("id", "full")), []testenv.Sku{want})
		equal(t, what+", read back", a.Anonymous().Sku("full"), &want)
		becomes(t, what+", on the other node", func() *testenv.Sku { return b.Anonymous().Sku("full") }, &want)
	}
	save("created", testenv.SkuInput{
		"name": want.Name, "description": want.Description, "imageUrl": want.ImageURL, "price": testenv.USD("5.1"), "compareAtPrice": testenv.USD("7"),
		"total": 3, "perBuyerLimit": 2, "holdSeconds": 60, "startsAt": "2001-01-31T09:00:00+09:00", "endsAt": want.EndsAt, "state": "PAUSED",
	})
	save("nothing given", testenv.SkuInput{})
	want.Description = "Other words"
	save("one field given", testenv.SkuInput{"description": want.Description})
	want = testenv.Sku{ID: "full", Name: want.Name, Price: want.Price, Stock: 3, Total: 3, State: "PAUSED", Status: "PAUSED"}
	save("cleared", testenv.SkuInput{
		"description": nil, "imageUrl": nil, "compareAtPrice": nil, "perBuyerLimit": nil, "holdSeconds": nil, "startsAt": nil, "endsAt": nil,
	})

	plain := a.Admin().UpsertSkus(testenv.NewSku("plain", 1))[0]
	equal(t, "defaults", []any{plain.PerBuyerLimit, plain.State}, []any{1, "ACTIVE"})
}

func editsAreAllOrNone(t *testing.T, node *testenv.Node) {
	before := node.Admin().UpsertSkus(testenv.NewSku("kept", 1))[0]
	equal(t, "problems", problems(t, node,
		testenv.SkuInput{"id": "kept", "total": 2},
		testenv.NewSku("fine", 1),
		testenv.SkuInput{"id": "bare"},
		testenv.NewSku(" spaced", -1),
		testenv.NewSku("rounded", 1).With("price", testenv.USD("1.999")),
		testenv.NewSku("nameless", 1).With("name", nil),
		testenv.NewSku("fine", 1),
	), []string{"input.2.name", "input.2.price", "input.2.total", "input.3.id", "input.3.total", "input.4.price.amount", "input.5.name", "input.6.id"})
	for name, value := range map[string]any{"startsAt": "2030-01-31T09:00:00", "price": testenv.Vars{"amount": 19.99, "currencyCode": "USD"}} {
		_, err := node.Admin().TryUpsertSkus(t.Context(), testenv.NewSku("fine", 1).With(name, value))
		equal(t, "an unreadable "+name, testenv.Code(err), "INVALID_INPUT")
	}
	equal(t, "the SKU that was to change", node.Anonymous().Sku("kept"), &before)
	equal(t, "the SKU that was to be made", outcome(node, "ann", "fine", 1), "NOT_FOUND")
}

func TestListOfSkus(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		node := shop.Start()
		node.Admin().UpsertSkus(
			testenv.NewSku("f", 1).With("name", "Große 100% Tasse"),
			testenv.NewSku("e", 0).With("name", "ÉCHARPE"),
			testenv.NewSku("d", 1).With("startsAt", time.Now().Add(time.Hour)),
			testenv.NewSku("c", 1).With("state", "PAUSED"),
			testenv.NewSku("b", 1).With("endsAt", time.Now().Add(-time.Hour)),
			testenv.NewSku("a", 1).With("state", "ARCHIVED"),
			testenv.NewSku("Z", 1),
		)
		check := func() {
			for _, c := range []struct {
				filter testenv.Vars
				want   string
			}{
				{nil, "Zbcdef"},
				{testenv.Vars{"status": []string{"ON_SALE"}}, "Zf"},
				{testenv.Vars{"status": []string{"SOLD_OUT", "ARCHIVED"}}, "ae"},
				{testenv.Vars{"status": []string{"ENDED", "PAUSED", "UPCOMING"}}, "bcd"},
				{testenv.Vars{"search": "écha"}, "e"},
				{testenv.Vars{"search": "GROSSE"}, "f"},
				{testenv.Vars{"search": "%"}, "f"},
				{testenv.Vars{"ids": []string{"f", "x", "a", "f", "c"}}, "fac"},
				{testenv.Vars{"ids": []string{"f", "e", "Z"}, "status": []string{"ON_SALE"}}, "fZ"},
			} {
				for _, size := range []int{1, 2, 100} {
					equal(t, "ids", strings.Join(walk(t, node.Anonymous(), skusQuery, c.filter, size), ""), c.want)
				}
			}
		}
		check()
		// A new process builds its index from SQL, and not from the news.
		node.Restart()
		check()

		equal(t, "no ids", listed(t, node.Anonymous(), skusQuery, testenv.Vars{"ids": []string{}}), nil)
		for _, vars := range []testenv.Vars{
			{"first": 0}, {"first": 101}, {"after": "nonsense"}, {"filter": testenv.Vars{"ids": slices.Repeat([]string{"a"}, 101)}},
		} {
			equal(t, "bad arguments", node.Anonymous().Post(skusQuery, vars).Code(), "INVALID_INPUT")
		}
	})
}

func TestListOfOrders(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		node := shop.Start()
		node.Admin().UpsertSkus(unlimited("shoe", 10), unlimited("hat", 10))
		ann, bob, staff := node.Buyer("ann"), node.Buyer("bob"), node.Staff(testenv.ScopeOrders)
		orders := []testenv.Order{ann.Buy("shoe"), bob.Buy("shoe"), ann.Buy("hat"), bob.Buy("hat"), ann.Buy("shoe")}

		for _, c := range []struct {
			client *testenv.Client
			filter testenv.Vars
			want   []int
		}{
			{staff, nil, []int{4, 3, 2, 1, 0}},
			{staff, testenv.Vars{"buyerId": "bob"}, []int{3, 1}},
			{staff, testenv.Vars{"skuId": "hat", "status": []string{"CONFIRMED", "PAID"}}, []int{3, 2}},
			{staff, testenv.Vars{"updatedSince": orders[3].UpdatedAt}, []int{4, 3}},
			{ann, nil, []int{4, 2, 0}},
			{ann, testenv.Vars{"skuId": "shoe"}, []int{4, 0}},
		} {
			var want []string
			for _, i := range c.want {
				want = append(want, orders[i].ID)
			}
			equal(t, "orders", walk(t, c.client, ordersQuery, c.filter, 2), want)
		}
		equal(t, "paid orders", listed(t, staff, ordersQuery, testenv.Vars{"status": []string{"PAID"}}), nil)
		equal(t, "another buyer's", listed(t, ann, ordersQuery, testenv.Vars{"buyerId": "bob"}), nil)

		after := field[page[item]](t, staff, ordersQuery, testenv.Vars{"first": 2}).PageInfo.EndCursor
		bob.Buy("shoe")
		next := field[page[item]](t, staff, ordersQuery, testenv.Vars{"first": 1, "after": after})
		equal(t, "the next page, after a new order", idsOf(next.Nodes), []string{orders[2].ID})
		equal(t, "its cursor in another list", staff.Post(skusQuery, testenv.Vars{"after": after}).Code(), "INVALID_INPUT")
		for _, vars := range []testenv.Vars{{"first": 0}, {"first": 101}, {"after": "nonsense"}} {
			equal(t, "bad arguments", staff.Post(ordersQuery, vars).Code(), "INVALID_INPUT")
		}
	})
}
