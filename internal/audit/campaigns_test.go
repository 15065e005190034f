package audit_test

import (
	"strings"
	"testing"

	"flashsale/internal/testenv"
)

const upsertCampaign = `mutation($in: CampaignInput!) { upsertCampaign(input: $in) { errors { code message } } }`

func editCampaign(t *testing.T, node *testenv.Node, input testenv.Vars) {
	t.Helper()
	payload, err := testenv.Call[testenv.OrderPayload](t.Context(), node.Admin(), upsertCampaign, testenv.Vars{"in": input})
	if err != nil || len(payload.Errors) > 0 {
		t.Fatal(payload.Errors, err)
	}
}

func openCampaign(t *testing.T, node *testenv.Node, id string, limit int, skus ...string) {
	t.Helper()
	editCampaign(t, node, testenv.Vars{"id": id, "name": id, "perBuyerLimit": limit})
	for _, sku := range skus {
		node.Admin().UpsertSkus(testenv.NewSku(sku, 5).With("campaignId", id))
	}
}

func TestCampaignsAreAudited(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		node := shop.Start()
		ann := node.Buyer("ann")
		openCampaign(t, node, "strict", 1, "left", "right")
		ann.Buy("left")
		node.Buyer("bob").Buy("right")
		openCampaign(t, node, "lowered", 2, "cap", "hat")
		ann.Buy("cap")
		ann.Buy("hat")
		editCampaign(t, node, testenv.Vars{"id": "lowered", "perBuyerLimit": 1, "paused": true})
		openCampaign(t, node, "other", 1, "moved", "orphan")
		ann.Buy("moved")
		if out := passes(t, shop); !strings.Contains(out, `campaign "lowered" than its limit of 1, which may`) || !strings.Contains(out, "open gates: 6") {
			t.Errorf("want a note and six gates: %s", out)
		}

		_ = node.Stop()
		if !shop.IsEmbedded() {
			shop.Redis.Client.HSet(t.Context(), gateKey(t, shop, "left"), "beve", 1)
			fails(t, shop, `SKU "left" counts 1 units for buyer "eve"`)
		}
		execute(t, shop,
			"UPDATE orders SET buyer_id = 'ann' WHERE sku_id = 'right'",
			"UPDATE campaigns SET listed_us = 1 WHERE id = 'lowered'",
			"UPDATE skus SET campaign_id = NULL, sealed_campaign_id = NULL WHERE id = 'moved'",
			"UPDATE skus SET campaign_id = 'missing', sealed_campaign_id = 'missing' WHERE id = 'orphan'")
		fails(t, shop, `buyer "ann" holds 2 units of campaign "strict"`, `buyer "ann" holds 2 units of campaign "lowered"`,
			`2 orders were confirmed after campaign "lowered" was paused`, `SKU "moved" names a campaign`, `SKU "orphan" names a campaign`)
	})
}
