package faults_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"flashsale/internal/testenv"
)

// notice is a webhook's meaning. Only a rejected payment has a reference.
type notice struct{ kind, orderID, reference string }

func parseNotice(body []byte) (notice, error) {
	var event struct {
		Type string
		Data struct{ ID, Reference string }
	}
	err := json.Unmarshal(body, &event)
	return notice{event.Type, event.Data.ID, event.Data.Reference}, err
}

// receiveWebhooks starts the shop's receiver, and gives the settings that point to it.
func (s *sale) receiveWebhooks() []testenv.Option {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // A body that was cut short does not parse.
		n, err := parseNotice(body)
		if err != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.heard[n] = true
	}))
	s.t.Cleanup(server.Close)
	return []testenv.Option{
		testenv.Env("FLASHSALE_WEBHOOK_URL", server.URL), testenv.Env("FLASHSALE_WEBHOOK_SECRET", "whsec_"+strings.Repeat("test", 8)),
	}
}

func (h *history) heardCount() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.heard)
}

// judgeWebhooks wants each step of each order delivered or still queued, and nothing else delivered.
func (v *verdict) judgeWebhooks(b books) {
	owed := map[notice]bool{}
	for _, rows := range b.orders {
		r := rows[0]
		for status, reached := range map[string]bool{confirmed: r.status != failed, paid: r.reference != ""} {
			if reached {
				owed[statusNotice(r.id, status)] = true
			}
		}
		owed[statusNotice(r.id, r.status)] = true
	}
	for p := range b.rejected {
		owed[notice{"payment.rejected", p.orderID, p.reference}] = true
	}
	v.history.mu.Lock()
	defer v.history.mu.Unlock()
	for n := range owed {
		if !v.heard[n] && !b.queued[n] {
			v.add(unheard, "%+v is neither delivered nor queued", n)
		}
	}
	for n := range v.heard {
		if !owed[n] {
			v.add(unheard, "%+v was delivered, and did not happen", n)
		}
	}
}

func statusNotice(orderID, status string) notice {
	return notice{kind: "order." + strings.ToLower(status), orderID: orderID}
}
