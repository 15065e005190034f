package rehearse

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"

	"flashsale/internal/sale"
)

// patience is how long a request is repeated. It outlasts an order's timeout.
const patience = time.Minute

// operation is a document with one field, whose alias is "answer".
type operation struct{ name, document string }

var (
	look   = operation{"sku", `query($id: ID!) { answer: sku(id: $id) { name price { amount currencyCode } status stock } }`}
	place  = operation{"placeOrder", `mutation($id: ID!, $key: String!) { answer: placeOrder(input: {skuId: $id, idempotencyKey: $key}) { order { id status sku { stock } } errors { code message } } }`}
	pay    = operation{"markOrderPaid", `mutation($id: ID!, $reference: String!) { answer: markOrderPaid(id: $id, paymentReference: $reference) { order { id status } errors { code message } } }`}
	upsert = operation{"upsertSkus", `mutation($sku: SkuInput!) { answer: upsertSkus(input: [$sku]) { errors { code message } } }`}
)

type variables = map[string]any

// answer has room for any of the operations' fields.
type answer struct {
	Stock int
	Order struct {
		ID     string
		Status sale.OrderStatus
		Sku    struct{ Stock int }
	}
	Errors []struct {
		Code    sale.ErrorCode
		Message string
	}
}

// refusal is empty if there is none.
func (a answer) refusal() sale.ErrorCode {
	if len(a.Errors) == 0 {
		return ""
	}
	return a.Errors[0].Code
}

// client calls the API as a frontend would.
type client struct {
	url  string
	http *http.Client
}

func newClient(url string, connections int) client {
	return client{url, &http.Client{Timeout: patience / 2, Transport: &http.Transport{MaxIdleConnsPerHost: connections}}}
}

// call repeats a request until its outcome is known, and gives the number of tries.
func (c client) call(ctx context.Context, token string, op operation, vars variables) (result answer, tries int, err error) {
	body, err := json.Marshal(variables{"query": op.document, "variables": vars})
	if err != nil {
		return result, 0, err
	}
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 100*time.Millisecond, 2*time.Second
	result, err = backoff.Retry(ctx, func() (answer, error) {
		tries++
		return c.try(ctx, token, body)
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(patience))
	if err != nil {
		err = fmt.Errorf("%s: %w", op.name, err)
	}
	return result, tries, err
}

func (c client) try(ctx context.Context, token string, body []byte) (answer, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return answer{}, backoff.Permanent(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := c.http.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return answer{}, err
	}
	var reply struct {
		Data   struct{ Answer answer }
		Errors []struct{ Extensions struct{ Code sale.ErrorCode } }
	}
	err = json.Unmarshal(text, &reply)
	got, code := reply.Data.Answer, reply.Data.Answer.refusal()
	if len(reply.Errors) > 0 {
		code = reply.Errors[0].Extensions.Code
	}
	switch {
	case code == sale.Unavailable || code == sale.RateLimited || got.Order.Status == sale.Pending:
		return got, fmt.Errorf("still no outcome: %.300s", text)
	case err != nil || len(reply.Errors) > 0:
		return got, backoff.Permanent(fmt.Errorf("%s: %.300s", response.Status, text))
	}
	return got, nil
}
