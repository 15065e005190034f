package httpserver

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"
	"sync"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"flashsale/graph"
	"flashsale/internal/auth"
	"flashsale/internal/catalog"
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
	identity := s.identify(r.Header.Get("Authorization"))
	buffer := buffers.Get().(*bytes.Buffer)
	defer release(buffer)
	done, problem := s.load.read(w, r, identity, buffer)
	if problem != nil {
		refuse(w, r, problem)
		return
	}
	defer done()
	input := buffer.Bytes()
	seenBefore := s.replies.seenBefore(input)
	if seenBefore && identity.Err == nil && s.replies.send(w, r, input) {
		return
	}
	if !s.load.begin() {
		refuse(w, r, errOverloaded)
		return
	}
	defer s.load.end()

	op, response, problem := s.prepare(r, input, false)
	if problem != nil {
		refuse(w, r, problem)
		return
	}
	var basis *catalog.Basis
	public := response == nil && op.Public()
	if response == nil {
		// A request that brings a persisted query's text must reach the executor each time, to register it.
		if public && (seenBefore || op.Small()) && !op.Registers {
			basis = op.Record()
		}
		responses, ctx := s.exec.DispatchOperation(auth.With(r.Context(), identity), op.OperationContext)
		if response = responses(ctx); response == nil {
			return // The client has gone.
		}
		defer op.Release(response)
	}
	writeResponse(buffer, response)
	public = public && len(response.Errors) == 0
	answer := newReply(r, statusOf(r, response), buffer.Bytes()[len(input):], public)
	if public && basis != nil {
		s.replies.store(r, input, basis, answer, seenBefore)
	}
	answer.send(w, r)
}

// prepare gives an operation that is ready to run, or the response or the error that refuses it.
func (s *Server) prepare(r *http.Request, input []byte, streaming bool) (op graph.Operation, _ *graphql.Response, _ *requestError) {
	params, problem := parseParams(r.Method, input)
	if problem != nil {
		return op, nil, problem
	}
	ctx := graphql.StartOperationTrace(r.Context())
	op, invalid := s.exec.Prepare(ctx, params)
	switch {
	case invalid != nil:
		return op, s.exec.DispatchError(graphql.WithOperationContext(ctx, op.OperationContext), invalid), nil
	case op.Operation.Operation == ast.Mutation && r.Method != http.MethodPost:
		return op, nil, &requestError{http.StatusMethodNotAllowed, sale.InvalidInput, "A mutation needs POST."}
	case op.Operation.Operation == ast.Subscription && !streaming:
		return op, nil, malformed("A subscription needs a WebSocket, or the header `Accept: text/event-stream`.")
	}
	return op, nil, nil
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
	if response.Data != nil || len(response.Errors) == 0 || !wantsGraphQLJSON(r) {
		return http.StatusOK
	}
	switch response.Errors[0].Extensions["code"] {
	case graph.CodeUnauthenticated:
		return http.StatusUnauthorized
	case string(sale.Unavailable):
		return http.StatusServiceUnavailable
	case "PERSISTED_QUERY_NOT_FOUND":
		return http.StatusOK // Some clients take a 400 to mean that persisted queries are not supported.
	}
	return http.StatusBadRequest
}

func refuse(w http.ResponseWriter, r *http.Request, problem *requestError) {
	switch {
	case problem.status == http.StatusMethodNotAllowed && r.Method == http.MethodGet:
		w.Header().Set("Allow", "POST")
	case problem.status == http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	sendError(w, r, problem.status, &gqlerror.Error{Message: problem.message, Extensions: map[string]any{"code": problem.code}})
}

func sendError(w http.ResponseWriter, r *http.Request, status int, err *gqlerror.Error) {
	var body bytes.Buffer
	writeResponse(&body, &graphql.Response{Errors: gqlerror.List{err}})
	newReply(r, status, body.Bytes(), false).send(w, r)
}

// maskPanic answers a panic outside the resolvers as gqlgen answers one inside them.
func maskPanic(w http.ResponseWriter, r *http.Request) {
	if cause := recover(); cause != nil {
		sendError(w, r, http.StatusInternalServerError, graph.Present(r.Context(), graph.Recovered(r.Context(), cause)))
	}
}
