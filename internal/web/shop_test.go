package web_test

import (
	"strings"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

func TestShop(t *testing.T) {
	s := stage{startBrowser(t), testenv.Embedded(t).Start()}
	t.Run("buying by keyboard", s.testBuying)
	t.Run("countdown", s.testCountdown)
	t.Run("waiting room", s.testWaitingRoom)
	t.Run("lost replies", s.testLostReplies)
	t.Run("no token or a bad one", s.testVisitor)
	t.Run("restart", s.testShopOutlastsRestart)
}

func product(id string) string { return item(".products", id) }

func (w *window) buy(sku string) {
	w.t.Helper()
	w.activate(product(sku) + " button")
}

func (s stage) shopAs(t *testing.T, buyer, script string) *window {
	t.Helper()
	return s.open(t, "/#token="+s.node.Token(buyer, time.Hour), script)
}

func ordersOf(t *testing.T, buyer *testenv.Client) []testenv.Order {
	t.Helper()
	var reply struct {
		Orders struct{ Nodes []testenv.Order }
	}
	buyer.For(t).Query(`{ orders { nodes { id quantity status } } }`, nil, &reply)
	return reply.Orders.Nodes
}

func (s stage) testBuying(t *testing.T) {
	admin := s.node.Admin().For(t)
	admin.UpsertSkus(testenv.NewSku("mug", 4).With("name", markup).With("description", markup+strings.Repeat("long", 30)).
		With("price", testenv.USD("12.50")).With("perBuyerLimit", 3).With("holdSeconds", 600))
	w, mug := s.shopAs(t, markup, ""), product("mug")
	w.awaitText(mug, markup, "$12.50", "4 of 4 left")
	if got := w.text("location.href"); got != s.node.URL+"/" {
		t.Errorf("the address bar shows %s", got)
	}

	w.tabTo(mug + " input")
	w.press("2\r")
	w.awaitText(mug, "Confirmed: 2 for $25.00", "2 of 4 left")
	w.awaitText("#orders", "2 × "+markup, "Held for")
	admin.MarkOrderPaid(ordersOf(t, s.node.Buyer(markup))[0].ID, "till-1")
	w.awaitText("#orders", "Paid")

	w.set(mug+" input", "1")
	w.buy("mug")
	w.awaitText(mug, "Limit reached")
	s.node.Buyer("rival").For(t).Buy("mug")
	w.awaitText(mug, "Sold out", "0 of 4 left")
	w.inspect("shop-orders")

	w.reload()
	w.tabTo("#orders li:first-child button")
	w.press(" ")
	w.awaitText("#orders", "Cancelled", "Paid")
	w.awaitText(mug, "1 of 4 left", "Buy")
}

func (s stage) testCountdown(t *testing.T) {
	admin, sku := s.node.Admin().For(t), testenv.NewSku("vinyl", 5).With("holdSeconds", 1)
	admin.UpsertSkus(sku.With("startsAt", time.Now().Add(50*time.Hour+30*time.Minute)))
	w := s.shopAs(t, "early", `const now = Date.now; Date.now = () => now() + 9 * 86400e3`)
	w.awaitText(product("vinyl"), "Starts in 2 d 02:", "Not started")

	admin.UpsertSkus(sku.With("startsAt", time.Now().Add(time.Second)))
	w.awaitText(product("vinyl"), "On sale")
	w.buy("vinyl")
	w.awaitText("#orders", "Expired")
}

func (s stage) testWaitingRoom(t *testing.T) {
	admin := s.node.Admin().For(t)
	edit := func(paused bool, opensIn time.Duration) {
		upsertCampaign(admin, testenv.Vars{"id": "drop", "name": markup, "paused": paused,
			"waitingRoom": testenv.Vars{"opensAt": time.Now().Add(opensIn), "admitPerSecond": 100}})
	}
	// Paused, the room is open but lets nobody in.
	edit(true, -time.Minute)
	admin.UpsertSkus(testenv.NewSku("jacket", 5).With("campaignId", "drop"))
	for _, buyer := range []string{"first", "second"} {
		s.node.Buyer(buyer).For(t).Query(`mutation { joinQueue(campaignId: "drop") { errors { code } } }`, nil, nil)
	}
	w, room := s.shopAs(t, "third", ""), item("#shelves", "drop")+" .room"
	w.activate(room + " button")
	w.awaitText(room, "2 ahead of you")
	w.reload()
	w.awaitText(room, "2 ahead of you")
	w.inspect("shop-queue")

	edit(false, -time.Minute)
	w.awaitText(room, "It is your turn")
	w.buy("jacket")
	w.awaitText(product("jacket"), "Confirmed")

	edit(false, 30*time.Minute)
	w = s.shopAs(t, "fourth", "")
	w.activate(room + " button")
	w.awaitText(room, "opens in", "Your place is drawn")
	w.awaitText(product("jacket"), "Queue first")
}

// The server takes each order, and the page never hears so: first by an error, then by a reload.
func (s stage) testLostReplies(t *testing.T) {
	s.node.Admin().For(t).UpsertSkus(testenv.NewSku("pin", 10).With("perBuyerLimit", nil))
	w := s.shopAs(t, "unlucky", `const send = fetch;
		window.fetch = async (url, init) => {
			const response = await send(url, init);
			const lose = init.body.includes("placeOrder") && window.losses?.shift();
			return lose ? lose() : response;
		}`)
	w.await(`window.losses = [() => Promise.reject(new TypeError("lost"))]`)
	w.buy("pin")
	w.awaitText(product("pin"), "Confirmed", "9 of 10 left")

	w.await(`window.losses = [() => new Promise(() => {})]`)
	w.buy("pin")
	w.awaitText(product("pin"), "Ordering", "8 of 10 left")
	w.reload()
	w.buy("pin")
	w.awaitText(product("pin"), "Confirmed")
	if orders := ordersOf(t, s.node.Buyer("unlucky")); len(orders) != 2 {
		t.Errorf("two purchases made the orders %+v", orders)
	}
}

func (s stage) testVisitor(t *testing.T) {
	s.node.Admin().For(t).UpsertSkus(testenv.NewSku("cap", 3))
	w := s.open(t, "/", "")
	w.awaitText("#no-token", "only browsing")
	w.awaitText(product("cap"), "Needs a token")
	s.node.Buyer("other").For(t).Buy("cap")
	w.awaitText(product("cap"), "2 of 3 left")

	w.visit(s.node.URL + "/#token=" + s.node.Token("late", -time.Minute))
	w.awaitText("#problem", "expired")
}

func (s stage) testShopOutlastsRestart(t *testing.T) {
	s.node.Admin().For(t).UpsertSkus(testenv.NewSku("scarf", 3))
	w := s.shopAs(t, "loyal", "")
	w.buy("scarf")
	w.awaitText("#orders", "Confirmed")
	if err := s.node.Stop(); err != nil {
		t.Fatal(err)
	}
	w.awaitText("#top", "Offline")
	s.node.Start()
	s.node.Buyer("loyal").For(t).CancelOrder(ordersOf(t, s.node.Buyer("loyal"))[0].ID)
	w.awaitText("#orders", "Cancelled")
	w.awaitText(product("scarf"), "3 of 3 left")
	w.awaitText("#top", "Live")
}
