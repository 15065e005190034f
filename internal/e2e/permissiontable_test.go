package e2e

import "flashsale/internal/testenv"

// permissionCallers has ann, who owns the orders and a place in the room "drop", and bob, who is another buyer.
var permissionCallers = []string{"admin", "payments", "orders", "catalog", "ann", "bob", "nobody"}

var scopeOfCaller = map[string]string{
	"admin": testenv.ScopeAdmin, "payments": testenv.ScopePayments, "orders": testenv.ScopeOrders, "catalog": testenv.ScopeCatalog, "ann": "member",
}

// permission is a row of the table. An answer is a part of the data, in which $ME is the caller, or else a refusal:
// an error's code, null or silence. A refusal may hold no value at all.
type permission struct {
	// document has $ORDER for the id of an order of ann's.
	field, document string
	// order is the status of a new order for each attempt, if the operation changes it.
	order string
	// news says that the subscription has no first state, and needs ann to order.
	news bool
	// answers is by caller. The others get rest, but without a token it is UNAUTHENTICATED unless the row is open.
	answers map[string]string
	rest    string
	open    bool
}

const (
	null    = "NULL"
	silence = ""
)

func (p permission) answerTo(who string) string {
	if answer, listed := p.answers[who]; listed {
		return answer
	}
	if who == "nobody" && !p.open {
		return "UNAUTHENTICATED"
	}
	return p.rest
}

func givenTo(answer string, callers ...string) map[string]string {
	answers := map[string]string{}
	for _, who := range callers {
		answers[who] = answer
	}
	return answers
}

func forStaff(field, document, answer string) permission {
	return permission{field: field, document: document, answers: givenTo(answer, "admin", "payments", "orders", "catalog"), rest: "FORBIDDEN"}
}

const (
	wholeOrder   = `{ ` + testenv.OrderFields + ` }`
	wholeErrors  = `errors { ` + testenv.ErrorFields + ` }`
	orderAnswer  = `{ order ` + wholeOrder + wholeErrors + ` }`
	wholeUnits   = `units { held paid writtenOff free }`
	orderingShoe = `(input: {skuId: "shoe", idempotencyKey: "the same for all"}) `
)

var annsOrderToItsReaders = givenTo(`"buyerId":"ann"`, "ann", "orders", "payments", "admin")

