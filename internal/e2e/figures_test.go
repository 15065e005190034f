package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

type unitFigures struct{ Held, Paid, WrittenOff, Free int }

const unitFigureFields = `units { held paid writtenOff free }`

// awaitFigure polls a query with one top-level field, as the console does, until it gives want.
func awaitFigure[T comparable](t *testing.T, client *testenv.Client, query string, want T) {
	t.Helper()
	testenv.Eventually(t, testenv.Patience, func() error {
		got, err := testenv.Call[T](t.Context(), client, query, nil)
		if err == nil && got != want {
			err = fmt.Errorf("%s: got %+v, want %+v", query, got, want)
		}
		return err
	})
}

func TestUnitsFollowEveryStepOfAnOrder(t *testing.T) {
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		node := shop.Start()
		admin, buyer := node.Admin(), node.Buyer("ann")
		admin.Query(`mutation { upsertCampaign(input: {id: "drop", name: "Drop"}) { errors { code } } }`, nil, nil)
		admin.UpsertSkus(testenv.NewSku("shoe", 100).With("perBuyerLimit", nil).With("campaignId", "drop"),
			testenv.NewSku("sock", 1000), testenv.NewSku("old", 7).With("state", "ARCHIVED"))
		order := func(quantity int) string {
			return buyer.PlaceOrder(testenv.OrderInput{Sku: "shoe", Quantity: quantity}).Order.ID
		}
		order(1)
		paid, writtenOff, restocked, cancelled := order(2), order(4), order(8), order(16)
		buyer.CancelOrder(cancelled)
		// Repeats and refused payments must count for nothing.
		for _, reference := range []string{"first", "first", "second"} {
			for _, id := range []string{paid, writtenOff, restocked, cancelled} {
				admin.MarkOrderPaid(id, reference)
			}
		}
		for range 2 {
			admin.MarkOrderRefunded(writtenOff, false)
			admin.MarkOrderRefunded(restocked, true)
		}

		want := struct{ Units unitFigures }{unitFigures{Held: 1, Paid: 2, WrittenOff: 4, Free: 93}}
		awaitFigure(t, admin, `{ sku(id: "shoe") { `+unitFigureFields+` } }`, want)
		awaitFigure(t, admin, `{ campaign(id: "drop") { `+unitFigureFields+` } }`, want)
		want.Units.Free += 1000
		awaitFigure(t, admin, `{ `+unitFigureFields+` }`, want.Units)
	})
}

func TestFiguresAreForStaffAlone(t *testing.T) {
	node := testenv.Embedded(t).Start()
	node.Admin().UpsertSkus(testenv.NewSku("shoe", 1))
	node.Admin().Query(`mutation { upsertCampaign(input: {id: "drop", name: "Drop"}) { errors { code } } }`, nil, nil)
	for _, query := range []string{
		`{ campaigns { nodes { id } } }`, `{ units { free } }`, `{ orderRate { counts } }`, `{ health { redisUp } }`,
		`{ skus { nodes { units { free } } } }`, `{ campaign(id: "drop") { units { free } } }`, `{ campaign(id: "drop") { queue { waiting } } }`,
	} {
		// Staff ask first, so a reply that was wrongly stored would reach the others.
		for _, scope := range []string{testenv.ScopeCatalog, testenv.ScopeOrders, testenv.ScopePayments} {
			node.Staff(scope).Query(query, nil, nil)
		}
		if buyer, nobody := node.Buyer("ann").Post(query, nil).Code(), node.Anonymous().Post(query, nil).Code(); buyer != "FORBIDDEN" || nobody != "UNAUTHENTICATED" {
			t.Errorf("%s: a buyer gets %q, and a visitor %q", query, buyer, nobody)
		}
	}
	for _, query := range []string{
		`{ orderRate(seconds: 0) { counts } }`, `{ orderRate(seconds: 301) { counts } }`,
		`{ campaigns(first: 101) { nodes { id } } }`, `{ campaigns(after: "x") { nodes { id } } }`,
	} {
		if code := node.Admin().Post(query, nil).Code(); code != "INVALID_INPUT" {
			t.Errorf("%s: %q", query, code)
		}
	}
}

