package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// provider speaks to the stand-in. For a real provider, rewrite these three methods with its SDK.
type provider struct {
	url       string
	signature *standardwebhooks.Webhook
}

type payment struct {
	ID      string `json:"id"`
	OrderID string `json:"orderId"`
	Total   money  `json:"total"`
}

// open gives the address of the page where the buyer pays. The provider keeps the order's id with the payment.
func (p provider) open(ctx context.Context, orderID string, total money) (string, error) {
	var opened struct{ URL string }
	err := post(ctx, p.url+"/payments", http.Header{}, payment{OrderID: orderID, Total: total}, &opened)
	return opened.URL, err
}

// verify reads a notification of a completed payment, and checks that the provider signed it.
func (p provider) verify(w http.ResponseWriter, r *http.Request) (paid payment, err error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 64<<10))
	if err == nil {
		err = p.signature.Verify(body, r.Header)
	}
	if err == nil {
		err = json.Unmarshal(body, &paid)
	}
	return paid, err
}

// refund gives a payment back. Each repeat of a late notification leads here, and the key makes them one refund.
func (p provider) refund(ctx context.Context, id string) error {
	return post(ctx, p.url+"/payments/"+url.PathEscape(id)+"/refunds", http.Header{"Idempotency-Key": {"refund-" + id}}, struct{}{}, nil)
}
