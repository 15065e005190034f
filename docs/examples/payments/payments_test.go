package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"flashsale/internal/cli"
	"flashsale/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, cli.Main) }

// world is a real node, the service and the stand-in.
type world struct {
	*testing.T
	node         *testenv.Node
	ann          *testenv.Client
	url          string
	standIn      *standIn
	providerDown atomic.Bool
}

func newWorld(t *testing.T, sku testenv.SkuInput) *world {
	w := &world{T: t, node: testenv.Embedded(t).Start()}
	w.node.Admin().UpsertSkus(sku)
	w.ann = w.node.Buyer("ann")
	signature, err := standardwebhooks.NewWebhookRaw([]byte("the stand-in's secret"))
	if err != nil {
		t.Fatal(err)
	}
	ours := httptest.NewUnstartedServer(nil)
	w.url = "http://" + ours.Listener.Addr().String()
	w.standIn = newStandIn(w.url+"/notifications", signature)
	theirs := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		if w.providerDown.Load() && strings.HasSuffix(r.URL.Path, "/refunds") {
			reply.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		w.standIn.routes().ServeHTTP(reply, r)
	}))
	ours.Config.Handler = service{shop(w.node.URL + "/graphql"), provider{theirs.URL, signature}, w.node.Token("payments", time.Hour, testenv.ScopePayments)}.routes()
	ours.Start()
	t.Cleanup(ours.Close)
	t.Cleanup(theirs.Close)
	return w
}

// send gives the url in the reply, if there is one.
func (w *world) send(url, buyer, body string, want int) string {
	w.Helper()
	request, err := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		w.Fatal(err)
	}
	if buyer != "" {
		request.Header.Set("Authorization", "Bearer "+w.node.Token(buyer, time.Hour))
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		w.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != want {
		w.Fatalf("%s answered %s, want %d", url, response.Status, want)
	}
	var reply struct{ URL string }
	_ = json.NewDecoder(response.Body).Decode(&reply)
	return reply.URL
}

func (w *world) checkout(order testenv.Order) (page string) {
	w.Helper()
	return w.send(w.url+"/checkout/"+order.ID, "ann", "", http.StatusOK)
}

// pay fails the test unless the service took the notification.
func (w *world) pay(page string) { w.Helper(); w.send(page, "", "", http.StatusOK) }

// payInVain fails the test unless the service asked for the notification again.
func (w *world) payInVain(page string) { w.Helper(); w.send(page, "", "", http.StatusBadGateway) }

func (w *world) expect(order testenv.Order, status string, refundedPages ...string) *testenv.Order {
	w.Helper()
	now := w.ann.Order(order.ID)
	w.standIn.mu.Lock()
	defer w.standIn.mu.Unlock()
	refunded := slices.Collect(maps.Values(w.standIn.refunds))
	if now.Status != status || !slices.EqualFunc(refunded, refundedPages, func(id, page string) bool { return id == path.Base(page) }) {
		w.Fatalf("the order is %s with refunds %q, want %s with %q", now.Status, refunded, status, refundedPages)
	}
	return now
}

func TestARepeatedNotificationChangesNothing(t *testing.T) {
	w := newWorld(t, testenv.NewSku("shoe", 5).With("perBuyerLimit", 2))
	order := *w.ann.PlaceOrder(testenv.OrderInput{Sku: "shoe", Quantity: 2}).Order
	page := w.checkout(order)
	w.pay(page)
	paid := w.expect(order, "PAID")
	w.standIn.mu.Lock()
	charged := w.standIn.payments[paid.PaymentReference].Total
	w.standIn.mu.Unlock()
	if charged != (money{"39.98", "USD"}) {
		t.Errorf("the payment %q is for %v", paid.PaymentReference, charged)
	}
	w.pay(page)
	if again := w.expect(order, "PAID"); *again != *paid {
		t.Errorf("the order went from %+v to %+v", paid, again)
	}
	w.node.Admin().MarkOrderRefunded(order.ID, true)
	w.pay(page)
	w.expect(order, "REFUNDED")
}

func TestALatePaymentIsRefundedOnce(t *testing.T) {
	w := newWorld(t, testenv.NewSku("shoe", 1).With("holdSeconds", 3))
	order := w.ann.Buy("shoe")
	page := w.checkout(order)
	testenv.Eventually(t, testenv.Patience, func() error {
		if outcome := w.node.Buyer("bob").PlaceOrder(testenv.OrderInput{Sku: "shoe"}).Outcome(); outcome != "CONFIRMED" {
			return fmt.Errorf("the next buyer got %s", outcome)
		}
		return nil
	})

	w.providerDown.Store(true)
	w.payInVain(page)
	w.expect(order, "EXPIRED")
	w.providerDown.Store(false)
	for range 2 {
		w.pay(page)
		w.expect(order, "EXPIRED", page)
	}
}

func TestASecondPaymentIsRefunded(t *testing.T) {
	w := newWorld(t, testenv.NewSku("shoe", 1))
	order := w.ann.Buy("shoe")
	first, second := w.checkout(order), w.checkout(order)
	w.pay(first)
	w.pay(second)
	w.pay(first)
	w.expect(order, "PAID", second)
}

func TestANotificationWaitsForTheShop(t *testing.T) {
	w := newWorld(t, testenv.NewSku("shoe", 1))
	order := w.ann.Buy("shoe")
	page := w.checkout(order)
	w.node.Kill()
	w.payInVain(page)
	w.node.Start()
	w.pay(page)
	w.expect(order, "PAID")
}

func TestOnlyTheBuyerAndTheProviderAreHeard(t *testing.T) {
	w := newWorld(t, testenv.NewSku("shoe", 1))
	order := w.ann.Buy("shoe")
	w.send(w.url+"/checkout/"+order.ID, "", "", http.StatusUnauthorized)
	w.send(w.url+"/checkout/"+order.ID, "bob", "", http.StatusNotFound)
	w.send(w.url+"/notifications", "", fmt.Sprintf(`{"id":"pay_1","orderId":%q}`, order.ID), http.StatusBadRequest)
	w.expect(order, "CONFIRMED")
	w.ann.CancelOrder(order.ID)
	w.send(w.url+"/checkout/"+order.ID, "ann", "", http.StatusConflict)
}
