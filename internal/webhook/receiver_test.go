package webhook_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"flashsale/internal/cli"
	"flashsale/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, cli.Main) }

const (
	secret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="
	// hang is a receiver's status that never answers.
	hang = 0
)

type event struct {
	Type      string
	Timestamp time.Time
	Data      struct {
		testenv.Order
		Reference string
	}
}

// receiver verifies each request with the standard's library, and answers with its status.
type receiver struct {
	status, requests, accepted atomic.Int64

	mu     sync.Mutex
	bodies map[string]string
	events map[string]event
}

// receive gives the shop a receiver.
func receive(t *testing.T, shop *testenv.Shop, status int64) (*testenv.Shop, *receiver) {
	t.Helper()
	verifier, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		t.Fatal(err)
	}
	r := &receiver{bodies: map[string]string{}, events: map[string]event{}}
	r.status.Store(status)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return // The node was killed.
		}
		if err := verifier.Verify(body, request.Header); err != nil || request.URL.Path != "/hook" {
			t.Errorf("a request to %s: %v", request.URL, err)
		}
		status := int(r.status.Load())
		r.note(t, request.Header.Get("webhook-id"), body, status/100 == 2)
		if status == hang {
			<-request.Context().Done()
			return
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	return shop.With(testenv.Env("FLASHSALE_WEBHOOK_URL", server.URL+"/hook"), testenv.Env("FLASHSALE_WEBHOOK_SECRET", secret)), r
}

func (r *receiver) note(t *testing.T, id string, body []byte, accepted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if first, repeated := r.bodies[id]; repeated && first != string(body) {
		t.Errorf("event %s was %s, and is now %s", id, first, body)
	}
	r.bodies[id] = string(body)
	r.requests.Add(1)
	if accepted {
		var e event
		if err := json.Unmarshal(body, &e); err != nil {
			t.Error(err)
		}
		r.events[id] = e
		r.accepted.Add(1)
	}
}

// await waits until n different events are accepted, and checks that no request had any other id.
func (r *receiver) await(t *testing.T, n int) (events map[string]event) {
	t.Helper()
	testenv.Eventually(t, testenv.Patience, func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		if events = maps.Clone(r.events); len(events) != n || len(r.bodies) != n {
			return fmt.Errorf("%d events accepted of %d seen, want %d", len(events), len(r.bodies), n)
		}
		return nil
	})
	return events
}

func (r *receiver) awaitRequests(t *testing.T, n int64) {
	t.Helper()
	testenv.Eventually(t, testenv.Patience, func() error {
		if got := r.requests.Load(); got < n {
			return fmt.Errorf("%d requests, want %d", got, n)
		}
		return nil
	})
}

// execute changes the shop's database, which is how a test makes time pass.
func execute(t *testing.T, shop *testenv.Shop, statement string) {
	t.Helper()
	var db *sql.DB
	if shop.IsEmbedded() {
		db, _ = sql.Open("sqlite", filepath.Join(shop.DataDir, "shop.db")+"?_pragma=busy_timeout(10000)") // The statement reports any fault.
		defer db.Close()
	} else {
		db = shop.DB.DB
	}
	if _, err := db.ExecContext(t.Context(), statement); err != nil {
		t.Fatal(err)
	}
}

func awaitCounts(t *testing.T, shop *testenv.Shop, want string) {
	t.Helper()
	testenv.Eventually(t, testenv.Patience, func() error {
		if got := shop.MustRun("webhooks"); got != want {
			return fmt.Errorf("`webhooks` printed %q, want %q", got, want)
		}
		return nil
	})
}

// awaitMetric waits until a metric is at least this high.
func awaitMetric(t *testing.T, node *testenv.Node, least float64, name string, labels ...string) {
	t.Helper()
	testenv.Eventually(t, testenv.Patience, func() error {
		if got := node.Metric("flashsale_"+name, labels...); got < least {
			return fmt.Errorf("%s%q is %v, want at least %v", name, labels, got, least)
		}
		return nil
	})
}

// rush confirms n orders, spread over the nodes.
func rush(t *testing.T, n int, nodes ...*testenv.Node) {
	t.Helper()
	nodes[0].Admin().UpsertSkus(testenv.NewSku("rush", n))
	var next atomic.Int64
	var buyers sync.WaitGroup
	for b := range 32 {
		buyers.Go(func() {
			for i := next.Add(1); i <= int64(n); i = next.Add(1) {
				placed, err := nodes[b%len(nodes)].Buyer(fmt.Sprint("buyer", i)).TryPlaceOrder(t.Context(), testenv.OrderInput{Sku: "rush"})
				if err != nil || placed.Outcome() != "CONFIRMED" {
					t.Errorf("order %d: %+v, %v", i, placed, err)
				}
			}
		})
	}
	buyers.Wait()
}