func TestCampaignsArePagedWithTheirQueues(t *testing.T) {
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		node := shop.Start()
		for id, room := range map[string]any{
			"a": nil,
			"b": testenv.Vars{"opensAt": time.Now().Add(time.Hour), "admitPerSecond": 1},
			"c": testenv.Vars{"opensAt": "2020-01-01T00:00:00Z", "admitPerSecond": 100},
		} {
			node.Admin().Query(`mutation($in: CampaignInput!) { upsertCampaign(input: $in) { errors { code } } }`,
				testenv.Vars{"in": testenv.Vars{"id": id, "name": id, "waitingRoom": room}}, nil)
		}
		node.Admin().UpsertSkus(testenv.NewSku("shoe", 1).With("campaignId", "c"))
		for i, id := range []string{"b", "b", "b", "c", "c"} {
			node.Buyer(fmt.Sprint(i)).Query(`mutation($id: ID!) { joinQueue(campaignId: $id) { errors { code } } }`, testenv.Vars{"id": id}, nil)
		}

		type page struct {
			Nodes    []map[string]any
			PageInfo struct {
				HasNextPage bool
				EndCursor   string
			}
		}
		testenv.Eventually(t, testenv.Patience, func() error {
			var pages []string
			for vars, more := (testenv.Vars{}), true; more; {
				p, err := testenv.Call[page](t.Context(), node.Admin(),
					`query($after: String) { campaigns(first: 2, after: $after) { nodes { id queue { waiting admitted } } pageInfo { hasNextPage endCursor } } }`, vars)
				if err != nil {
					return err
				}
				pages, vars["after"], more = append(pages, strings.ReplaceAll(fmt.Sprint(p.Nodes), "map", "")), p.PageInfo.EndCursor, p.PageInfo.HasNextPage
			}
			if want := []string{"[[id:a queue:<nil>] [id:b queue:[admitted:0 waiting:3]]]", "[[id:c queue:[admitted:2 waiting:0]]]"}; !slices.Equal(pages, want) {
				return fmt.Errorf("got %q, want %q", pages, want)
			}
			return nil
		})
	})
}

func TestOrderRateCountsAllNodesAndLateCommits(t *testing.T) {
	shop := testenv.Real(t)
	one, other := shop.Start(), shop.Start()
	one.Admin().UpsertSkus(testenv.NewSku("shoe", 10))
	awaitCounts := func(orders ...testenv.Order) {
		t.Helper()
		testenv.Eventually(t, testenv.Patience, func() error {
			rate, err := testenv.Call[struct {
				Until  time.Time
				Counts []int
			}](t.Context(), one.Admin(), `{ orderRate(seconds: 300) { until counts } }`, nil)
			want := make([]int, 300)
			for _, order := range orders {
				if err != nil || !order.CreatedAt.Before(rate.Until) {
					return fmt.Errorf("the order's second is not over, or: %w", err)
				}
				want[300-int(rate.Until.Sub(order.CreatedAt.Truncate(time.Second)).Seconds())]++
			}
			if !slices.Equal(rate.Counts, want) {
				return fmt.Errorf("got %v, want %v", rate.Counts, want)
			}
			return nil
		})
	}
	first, second := one.Buyer("ann").Buy("shoe"), other.Buyer("bob").Buy("shoe")
	awaitCounts(first, second)

	// The lock keeps an accepted order from its commit until its second has been counted without it.
	lock, err := shop.DB.BeginTx(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = lock.Rollback() }()
	if _, err := lock.ExecContext(t.Context(), "SELECT id FROM skus FOR UPDATE"); err != nil {
		t.Fatal(err)
	}
	late := other.Buyer("cat").PlaceOrder(testenv.OrderInput{Sku: "shoe", NoWait: true}).Order
	if late == nil {
		t.Fatal("the order was not accepted")
	}
	awaitFigure(t, one.Admin(), `{ health { pendingOrders } }`, struct{ PendingOrders int }{1})
	testenv.Eventually(t, testenv.Patience, func() error {
		rate, err := testenv.Call[struct{ Until time.Time }](t.Context(), one.Admin(), `{ orderRate { until } }`, nil)
		if err == nil && !rate.Until.After(late.CreatedAt) {
			err = fmt.Errorf("counted until %s", rate.Until)
		}
		return err
	})
	_ = lock.Rollback()
	awaitCounts(first, second, *late)
}

func TestHealthAnswersInAnOutage(t *testing.T) {
	shop := testenv.Real(t)
	database := shop.DB.Proxy(t)
	admin := shop.Start(testenv.Via(database)).Admin()
	type health struct{ DatabaseUp, RedisUp, Overloaded bool }
	const query = `{ health { databaseUp redisUp overloaded } }`
	awaitFigure(t, admin, query, health{DatabaseUp: true, RedisUp: true})
	shop.Redis.Kill()
	awaitFigure(t, admin, query, health{DatabaseUp: true})
	database.Cut()
	awaitFigure(t, admin, query, health{})
	if code := admin.Post(`{ units { free } }`, nil).Code(); code != "UNAVAILABLE" {
		t.Errorf("units without the database: %q", code)
	}
}
