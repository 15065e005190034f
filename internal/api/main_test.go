// Package api_test checks the limits and the conventions of the API from outside, also with the clients that frontends use.
package api_test

import (
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"flashsale/internal/cli"
	"flashsale/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, cli.Main) }

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%.2000v", err)
	}
}

// verbatim neither asks for gzip nor undoes it.
var verbatim = &http.Client{Transport: &http.Transport{DisableCompression: true}, Timeout: 2 * testenv.Patience}

// open sends a request with headers in pairs. The target is a query string for GET, and otherwise a body.
func open(t *testing.T, node *testenv.Node, method, target string, headers ...string) *http.Response {
	t.Helper()
	address, body := node.URL+"/graphql", target
	if method == http.MethodGet {
		address, body = address+"?"+target, ""
	}
	request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	noError(t, err)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	reply, err := verbatim.Do(request)
	noError(t, err)
	return reply
}

type answer struct {
	testenv.Response
	body string
}

// send is open for a reply that ends.
func send(t *testing.T, node *testenv.Node, method, target string, headers ...string) answer {
	t.Helper()
	reply := open(t, node, method, target, headers...)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	noError(t, err)
	a := answer{testenv.Response{Status: reply.StatusCode, Header: reply.Header}, string(body)}
	_ = json.Unmarshal(body, &a.Response) // Not every reply is JSON.
	return a
}
