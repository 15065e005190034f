package recovery_test

import (
	"testing"

	"flashsale/internal/testenv"
)

func editDrop(t *testing.T, node *testenv.Node, field string, value any) {
	t.Helper()
	answer, err := testenv.Call[payload](t.Context(), node.Admin(), `mutation($in: CampaignInput!) { upsertCampaign(input: $in) { errors { code } } }`,
		testenv.Vars{"in": testenv.Vars{"id": "drop", "name": "Drop", field: value}})
	check(t, err)
	equal(t, "the number of errors", len(answer.Errors), 0)
}

// openDrop sells two shoes and two hats, and one of either to each buyer.
func openDrop(t *testing.T, node *testenv.Node) {
	t.Helper()
	editDrop(t, node, "perBuyerLimit", 1)
	node.Admin().UpsertSkus(shoes(2).With("campaignId", "drop"), testenv.NewSku("hat", 2).With("campaignId", "drop"))
}

func TestAPauseOvertakesADeadNodesOrders(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	survivor := shop.Start()
	openDrop(t, survivor)
	check(t, survivor.Stop())
	doomed, proxy := behindSQLProxy(t, shop, testenv.NewSku("other", 1))
	proxy.Cut()
	order := accept(t, doomed.Buyer("ann"), "shoe")
	doomed.Kill()
	// No node runs, so none can adopt the order first.
	execute(t, shop, "UPDATE campaigns SET paused = TRUE, version = version + 1")

	survivor.Start()
	equal(t, "the failure", awaitOrder(t, survivor, order.ID, "FAILED").Failure, "PAUSED")
	editDrop(t, survivor, "paused", false)
	insist(t, survivor.Buyer("ann"), input{Sku: "hat", Key: "hat"}, "CONFIRMED")
	sellsExactly(t, survivor, "shoe", 2)
	awaitRest(t, shop)
}

func TestACampaignsLimitOutlivesRedis(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	nodes := []*testenv.Node{shop.Start(), shop.Start()}
	openDrop(t, nodes[0])
	first := nodes[1].Buyer("ann").Buy("shoe")

	shop.Redis.Kill()
	expect(t, nodes[0].Buyer("ann").PlaceOrder(input{Sku: "hat"}), "LIMIT_EXCEEDED")
	answers := together(t, 12, func(i int) (payload, error) {
		return nodes[i%2].Buyer("bob").TryPlaceOrder(t.Context(), input{Sku: []string{"shoe", "hat"}[i/2%2]})
	})()
	equal(t, "the number confirmed", count(answers, "CONFIRMED"), 1)
	expect(t, nodes[0].Buyer("ann").CancelOrder(first.ID), "CANCELLED")

	shop.Redis.Start()
	awaitDegraded(t, nodes[1], "redis", false)
	expect(t, nodes[1].Buyer("bob").PlaceOrder(input{Sku: "hat"}), "LIMIT_EXCEEDED")
	insist(t, nodes[1].Buyer("ann"), input{Sku: "hat", Key: "hat"}, "CONFIRMED")
	awaitRest(t, shop)
}
