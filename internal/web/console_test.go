package web_test

import (
	"fmt"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

func TestConsole(t *testing.T) {
	s := stage{startBrowser(t), testenv.Embedded(t).Start()}
	// First, because it checks the whole shop's figures.
	t.Run("watching", s.testWatching)
	t.Run("signing in", s.testSigningIn)
	t.Run("pausing by keyboard", s.testPausing)
	t.Run("editing a SKU", s.testEditingSku)
	t.Run("editing a campaign", s.testEditingCampaign)
	t.Run("restocking", s.testRestocking)
	t.Run("looking up orders", s.testLookUp)
	t.Run("searching and paging", s.testPaging)
}

func (s stage) console(t *testing.T) *window {
	t.Helper()
	return s.open(t, "/console#token="+s.node.Token("staff", time.Hour, testenv.ScopeAdmin), "")
}

func action(within, name string) string { return fmt.Sprintf("%s [data-action=%s]", within, name) }

// submit fills in the open dialog and sends it.
func (w *window) submit(fields map[string]string) {
	w.t.Helper()
	for name, value := range fields {
		w.set(fmt.Sprintf("dialog[open] [name=%s]", name), value)
	}
	w.activate("dialog[open] .primary")
}

func (s stage) testWatching(t *testing.T) {
	admin, w := s.node.Admin().For(t), s.console(t)
	w.awaitText("#health", "Database up", "Redis up", "Node up")
	w.awaitText("main#console", "No campaigns", "No SKUs match", "No orders found")
	w.inspect("console-empty")

	upsertCampaign(admin, testenv.Vars{"id": "drop", "name": markup, "waitingRoom": testenv.Vars{"opensAt": time.Now().Add(time.Hour), "admitPerSecond": 5}})
	admin.UpsertSkus(testenv.NewSku("mug", 1000).With("name", markup).With("perBuyerLimit", nil), testenv.NewSku("jacket", 20).With("campaignId", "drop"))
	buyer := s.node.Buyer(markup).For(t)
	buyer.Query(`mutation { joinQueue(campaignId: "drop") { errors { code } } }`, nil, nil)
	buyer.PlaceOrder(testenv.OrderInput{Sku: "mug", Quantity: 3})
	admin.MarkOrderPaid(buyer.PlaceOrder(testenv.OrderInput{Sku: "mug", Quantity: 5}).Order.ID, "till-1")

	w.set("#range", "300")
	w.awaitSlots(item("#skus", "mug"), map[string]string{"name": markup, "held": "3", "paid": "5", "free": "992", "total": "1,000"})
	w.awaitSlots(item("#campaigns", "drop"), map[string]string{"name": markup, "free": "20", "waiting": "1", "admitted": "0"})
	w.awaitSlots("#overview", map[string]string{"held": "3", "paid": "5", "free": "1,012", "sum": "2", "pending": "0"})
	w.await(`document.querySelector(".chart path").getBBox().height > 0`)
	w.awaitText("#orders", "5 × "+markup)
	w.inspect("console")
}

func (s stage) testSigningIn(t *testing.T) {
	w := s.open(t, "/console", "")
	for token, reason := range map[string]string{
		"two words":                    "That is not a token",
		s.node.Token("ann", time.Hour): "not a staff token",
		s.node.Token("staff", -time.Minute, testenv.ScopeAdmin): "expired",
	} {
		w.awaitText("#sign-in", "Sign in")
		w.set("#sign-in input", token)
		w.activate("#sign-in button")
		w.awaitText("#sign-in", reason)
	}
	w.inspect("console-sign-in")

	w.set("#sign-in input", " Bearer "+s.node.Token("support", time.Hour, testenv.ScopeOrders))
	w.activate("#sign-in button")
	w.awaitText("#orders", "Look up")
	w.awaitGone(action("#skus", "new"))

	w.visit(s.node.URL + "/console#token=" + s.node.Token("editor", time.Hour, testenv.ScopeCatalog))
	w.awaitText("#skus", "New SKU")
	w.awaitGone("#orders")
	w.activate("#sign-out")
	w.awaitText("#sign-in", "Sign in")
	if kept := w.text("JSON.stringify([sessionStorage, localStorage])"); kept != "[{},{}]" {
		t.Errorf("after signing out, the browser holds %s", kept)
	}
}

func (s stage) testPausing(t *testing.T) {
	admin := s.node.Admin().For(t)
	upsertCampaign(admin, testenv.Vars{"id": "boots", "name": "Boots"})
	admin.UpsertSkus(testenv.NewSku("boot", 9).With("campaignId", "boots").With("perBuyerLimit", nil))
	w := s.console(t)
	expect := func(toast, outcome string) {
		t.Helper()
		w.awaitText("#toast", toast)
		if got := s.node.Buyer("ann").For(t).PlaceOrder(testenv.OrderInput{Sku: "boot"}).Outcome(); got != outcome {
			t.Fatalf("after %q an order is %s", toast, got)
		}
	}
	for _, button := range []string{action(item("#campaigns", "boots"), "pause"), action(item("#skus", "boot"), "pause")} {
		w.tabTo(button)
		w.press("\r")
		expect("Paused", "PAUSED")
		// The button has kept the focus through the redrawing, and a second press does not undo the first.
		w.await(`document.activeElement.textContent === "Resume" && !document.activeElement.ariaBusy`)
		w.press("\r")
		w.awaitText("dialog", "Resume")
		w.tabTo("dialog .primary")
		w.press("\r")
		expect("Resumed", "CONFIRMED")
	}
}

func (s stage) testEditingSku(t *testing.T) {
	admin, w := s.node.Admin().For(t), s.console(t)
	w.activate(action("#skus", "new"))
	w.submit(map[string]string{"id": "lamp", "name": "Lamp", "price": "19.999", "total": "7", "startsAt": "2099-01-02T10:00"})
	w.await(`document.activeElement.matches("[name=price][aria-invalid=true]")`)
	w.inspect("console-editor")
	w.submit(map[string]string{"price": "19.9"})
	w.awaitText(item("#skus", "lamp"), "$19.90", "Upcoming")
	want := *admin.Sku("lamp")
	if !want.StartsAt.Equal(time.Date(2099, 1, 2, 4, 30, 0, 0, time.UTC)) || want.Total != 7 || want.PerBuyerLimit != 1 {
		t.Errorf("created %+v", want)
	}

	w.activate(action("#skus", "new"))
	w.submit(map[string]string{"id": "lamp", "name": "Another", "price": "1", "total": "1"})
	w.awaitText("dialog", "This id is taken")
	w.activate(action("dialog", "close"))

	// What a colleague changes while the form is open stays.
	w.activate(action(item("#skus", "lamp"), "edit"))
	w.await(`document.querySelector("dialog [name=startsAt]").value === "2099-01-02T10:00"`)
	admin.UpsertSkus(testenv.SkuInput{"id": "lamp", "total": 70, "state": "PAUSED"})
	w.submit(map[string]string{"name": "Desk lamp", "perBuyerLimit": ""})
	w.awaitText(item("#skus", "lamp"), "Desk lamp")
	want.Name, want.PerBuyerLimit, want.Total, want.Stock, want.State, want.Status = "Desk lamp", 0, 70, 70, "PAUSED", "PAUSED"
	if got := *admin.Sku("lamp"); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func (s stage) testEditingCampaign(t *testing.T) {
	w, card := s.console(t), item("#campaigns", "winter")
	w.activate(action("#campaigns", "new"))
	w.submit(map[string]string{"id": "winter", "name": "Winter", "perBuyerLimit": "2", "opensAt": "2020-01-01T00:00", "admitPerSecond": "25"})
	w.awaitText(card, "limit 2", "admits 25 a second", "Waiting")
	w.activate(action(card, "edit"))
	w.submit(map[string]string{"opensAt": "", "requiredScope": "club"})
	w.awaitSlots(card, map[string]string{"terms": "winter · limit 2 · needs club"})
	w.awaitGone(card + " .queue")
}

func (s stage) testRestocking(t *testing.T) {
	admin := s.node.Admin().For(t)
	admin.UpsertSkus(testenv.NewSku("poster", 1))
	s.node.Buyer("ann").For(t).Buy("poster")
	w, row := s.console(t), item("#skus", "poster")
	w.awaitText(row, "Sold out")
	w.activate(action(row, "restock"))
	w.awaitText("dialog", "The total is 1.")
	admin.UpsertSkus(testenv.SkuInput{"id": "poster", "total": 11})
	w.press("5\r")
	w.awaitText("dialog", "has become 11", "from 11 to 16")
	w.submit(nil)
	w.awaitSlots(row, map[string]string{"status": "On sale", "free": "15", "total": "16"})
}

func (s stage) testLookUp(t *testing.T) {
	admin := s.node.Admin().For(t)
	admin.UpsertSkus(testenv.NewSku("pen", 9).With("perBuyerLimit", nil))
	first, second := s.node.Buyer("zoë").For(t).Buy("pen"), s.node.Buyer("zoë").For(t).Buy("pen")
	s.node.Buyer("zoe").For(t).Buy("pen")
	admin.MarkOrderPaid(first.ID, markup)
	w := s.console(t)
	for _, search := range []struct{ text, finds string }{{"zoë", second.ID + "," + first.ID}, {"nobody", ""}, {" " + first.ID, first.ID}} {
		w.set("#orders input", search.text)
		w.activate("#orders form button")
		w.await(fmt.Sprintf(`[...document.querySelectorAll("#orders tbody tr")].map((row) => row.dataset.id).join() === %q`, search.finds))
	}
	w.activate(action("#orders", "details"))
	w.awaitText("dialog", first.ID, "PAID", "zoë", markup)
	w.inspect("console-order")
}

func (s stage) testPaging(t *testing.T) {
	admin := s.node.Admin().For(t)
	upsertCampaign(admin, testenv.Vars{"id": "socks", "name": "Socks"})
	var socks []testenv.SkuInput
	for i := range 22 {
		socks = append(socks, testenv.NewSku(fmt.Sprintf("sock-%02d", i), i).With("name", fmt.Sprint("Wool sock ", i)).With("campaignId", "socks"))
	}
	admin.UpsertSkus(socks...)
	w := s.console(t)
	awaitRows := func(skus []testenv.SkuInput) {
		t.Helper()
		var ids []any
		for _, sku := range skus {
			ids = append(ids, sku["id"])
		}
		w.await(fmt.Sprintf("`[${[...document.querySelectorAll('#skus tbody tr')].map((row) => row.dataset.id).join(' ')}]` === %q", fmt.Sprint(ids)))
	}
	w.activate(action(item("#campaigns", "socks"), "skus"))
	awaitRows(socks[:20])
	w.activate(action("#skus", "next"))
	awaitRows(socks[20:])
	w.activate(action("#skus", "previous"))
	awaitRows(socks[:20])

	w.activate(action("#skus", "all"))
	w.set("#skus [name=search]", "WOOL")
	w.set("#skus [name=status]", "SOLD_OUT")
	awaitRows(socks[:1])
	w.set("#skus [name=status]", "")
	w.set("#skus [name=by]", "id")
	w.set("#skus [name=search]", "sock-07")
	awaitRows(socks[7:8])
}

func TestConsoleShowsOutages(t *testing.T) {
	shop := testenv.Real(t)
	database := shop.DB.Proxy(t)
	s := stage{startBrowser(t), shop.Start(testenv.Via(database))}
	upsertCampaign(s.node.Admin(), testenv.Vars{"id": "drop", "name": "Drop", "waitingRoom": testenv.Vars{"opensAt": time.Now(), "admitPerSecond": 5}})
	s.node.Admin().UpsertSkus(testenv.NewSku("jacket", 20).With("campaignId", "drop"))
	w, card := s.console(t), item("#campaigns", "drop")
	w.awaitSlots(card, map[string]string{"waiting": "0"})

	shop.Redis.Kill()
	w.awaitText("#health", "Redis down")
	w.awaitSlots(card, map[string]string{"waiting": "–", "free": "20"})
	w.activate(action(card, "pause"))
	w.awaitText(item("#skus", "jacket"), "Paused", "by its campaign")

	database.Cut()
	w.awaitText("#alarm", "The database is down")
	w.awaitText("#overview.stale", "Not up to date")
	w.activate(action(item("#skus", "jacket"), "pause"))
	w.awaitText("#toast.failed", "That did not work")
	w.inspect("console-outage")

	database.Heal()
	shop.Redis.Start()
	w.awaitText("#health", "Database up", "Redis up")
	w.awaitGone(".stale")
	s.node.Kill()
	w.awaitText("#health", "Node down")
}
