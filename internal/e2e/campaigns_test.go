package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

const (
	campaignFields = `id name perBuyerLimit paused requiredScope waitingRoom { opensAt admitPerSecond admissionSeconds }`
	upsertCampaign = `mutation($in: CampaignInput!) { upsertCampaign(input: $in) { campaign { ` + campaignFields + ` } errors { ` + testenv.ErrorFields + ` } } }`
	campaignQuery  = `query($id: ID!) { campaign(id: $id) { ` + campaignFields + ` } }`
)

type campaignView struct {
	ID, Name, RequiredScope string
	PerBuyerLimit           int
	Paused                  bool
	WaitingRoom             struct {
		OpensAt                          time.Time
		AdmitPerSecond, AdmissionSeconds int
	}
}

type campaignPayload struct {
	Campaign *campaignView
	Errors   []testenv.UserError
}

// editCampaign saves a campaign on the first node, and waits until the others know.
func editCampaign(t *testing.T, id string, fields testenv.Vars, nodes ...*testenv.Node) *campaignView {
	t.Helper()
	payload := field[campaignPayload](t, nodes[0].Admin(), upsertCampaign, testenv.Vars{"in": testenv.SkuInput(fields).With("id", id).With("name", id)})
	if payload.Campaign == nil {
		t.Fatalf("upsertCampaign: %+v", payload.Errors)
	}
	for i, node := range nodes {
		read := func() *campaignView {
			return field[*campaignView](t, node.Anonymous(), campaignQuery, testenv.Vars{"id": id})
		}
		if i == 0 {
			equal(t, "the campaign, at once", read(), payload.Campaign)
		}
		becomes(t, "the campaign", read, payload.Campaign)
	}
	return payload.Campaign
}

// startDrop makes the campaign "drop" of the SKUs "s", "m" and "l", which have no limits of their own.
func startDrop(t *testing.T, fields testenv.Vars, total int, nodes ...*testenv.Node) {
	t.Helper()
	editCampaign(t, "drop", fields, nodes...)
	var sizes []testenv.SkuInput
	for _, id := range dropSizes {
		sizes = append(sizes, unlimited(id, total).With("campaignId", "drop"))
	}
	nodes[0].Admin().UpsertSkus(sizes...)
	stockBecomes(t, "l", total, nodes...)
}

var dropSizes = []string{"s", "m", "l"}

func outcomeOf(buyer *testenv.Client, sku string) string {
	return buyer.PlaceOrder(testenv.OrderInput{Sku: sku}).Outcome()
}

func TestCampaignEdits(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		a, b := twoNodes(shop)
		for range 3 { // The null answer is stored.
			equal(t, "an unknown campaign", field[*campaignView](t, a.Anonymous(), campaignQuery, testenv.Vars{"id": "drop"}), nil)
		}
		opens := time.Date(2040, 1, 2, 3, 4, 5, 0, time.UTC)
		want := campaignView{ID: "drop", Name: "drop", PerBuyerLimit: 2, RequiredScope: "member"}
		want.WaitingRoom.OpensAt, want.WaitingRoom.AdmitPerSecond, want.WaitingRoom.AdmissionSeconds = opens, 7, 300
		equal(t, "a new campaign", *editCampaign(t, "drop", testenv.Vars{
			"perBuyerLimit": 2, "requiredScope": "member", "waitingRoom": testenv.Vars{"opensAt": opens, "admitPerSecond": 7},
		}, a, b), want)
		want.Paused = true
		equal(t, "fields that are left out", *editCampaign(t, "drop", testenv.Vars{"paused": true}, b, a), want)

		for path, input := range map[string]testenv.Vars{
			"id":                           {"id": strings.Repeat("x", 100_000), "name": "X"},
			"name":                         {"id": "nameless"},
			"perBuyerLimit":                {"id": "drop", "perBuyerLimit": 0},
			"paused":                       {"id": "drop", "paused": nil},
			"requiredScope":                {"id": "drop", "requiredScope": "two words"},
			"waitingRoom admitPerSecond":   {"id": "drop", "waitingRoom": testenv.Vars{"opensAt": opens, "admitPerSecond": 0}},
			"waitingRoom admissionSeconds": {"id": "drop", "waitingRoom": testenv.Vars{"opensAt": opens, "admitPerSecond": 1, "admissionSeconds": -1}},
		} {
			payload := field[campaignPayload](t, a.Admin(), upsertCampaign, testenv.Vars{"in": input})
			if payload.Campaign != nil || len(payload.Errors) != 1 || payload.Errors[0].Code != "INVALID_INPUT" || strings.Join(payload.Errors[0].Field, " ") != "input "+path {
				t.Errorf("a bad %s: %+v", path, payload)
			}
		}
		a.Restart()
		equal(t, "after refusals and a restart", field[*campaignView](t, a.Anonymous(), campaignQuery, testenv.Vars{"id": "drop"}), &want)
		equal(t, "nulls", *editCampaign(t, "drop", testenv.Vars{"perBuyerLimit": nil, "requiredScope": nil, "waitingRoom": nil}, a, b),
			campaignView{ID: "drop", Name: "drop", Paused: true})

		for _, payload := range crowd(t, 8, func(i int) (campaignPayload, error) {
			return testenv.Call[campaignPayload](t.Context(), []*testenv.Node{a, b}[i%2].Admin(), upsertCampaign, testenv.Vars{"in": testenv.Vars{"id": "Drop", "name": "Other"}})
		}) {
			equal(t, "one of several creations at once, of an id that differs in case", payload.Campaign, &campaignView{ID: "Drop", Name: "Other"})
		}
	})
}

