package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"
)

// shop is the URL of flashsale's API.
type shop string

type money struct {
	Amount       string `json:"amount"`
	CurrencyCode string `json:"currencyCode"`
}

type order struct {
	ID, Status string
	Total      money
}

// refusal is an error that the API answered with, at the top level or in a payload.
type refusal struct{ Code, Message string }

func (r refusal) Error() string { return r.Code + ": " + r.Message }

func hasCode(err error, code string) bool {
	r, ok := errors.AsType[refusal](err)
	return ok && r.Code == code
}

// order is nil unless the caller may see it.
func (s shop) order(ctx context.Context, authorization, id string) (*order, error) {
	var data struct{ Order *order }
	err := s.call(ctx, authorization, &data, `query($id: ID!) { order(id: $id) { id status total { amount currencyCode } } }`, map[string]string{"id": id})
	return data.Order, err
}

func (s shop) markPaid(ctx context.Context, authorization, id, reference string) error {
	var data struct{ MarkOrderPaid struct{ Errors []refusal } }
	err := s.call(ctx, authorization, &data,
		`mutation($id: ID!, $reference: String!) { markOrderPaid(id: $id, paymentReference: $reference) { errors { code message } } }`,
		map[string]string{"id": id, "reference": reference})
	if err == nil && len(data.MarkOrderPaid.Errors) > 0 {
		return data.MarkOrderPaid.Errors[0]
	}
	return err
}

func (s shop) call(ctx context.Context, authorization string, data any, query string, variables map[string]string) error {
	reply := struct {
		Data   any
		Errors []struct {
			Message    string
			Extensions struct{ Code string }
		}
	}{Data: data}
	err := post(ctx, string(s), http.Header{"Authorization": {authorization}}, map[string]any{"query": query, "variables": variables}, &reply)
	if len(reply.Errors) > 0 {
		return refusal{reply.Errors[0].Extensions.Code, reply.Errors[0].Message}
	}
	return err
}

// client outwaits a mutation, which waits up to five seconds for its commit.
var client = &http.Client{Timeout: 15 * time.Second}

// post sends JSON and, unless reply is nil, reads JSON, even from an answer that it reports as an error.
func post(ctx context.Context, url string, header http.Header, body, reply any) error {
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(text))
	if err != nil {
		return err
	}
	request.Header = header
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if reply != nil {
		err = json.NewDecoder(response.Body).Decode(reply)
	}
	if response.StatusCode >= 300 {
		return fmt.Errorf("%s answered %s", url, response.Status)
	}
	return err
}
