// Package webhook tells the shop's other systems what happens to orders. An event is
// queued in SQL by the transaction that causes it, and any node then sends it, at least once.
package webhook

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"flashsale/internal/sale"
	"flashsale/internal/store"
)

type payload struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      data      `json:"data"`
}

// data is the API's Order.
type data struct {
	ID      string `json:"id"`
	BuyerID string `json:"buyerId"`
	Sku     struct {
		ID string `json:"id"`
	} `json:"sku"`
	Quantity         int              `json:"quantity"`
	Total            *money           `json:"total"`
	Status           sale.OrderStatus `json:"status"`
	Failure          *sale.ErrorCode  `json:"failure"`
	Version          int              `json:"version"`
	CreatedAt        time.Time        `json:"createdAt"`
	UpdatedAt        time.Time        `json:"updatedAt"`
	PaidAt           *time.Time       `json:"paidAt"`
	ExpiresAt        *time.Time       `json:"expiresAt"`
	PaymentReference *string          `json:"paymentReference"`
	// Reference is that of a rejected payment.
	Reference string `json:"reference,omitempty"`
}

type money struct {
	Amount       string `json:"amount"`
	CurrencyCode string `json:"currencyCode"`
}

// Announce queues events in the transaction that causes them.
func Announce(tx *store.Tx, events []sale.OrderEvent, now sale.Instant) (err error) {
	hooks := make([]store.Webhook, len(events))
	for i, event := range events {
		if hooks[i], err = encode(event, now); err != nil {
			return err
		}
	}
	tx.QueueWebhooks(hooks, now)
	return nil
}

// encode derives the id from what happened: an order has each status once, and rejects each reference once.
func encode(event sale.OrderEvent, now sale.Instant) (store.Webhook, error) {
	what := strings.ToLower(string(event.Order.Status))
	p := payload{Type: "order." + what, Timestamp: now.Time(), Data: dataOf(event.Order)}
	if reference := event.RejectedPayment; reference != "" {
		what, p.Type, p.Data.Reference = fmt.Sprintf("rejected_%.12x", sha256.Sum256([]byte(reference))), "payment.rejected", reference
	}
	body, err := json.Marshal(p)
	return store.Webhook{EventID: "evt_" + event.Order.ID + "_" + what, Body: body}, err
}

func dataOf(o *sale.Order) data {
	d := data{
		ID: o.ID, BuyerID: o.BuyerID, Quantity: o.Quantity, Status: o.Status, Failure: o.Failure, Version: o.Version,
		CreatedAt: o.CreatedAt.Time(), UpdatedAt: o.UpdatedAt.Time(), PaidAt: timeOf(o.PaidAt), ExpiresAt: timeOf(o.ExpiresAt),
		PaymentReference: o.PaymentReference,
	}
	d.Sku.ID = o.SkuID
	if total := o.Total(); total != nil {
		d.Total = &money{total.Amount(), total.CurrencyCode}
	}
	return d
}

func timeOf(instant *sale.Instant) *time.Time {
	if instant == nil {
		return nil
	}
	return new(instant.Time())
}