func TestSkusJoinAndLeaveACampaign(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		a, b := twoNodes(shop)
		startDrop(t, testenv.Vars{}, 5, a, b)
		members := func(sku string) func() string {
			return func() string {
				return string(b.Anonymous().Post(`query($id: ID!) { sku(id: $id) { campaign { id skus { nodes { id } } } } }`, testenv.Vars{"id": sku}).Data)
			}
		}
		for range 3 {
			equal(t, "the sizes", members("m")(), `{"sku":{"campaign":{"id":"drop","skus":{"nodes":[{"id":"l"},{"id":"m"},{"id":"s"}]}}}}`)
		}
		a.Admin().UpsertSkus(testenv.SkuInput{"id": "s", "campaignId": nil})
		becomes(t, "the sizes that are left", members("m"), `{"sku":{"campaign":{"id":"drop","skus":{"nodes":[{"id":"l"},{"id":"m"}]}}}}`)
		becomes(t, "the one that left", members("s"), `{"sku":{"campaign":null}}`)

		b.Buyer("ann").Buy("m")
		b.Buyer("ann").Buy("s")
		for code, edits := range map[string][]testenv.SkuInput{
			"NOT_FOUND":     {{"id": "l", "campaignId": "none"}},
			"INVALID_INPUT": {{"id": "m", "campaignId": nil}, {"id": "s", "campaignId": "drop"}},
		} {
			payload, err := a.Admin().TryUpsertSkus(t.Context(), edits...)
			if noError(t, err); len(payload.Errors) != len(edits) || payload.Errors[0].Code != code {
				t.Errorf("%v: %+v", edits, payload)
			}
		}
	})
}

func allowanceOf(t *testing.T, buyer *testenv.Client, sku string) string {
	t.Helper()
	found := field[map[string]any](t, buyer, `query($id: ID!) { sku(id: $id) { viewerAllowance } }`, testenv.Vars{"id": sku})
	return fmt.Sprint(found["viewerAllowance"])
}

// overEagerBuyers has each of ten buyers order every size three times at once, and gives their confirmed orders.
func overEagerBuyers(t *testing.T, prefix string, limit int, nodes ...*testenv.Node) map[string][]string {
	t.Helper()
	won := map[string][]string{}
	for _, payload := range crowd(t, 90, func(i int) (testenv.OrderPayload, error) {
		return insist(t, nodes[i%len(nodes)].Buyer(numbered(prefix, i/9)), testenv.OrderInput{Sku: dropSizes[i%3], Key: numbered("key", i)})
	}) {
		if payload.Outcome() == "CONFIRMED" {
			won[payload.Order.BuyerID] = append(won[payload.Order.BuyerID], payload.Order.ID)
		} else {
			equal(t, "an order too many", payload.Outcome(), "LIMIT_EXCEEDED")
		}
	}
	for i := range 10 {
		equal(t, "a buyer's orders", len(won[numbered(prefix, i)]), limit)
	}
	return won
}