var permissions = []permission{
	{field: "Query.sku", document: `query { sku(id: "hat") { id } }`, open: true, rest: `"hat"`},
	{field: "Query.skus", document: `query { skus { nodes { id } } }`, open: true, rest: `"hat"`},
	{field: "Query.campaign", document: `query { campaign(id: "drop") { id } }`, open: true, rest: `"drop"`},
	{field: "Query.serverTime", document: `query { serverTime }`, open: true, rest: `"serverTime":"2`},
	{field: "Query.order", document: `query { order(id: "$ORDER") ` + wholeOrder + ` }`, answers: annsOrderToItsReaders, rest: null},
	{field: "Query.orders", document: `query { orders { nodes ` + wholeOrder + ` } }`, answers: annsOrderToItsReaders, rest: null},
	{field: "Query.orders", document: `query { orders(filter: {buyerId: "ann"}) { edges { cursor node { buyerId } } pageInfo { endCursor } } }`, answers: annsOrderToItsReaders, rest: null},
	{field: "Query.queueTicket", document: `query { queueTicket(campaignId: "drop") ` + ticketFields + ` }`, answers: givenTo(`"admitted":false`, "ann"), rest: null},
	forStaff("Query.campaigns", `query { campaigns { nodes { id } edges { cursor node { id } } pageInfo { endCursor } } }`, `"drop"`),
	forStaff("Query.units", `query { `+wholeUnits+` }`, `"held":`),
	forStaff("Query.orderRate", `query { orderRate { until counts } }`, `"counts":[`),
	forStaff("Query.health", `query { health { databaseUp redisUp overloaded pendingOrders } }`, `"databaseUp":`),

	forStaff("Sku.units", `query { sku(id: "hat") { `+wholeUnits+` } }`, `"held":1`),
	forStaff("Sku.units", `query { skus { nodes { ... on Sku { id: `+wholeUnits+` } } } }`, `"held":1`),
	forStaff("Sku.units", `subscription { skuUpdated(ids: ["hat"]) { `+wholeUnits+` } }`, `"held":1`),
	forStaff("Campaign.units", `query { campaign(id: "drop") { `+wholeUnits+` } }`, `"free":10`),
	forStaff("Campaign.queue", `query { sku(id: "scarf") { campaign { queue { waiting admitted } } } }`, `"waiting":1`),
	{field: "Sku.viewerAllowance", document: `query { sku(id: "hat") { viewerAllowance } }`, answers: allowancesOfAHat, rest: `"viewerAllowance":2`},
	{field: "Sku.viewerAllowance", document: `query { skus(filter: {ids: ["hat"]}) { nodes { ...F } } } fragment F on Sku { viewerAllowance }`, answers: allowancesOfAHat, rest: `"viewerAllowance":2`},
	{field: "Sku.viewerAllowance", document: `subscription { skuUpdated(ids: ["hat"]) { viewerAllowance } }`, answers: allowancesOfAHat, rest: `"viewerAllowance":2`},

	{field: "Subscription.skuUpdated", document: `subscription { skuUpdated(ids: ["hat"]) { id } }`, open: true, rest: `"hat"`},
	{field: "Subscription.orderUpdated", document: `subscription { orderUpdated(id: "$ORDER") ` + wholeOrder + ` }`, answers: annsOrderToItsReaders, rest: silence},
	{field: "Subscription.orderUpdated", document: `subscription { orderUpdated ` + wholeOrder + ` }`, news: true, answers: annsOrderToItsReaders, rest: silence},
	{field: "Subscription.queueUpdated", document: `subscription { queueUpdated(campaignId: "drop") ` + ticketFields + ` }`, answers: givenTo(`"admitted":false`, "ann"), rest: "NOT_FOUND"},

	{field: "Mutation.placeOrder", document: `mutation { placeOrder` + orderingShoe + orderAnswer + ` }`, rest: `"buyerId":"$ME"`},
	{
		field: "Mutation.placeOrder", document: `mutation { placeOrder(input: {skuId: "badge", idempotencyKey: "k"}) ` + orderAnswer + ` }`,
		answers: givenTo(`"buyerId":"ann"`, "ann"), rest: "FORBIDDEN",
	},
	{
		field: "Mutation.cancelOrder", document: `mutation { cancelOrder(id: "$ORDER") ` + orderAnswer + ` }`, order: "CONFIRMED",
		answers: map[string]string{"ann": cancelledStatus, "payments": cancelledStatus, "admin": cancelledStatus, "orders": "FORBIDDEN"}, rest: "NOT_FOUND",
	},
	{
		field: "Mutation.markOrderPaid", document: `mutation { markOrderPaid(id: "$ORDER", paymentReference: "p") ` + orderAnswer + ` }`, order: "CONFIRMED",
		answers: givenTo(`"status":"PAID"`, "payments", "admin"), rest: "FORBIDDEN",
	},
	{
		field: "Mutation.markOrderRefunded", document: `mutation { markOrderRefunded(id: "$ORDER", restock: true) ` + orderAnswer + ` }`, order: "PAID",
		answers: givenTo(`"status":"REFUNDED"`, "payments", "admin"), rest: "FORBIDDEN",
	},
	{
		field: "Mutation.upsertSkus", document: `mutation { upsertSkus(input: [{id: "hat", name: "Cap"}]) { skus { name } ` + wholeErrors + ` } }`,
		answers: givenTo(`"Cap"`, "catalog", "admin"), rest: "FORBIDDEN",
	},
	{
		field: "Mutation.upsertCampaign", document: `mutation { upsertCampaign(input: {id: "next", name: "Next"}) { campaign { name } ` + wholeErrors + ` } }`,
		answers: givenTo(`"Next"`, "catalog", "admin"), rest: "FORBIDDEN",
	},
	{field: "Mutation.joinQueue", document: `mutation { joinQueue(campaignId: "next") { ticket { admitted } ` + wholeErrors + ` } }`, rest: `"admitted":false`},
	{field: "Mutation.recordView", document: `mutation { recordView(skuId: "hat") }`, open: true, rest: `"recordView":true`},
}

const cancelledStatus = `"status":"CANCELLED"`

var allowancesOfAHat = map[string]string{"ann": `"viewerAllowance":1`, "nobody": null}
