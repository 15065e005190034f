package main

import (
	"encoding/json"
	"log/slog"
	"net/http"
)

// service is what a shop writes: it stands between its buyers, flashsale and the payment provider.
// It keeps no state, since every step that it takes is safe to repeat.
type service struct {
	shop     shop
	provider provider
	// token has the scope flashsale:payments, and never leaves this server.
	token string
}

func (s service) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /checkout/{order}", s.checkout)
	mux.HandleFunc("POST /notifications", s.notified)
	return mux
}

// checkout opens a payment for an order. It reads the order with the buyer's own token,
// so flashsale decides whose order it is, and the amount never comes from the browser.
func (s service) checkout(w http.ResponseWriter, r *http.Request) {
	order, err := s.shop.order(r.Context(), r.Header.Get("Authorization"), r.PathValue("order"))
	switch {
	case hasCode(err, "UNAUTHENTICATED"):
		http.Error(w, "Sign in first.", http.StatusUnauthorized)
	case err != nil:
		tryAgain(w, err)
	case order == nil:
		http.Error(w, "You have no such order.", http.StatusNotFound)
	case order.Status != "CONFIRMED":
		http.Error(w, "This order is "+order.Status+", and cannot be paid.", http.StatusConflict)
	default:
		page, err := s.provider.open(r.Context(), order.ID, order.Total)
		if err != nil {
			tryAgain(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]string{"url": page})
	}
}

// notified hears that the provider has taken a buyer's money. It answers 2xx only once that money
// has bought the order or gone back. After any other answer, or a crash, the provider calls again.
func (s service) notified(w http.ResponseWriter, r *http.Request) {
	paid, err := s.provider.verify(w, r)
	if err != nil {
		http.Error(w, "This is not from the provider.", http.StatusBadRequest)
		return
	}
	// The payment's id is the reference, which is how flashsale tells a repeat from a second payment.
	err = s.shop.markPaid(r.Context(), "Bearer "+s.token, paid.OrderID, paid.ID)
	if hasCode(err, "REFUND_REQUIRED") {
		slog.Info("the payment bought nothing; refunding it", "payment", paid.ID, "order", paid.OrderID)
		err = s.provider.refund(r.Context(), paid.ID)
	}
	if err != nil {
		tryAgain(w, err)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func tryAgain(w http.ResponseWriter, err error) {
	slog.Warn("a request failed", "error", err)
	http.Error(w, "Try again.", http.StatusServiceUnavailable)
}