func TestCampaignLimitHoldsAcrossSkus(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		a, b := twoNodes(shop)
		startDrop(t, testenv.Vars{"perBuyerLimit": 3}, 100, a, b)
		a.Admin().UpsertSkus(testenv.SkuInput{"id": "s", "perBuyerLimit": 1}, unlimited("hat", 10))
		stockBecomes(t, "hat", 10, b)
		ann := b.Buyer("ann")
		allowances := func() string {
			return allowanceOf(t, ann, "s") + " " + allowanceOf(t, ann, "m") + " " + allowanceOf(t, ann, "hat")
		}
		equal(t, "allowances at first", allowances(), "1 3 <nil>")
		equal(t, "nobody's allowance", allowanceOf(t, b.Anonymous(), "m"), "<nil>")
		equal(t, "four at once", ann.PlaceOrder(testenv.OrderInput{Sku: "m", Quantity: 4}).Outcome(), "LIMIT_EXCEEDED")
		a.Buyer("ann").Buy("hat")
		a.Buyer("ann").Buy("s")
		equal(t, "allowances after one", allowances(), "0 2 <nil>")
		pair := ann.PlaceOrder(testenv.OrderInput{Sku: "l", Quantity: 2, Key: "pair"})
		equal(t, "allowances at the limit", allowances(), "0 0 <nil>")
		equal(t, "one more", outcomeOf(ann, "m"), "LIMIT_EXCEEDED")
		equal(t, "a retry at the limit", ann.PlaceOrder(testenv.OrderInput{Sku: "l", Quantity: 2, Key: "pair"}), pair)

		a.Buyer("ann").CancelOrder(pair.Order.ID)
		equal(t, "allowances after a cancel", allowances(), "0 2 <nil>")
		paid := ann.Buy("m").ID
		a.Admin().MarkOrderPaid(paid, "payment")
		equal(t, "allowances after a payment", allowances(), "0 1 <nil>")
		editCampaign(t, "drop", testenv.Vars{"perBuyerLimit": 1}, a, b)
		equal(t, "allowances under a lower limit", allowances(), "0 0 <nil>")
		equal(t, "an order under it", outcomeOf(ann, "m"), "LIMIT_EXCEEDED")
		editCampaign(t, "drop", testenv.Vars{"perBuyerLimit": 2}, a, b)
		a.Admin().MarkOrderRefunded(paid, false)
		equal(t, "an order after a refund", outcomeOf(ann, "l"), "CONFIRMED")

		overEagerBuyers(t, "fan", 2, a, b)
		shop.MustRun("audit")
	})
}

func TestLuaAndSQLEachKeepTheCampaignLimit(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	a, b := twoNodes(shop)
	startDrop(t, testenv.Vars{"perBuyerLimit": 1}, 100, a, b)
	for _, size := range dropSizes {
		testenv.Eventually(t, testenv.Patience, func() error { // Until the gate is open.
			before := a.Metric("flashsale_orders_direct_total")
			outcomeOf(a.Buyer("first-of-"+size), size)
			return differs("orders past the gate", a.Metric("flashsale_orders_direct_total"), before)
		})
	}
	refusal := a.Buyer("first-of-s").PlaceOrder(testenv.OrderInput{Sku: "m"})
	if refusal.Outcome() != "LIMIT_EXCEEDED" || refusal.Order != nil {
		t.Errorf("the gate should have refused, with no order: %+v", refusal)
	}

	keys := shop.Redis.Client.Keys(t.Context(), "*holdings*").Val()
	noError(t, shop.Redis.Client.Del(t.Context(), keys...).Err())
	equal(t, "when Redis has forgotten the buyer", outcomeOf(a.Buyer("first-of-s"), "m"), "LIMIT_EXCEEDED")
	shop.Redis.Kill()
	overEagerBuyers(t, "fan", 1, a, b)
}

func TestRequiredScope(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		a, b := twoNodes(shop)
		startDrop(t, testenv.Vars{"requiredScope": "member"}, 5, a, b)
		for _, scope := range []string{"", "members", "Member", testenv.ScopeAdmin} {
			_, err := b.Buyer("ann", scope).TryPlaceOrder(t.Context(), testenv.OrderInput{Sku: "m", Key: "k"})
			equal(t, "an order with the scope "+scope, testenv.Code(err), "FORBIDDEN")
		}
		won := b.Buyer("ann", "openid", "member").PlaceOrder(testenv.OrderInput{Sku: "m", Key: "k"})
		equal(t, "a member's order", won.Outcome(), "CONFIRMED")
		equal(t, "its retry without the scope", a.Buyer("ann").PlaceOrder(testenv.OrderInput{Sku: "m", Key: "k"}), won)
		stockBecomes(t, "m", 4, a, b)
	})
}

