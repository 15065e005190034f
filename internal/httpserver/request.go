package httpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"flashsale/graph"
	"flashsale/internal/auth"
	"flashsale/internal/sale"
)

const (
	plainJSON   = "application/json"
	graphqlJSON = "application/graphql-response+json"
)

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func release(buffer *bytes.Buffer) {
	if buffer.Cap() <= 256<<10 {
		buffer.Reset()
		buffers.Put(buffer)
	}
}

// serveRequest answers one GET or POST. gqlgen's own transports would scan the finished reply again as JSON, and send it in chunks.
func (s *Server) serveRequest(w http.ResponseWriter, r *http.Request) {
	buffer := buffers.Get().(*bytes.Buffer)
	defer release(buffer)
	params, problem := readParams(w, r, buffer)
	if problem != nil {
		refuse(w, r, problem)
		return
	}
	ctx := auth.With(r.Context(), s.identify(r.Header.Get("Authorization")))
	responses, ctx, problem := s.start(ctx, r, params, false)
	if problem != nil {
		refuse(w, r, problem)
		return
	}
	response := responses(ctx)
	if response == nil {
		return // The client has gone.
	}
	buffer.Reset()
	writeResponse(buffer, response)
	reply(w, r, statusOf(r, response), buffer.Bytes())
}

func readParams(w http.ResponseWriter, r *http.Request, buffer *bytes.Buffer) (*graphql.RawParams, *requestError) {
	if problem := readInput(w, r, buffer); problem != nil {
		return nil, problem
	}
	return parseParams(r.Method, buffer.Bytes())
}

// start validates an operation and begins it.
func (s *Server) start(ctx context.Context, r *http.Request, params *graphql.RawParams, streaming bool) (graphql.ResponseHandler, context.Context, *requestError) {
	ctx = graphql.StartOperationTrace(ctx)
	operation, invalid := s.exec.CreateOperationContext(ctx, params)
	switch {
	case invalid != nil:
		return graphql.OneShot(s.exec.DispatchError(graphql.WithOperationContext(ctx, operation), invalid)), ctx, nil
	case operation.Operation.Operation == ast.Mutation && r.Method != http.MethodPost:
		return nil, ctx, &requestError{http.StatusMethodNotAllowed, "A mutation needs POST."}
	case operation.Operation.Operation == ast.Subscription && !streaming:
		return nil, ctx, malformed("A subscription needs a WebSocket, or the header `Accept: text/event-stream`.")
	}
	responses, ctx := s.exec.DispatchOperation(ctx, operation)
	return responses, ctx, nil
}

func writeResponse(into *bytes.Buffer, response *graphql.Response) {
	into.WriteByte('{')
	if len(response.Errors) > 0 {
		errorList, _ := json.Marshal(response.Errors) // They hold only strings and numbers.
		into.WriteString(`"errors":`)
		into.Write(errorList)
		if response.Data != nil {
			into.WriteByte(',')
		}
	}
	if response.Data != nil {
		into.WriteString(`"data":`)
		into.Write(response.Data)
	}
	into.WriteByte('}')
}

// wantsGraphQLJSON reports whether the client names that media type before application/json.
func wantsGraphQLJSON(r *http.Request) bool {
	before, _, named := strings.Cut(r.Header.Get("Accept"), graphqlJSON)
	return named && !strings.Contains(before, plainJSON)
}

// statusOf follows GraphQL over HTTP: only under the newer media type does an operation that never ran have an error status.
func statusOf(r *http.Request, response *graphql.Response) int {
	switch {
	case response.Data != nil || !wantsGraphQLJSON(r):
		return http.StatusOK
	case len(response.Errors) > 0 && response.Errors[0].Extensions["code"] == graph.CodeUnauthenticated:
		return http.StatusUnauthorized
	}
	return http.StatusBadRequest
}

func refuse(w http.ResponseWriter, r *http.Request, problem *requestError) {
	if problem.status == http.StatusMethodNotAllowed && r.Method == http.MethodGet {
		w.Header().Set("Allow", "POST")
	}
	var body bytes.Buffer
	writeResponse(&body, &graphql.Response{Errors: gqlerror.List{{Message: problem.message, Extensions: map[string]any{"code": sale.InvalidInput}}}})
	reply(w, r, problem.status, body.Bytes())
}

// Header values are shared, since net/http only reads them.
var (
	plainJSONHeader   = []string{plainJSON}
	graphqlJSONHeader = []string{graphqlJSON + "; charset=utf-8"}
	noStoreHeader     = []string{"private, no-store"}
)

func reply(w http.ResponseWriter, r *http.Request, status int, body []byte) {
	header := w.Header()
	header["Content-Type"] = plainJSONHeader
	if wantsGraphQLJSON(r) {
		header["Content-Type"] = graphqlJSONHeader
	}
	header["Cache-Control"] = noStoreHeader
	header["Content-Length"] = []string{strconv.Itoa(len(body))}
	w.WriteHeader(status)
	_, _ = w.Write(body) //nolint:gosec // It is JSON, and is labelled so.
}
