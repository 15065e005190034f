package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"sync"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// standIn plays a payment provider, in memory. No money moves.
type standIn struct {
	notifyURL string
	signature *standardwebhooks.Webhook

	mu       sync.Mutex
	payments map[string]payment
	// refunds has the payment of each refund, by its idempotency key.
	refunds map[string]string
}

func newStandIn(notifyURL string, signature *standardwebhooks.Webhook) *standIn {
	return &standIn{notifyURL: notifyURL, signature: signature, payments: map[string]payment{}, refunds: map[string]string{}}
}

func (s *standIn) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /payments", s.open)
	mux.HandleFunc("POST /payments/{id}", s.pay)
	mux.HandleFunc("POST /payments/{id}/refunds", s.refund)
	return mux
}

func (s *standIn) open(w http.ResponseWriter, r *http.Request) {
	var p payment
	if err := json.NewDecoder(r.Body).Decode(&p); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	p.ID = "pay_" + rand.Text()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.payments[p.ID] = p
	_ = json.NewEncoder(w).Encode(map[string]string{"url": "http://" + r.Host + "/payments/" + p.ID})
}

// pay is the buyer paying. Asking again repeats the notification, as a provider may at any time.
func (s *standIn) pay(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	p, ok := s.payments[r.PathValue("id")]
	s.mu.Unlock()
	if !ok {
		http.NotFound(w, r)
		return
	}
	now := time.Now()
	body, _ := json.Marshal(p) // It has only strings.
	signature, err := s.signature.Sign(p.ID, now, body)
	if err == nil {
		header := http.Header{"Webhook-Id": {p.ID}, "Webhook-Timestamp": {strconv.FormatInt(now.Unix(), 10)}, "Webhook-Signature": {signature}}
		err = post(r.Context(), s.notifyURL, header, json.RawMessage(body), nil)
	}
	if err != nil {
		http.Error(w, "The notification is still owed: "+err.Error(), http.StatusBadGateway)
		return
	}
	fmt.Fprintln(w, "The shop has taken the notification.")
}

func (s *standIn) refund(_ http.ResponseWriter, r *http.Request) {
	key := r.Header.Get("Idempotency-Key")
	if key == "" {
		key = rand.Text()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, done := s.refunds[key]; !done {
		p := s.payments[r.PathValue("id")]
		s.refunds[key] = p.ID
		slog.Info("stand-in: refunded", "payment", p.ID, "amount", p.Total.Amount)
	}
}