func TestNothingIsConfirmedOnceAPauseIsAnswered(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		a, b := twoNodes(shop)
		const total = 1_000_000
		startDrop(t, testenv.Vars{}, total, a, b)
		won := b.Buyer("ann").PlaceOrder(testenv.OrderInput{Sku: "m", Key: "k"})
		var next, confirmed atomic.Int64
		var answered atomic.Bool
		var atThePause []string
		newest := func() []string { return listed(t, a.Admin(), ordersQuery, testenv.Vars{"status": "CONFIRMED"}) }
		crowd(t, 21, func(i int) (_ any, err error) {
			if i == 20 {
				defer answered.Store(true)
				for confirmed.Load() < 60 && t.Context().Err() == nil {
					time.Sleep(time.Millisecond)
				}
				if _, err = testenv.Call[campaignPayload](t.Context(), a.Admin(), upsertCampaign, testenv.Vars{"in": testenv.Vars{"id": "drop", "paused": true}}); err != nil {
					return nil, err
				}
				found, err := testenv.Call[page[item]](t.Context(), a.Admin(), ordersQuery, testenv.Vars{"filter": testenv.Vars{"status": "CONFIRMED"}})
				atThePause = idsOf(found.Nodes)
				return nil, err
			}
			for late := false; !late; {
				late = answered.Load()
				payload, err := insist(t, []*testenv.Node{a, b}[i%2].Buyer(numbered("fan", int(next.Add(1)))), testenv.OrderInput{Sku: dropSizes[i%3], Key: "k"})
				if confirmed.Add(1); err != nil || (payload.Outcome() != "PAUSED" && (late || payload.Outcome() != "CONFIRMED")) {
					return nil, fmt.Errorf("after the pause: %v; %s, %w", late, payload.Outcome(), err)
				}
			}
			return nil, nil
		})
		equal(t, "the newest confirmed orders", newest(), atThePause)
		becomes(t, "paused SKUs", func() []string { return listed(t, b.Anonymous(), skusQuery, testenv.Vars{"status": "PAUSED"}) }, slices.Sorted(slices.Values(dropSizes)))
		equal(t, "a winner's retry", b.Buyer("ann").PlaceOrder(testenv.OrderInput{Sku: "m", Key: "k"}), won)
		equal(t, "a payment", b.Admin().MarkOrderPaid(won.Order.ID, "payment").Outcome(), "PAID")

		editCampaign(t, "drop", testenv.Vars{"paused": false}, a, b)
		equal(t, "the status after the pause", b.Anonymous().Sku("m").Status, "ON_SALE")
		b.Buyer("bob").Buy("m")
		shop.MustRun("audit")
	})
}

func TestAnEditOvertakesAnAcceptedOrder(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	sql := shop.DB.Proxy(t)
	a, slow := shop.Start(), shop.Start(testenv.Via(sql))
	startDrop(t, testenv.Vars{}, 5, a, slow)
	editCampaign(t, "club", testenv.Vars{"requiredScope": "member"}, a, slow)
	a.Admin().UpsertSkus(unlimited("hat", 5))
	stockBecomes(t, "hat", 5, slow)

	overtaken := func(sku, lock string, edit func()) string {
		held := sql.HoldRequest(testenv.Containing("FROM "+lock), testenv.Containing("FOR UPDATE"))
		answer := make(chan string)
		go func() {
			payload, err := insist(t, slow.Buyer("ann"), testenv.OrderInput{Sku: sku, Key: "k"})
			answer <- fmt.Sprint(payload.Outcome(), " ", err)
		}()
		held.Wait()
		edit()
		held.Release()
		return <-answer
	}
	equal(t, "a pause", overtaken("m", "campaigns", func() { editCampaign(t, "drop", testenv.Vars{"paused": true}, a) }), "PAUSED <nil>")
	equal(t, "a move into a closed campaign", overtaken("hat", "skus", func() { a.Admin().UpsertSkus(testenv.SkuInput{"id": "hat", "campaignId": "club"}) }), "NOT_ADMITTED <nil>")
	stockBecomes(t, "m", 5, a, slow)
	stockBecomes(t, "hat", 5, a, slow)
}

func TestASkuWithoutACampaignLooksForNone(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	sql, redis := shop.DB.Proxy(t), shop.Redis.Proxy(t)
	node := shop.Start(testenv.Via(sql), testenv.Via(redis))
	node.Admin().UpsertSkus(testenv.NewSku("hat", 10))
	editCampaign(t, "drop", testenv.Vars{"perBuyerLimit": 1}, node)
	lookups := func(sku string) int {
		statements, commands := sql.Record(), redis.Record()
		for _, buyer := range []string{"ann", "bob"} {
			node.Buyer(buyer).Query(`query($id: ID!) { sku(id: $id) { status viewerAllowance campaign { id } } }`, testenv.Vars{"id": sku}, nil)
			node.Buyer(buyer).CancelOrder(node.Buyer(buyer).Buy(sku).ID)
		}
		// The sweep for edits in plain SQL goes by time, and not by id.
		return statements.Count(testenv.Containing("FROM campaigns"), testenv.Containing("id IN")) + commands.Count(testenv.Containing(":holdings:"))
	}
	equal(t, "lookups", lookups("hat"), 0)
	node.Admin().UpsertSkus(testenv.NewSku("shoe", 10).With("campaignId", "drop"))
	if lookups("shoe") == 0 {
		t.Error("the test cannot see a lookup")
	}
}
