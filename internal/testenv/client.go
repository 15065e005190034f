package testenv

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"testing"
	"time"
)

const (
	// poolSize caps the requests in flight to one node. Thousands of goroutines
	// queue for these connections rather than overflow the listen backlog.
	poolSize = 512
	// requestLimit outlasts every wait in the product's default settings.
	requestLimit = 2 * Patience
)

var (
	pooled = &http.Client{
		Timeout:   requestLimit,
		Transport: &http.Transport{MaxConnsPerHost: poolSize, MaxIdleConnsPerHost: poolSize, IdleConnTimeout: 30 * time.Second},
	}
	// unpooled serves streams and probes, which must neither use up the pool
	// nor wait behind a rush.
	unpooled = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
)

// Vars are the variables of an operation.
type Vars = map[string]any

type operation struct {
	Query     string `json:"query"`
	Variables Vars   `json:"variables,omitempty"`
}

// Client calls one node as one caller. It is cheap to make, never retries a
// mutation, and is safe for concurrent use.
type Client struct {
	// HTTP sends queries and mutations. All clients share one pool by default.
	HTTP *http.Client

	t        testing.TB
	endpoint string
	header   http.Header
}

// NewClient returns a client for the node at baseURL. The token may be empty.
func NewClient(t testing.TB, baseURL, token string) *Client {
	c := &Client{HTTP: pooled, t: t, endpoint: baseURL + "/graphql", header: http.Header{}}
	if token != "" {
		c.header.Set("Authorization", "Bearer "+token)
	}
	return c
}

// WithHeader returns a client that also sends this header, such as Origin.
func (c *Client) WithHeader(name, value string) *Client {
	client := *c
	client.header = c.header.Clone()
	client.header.Set(name, value)
	return &client
}

// Via returns a client that connects through a proxy from Node.Proxy.
func (c *Client) Via(proxy *Proxy) *Client {
	client := *c
	client.endpoint = proxy.URL + "/graphql"
	return &client
}

// For returns a client that fails a subtest instead of its parent.
func (c *Client) For(t testing.TB) *Client {
	client := *c
	client.t = t
	return &client
}

// Query posts a query or a mutation and decodes its data into out, which may
// be nil. A top-level error fails the test.
func (c *Client) Query(query string, vars Vars, out any) {
	c.t.Helper()
	if out == nil {
		out = new(json.RawMessage)
	}
	if err := c.Post(query, vars).Decode(out); err != nil {
		c.t.Fatal(err)
	}
}

// Post returns the reply, top-level errors included.
func (c *Client) Post(query string, vars Vars) Response {
	c.t.Helper()
	response, err := c.TryPost(c.t.Context(), query, vars)
	return must(c.t, response, err)
}

// Get is Post over HTTP GET.
func (c *Client) Get(query string, vars Vars) Response {
	c.t.Helper()
	response, err := c.TryGet(c.t.Context(), query, vars)
	return must(c.t, response, err)
}

// TryPost returns an error only if no GraphQL reply came. The outcome of a
// mutation is then unknown.
func (c *Client) TryPost(ctx context.Context, query string, vars Vars) (Response, error) {
	request, err := c.newPost(ctx, query, vars)
	if err != nil {
		return Response{}, err
	}
	return c.send(request)
}

// TryGet is TryPost over HTTP GET.
func (c *Client) TryGet(ctx context.Context, query string, vars Vars) (Response, error) {
	params := url.Values{"query": {query}}
	if vars != nil {
		encoded, err := json.Marshal(vars)
		if err != nil {
			return Response{}, err
		}
		params.Set("variables", string(encoded))
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.endpoint+"?"+params.Encode(), nil)
	if err != nil {
		return Response{}, err
	}
	request.Header = c.header.Clone()
	return c.send(request)
}

func (c *Client) newPost(ctx context.Context, query string, vars Vars) (*http.Request, error) {
	body, err := json.Marshal(operation{query, vars})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = c.header.Clone()
	request.Header.Set("Content-Type", "application/json")
	return request, nil
}

func (c *Client) send(request *http.Request) (Response, error) {
	reply, err := c.HTTP.Do(request)
	if err != nil {
		return Response{}, err
	}
	defer func() { _ = reply.Body.Close() }()
	return readResponse(reply)
}

func readResponse(reply *http.Response) (Response, error) {
	response := Response{Status: reply.StatusCode, Header: reply.Header}
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		return response, err
	}
	if json.Unmarshal(body, &response) != nil || (response.Data == nil && response.Errors == nil) {
		return response, fmt.Errorf("%s without a GraphQL reply: %.500q", reply.Status, body)
	}
	return response, nil
}
