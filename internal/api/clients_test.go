package api_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

// fromTheGuide writes each example of the frontend guide into the file that its first line names.
func fromTheGuide(t *testing.T, p project, node *testenv.Node) {
	guide := read(t, "../../docs/frontend.md")
	examples := regexp.MustCompile("(?s)```\\w+\n(?://|#) (\\S+)\n(.*?)```").FindAllStringSubmatch(guide, -1)
	equal(t, "examples that name their file", len(examples), strings.Count(guide, "```")/2)
	for _, example := range examples {
		p.write(example[1], strings.ReplaceAll(example[2], "http://127.0.0.1:8080", node.URL))
	}
}

func TestEachClientListsOrdersAndHearsTheResult(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	// Only with real stores is an order answered before its commit.
	node := testenv.Real(t).Start()
	fromTheGuide(t, p, node)
	node.Admin().UpsertSkus(testenv.NewSku("shoe", 10))
	for _, client := range []string{"fetch", "apollo", "urql", "graphql-ws", "graphql-sse"} {
		var heard testenv.Order
		noError(t, json.Unmarshal([]byte(p.node("buy.js", client, node.URL+"/graphql", node.Token(client, time.Hour))), &heard))
		equal(t, client+" heard", heard.Status, "CONFIRMED")
		equal(t, client+" bought", node.Admin().Order(heard.ID).BuyerID, client)
	}

	node.Admin().Query(`mutation($opens: DateTime!) {
		upsertCampaign(input: {id: "drop", name: "Drop", waitingRoom: {opensAt: $opens, admitPerSecond: 10}}) { errors { code } }
	}`, testenv.Vars{"opens": time.Now().Add(time.Second)}, nil)
	node.Admin().UpsertSkus(testenv.NewSku("boot", 1).With("campaignId", "drop"))
	equal(t, "before queueing", node.Buyer("ann").PlaceOrder(testenv.OrderInput{Sku: "boot"}).Outcome(), "NOT_ADMITTED")
	p.node("buy.js", "fetch", node.URL+"/graphql", node.Token("ann", time.Hour), "drop")
	equal(t, "boots left", node.Anonymous().Sku("boot").Stock, 0)
}

func TestCodeGeneratorMakesTypes(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	fromTheGuide(t, p, shoeShop(t))
	p.node("node_modules/.bin/graphql-codegen")
	p.node("node_modules/.bin/tsc", "--noEmit", "--strict", "--skipLibCheck", "--module", "preserve", "typed.ts")
}

func TestGraphQLOverHTTPAudit(t *testing.T) {
	t.Parallel()
	var results []struct{ Name, Status, Reason string }
	noError(t, json.Unmarshal([]byte(newProject(t).node("audit.js", shoeShop(t).URL+"/graphql")), &results))
	if len(results) < 50 {
		t.Errorf("only %d audits ran", len(results))
	}
	for _, result := range results {
		if result.Status != "ok" {
			t.Errorf("%s: %s", result.Name, result.Reason)
		}
	}
}
