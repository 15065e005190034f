package httpserver

import (
	"bytes"
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"flashsale/graph"
	"flashsale/internal/auth"
)

// serveEvents streams one operation by the graphql-sse protocol. gqlgen's
// transport has no write deadline, and its keep-alive can write after the handler has returned.
func (s *Server) serveEvents(w http.ResponseWriter, r *http.Request) {
	// urql names event streams last in every query's Accept. As a stream, the reply would be neither stored nor compressed.
	if before, _, _ := strings.Cut(r.Header.Get("Accept"), "text/event-stream"); strings.Contains(before, "json") {
		s.serveRequest(w, r)
		return
	}
	identity := s.identify(r.Header.Get("Authorization"))
	op, refusal, problem := s.prepareStream(w, r, identity)
	if problem != nil {
		refuse(w, r, problem)
		return
	}
	ctx, cancel := s.streamContext(r.Context(), identity)
	defer cancel(nil)
	if !s.load.begin() {
		refuse(w, r, errOverloaded)
		return
	}
	// A subscription has a quota of its own.
	if refusal == nil && op.Operation.Operation == ast.Subscription {
		s.load.end()
	} else {
		defer s.load.end()
	}
	responses := graphql.OneShot(refusal)
	if refusal == nil {
		// The headers go out after the subscription has begun, so a client that has them misses nothing.
		responses, ctx = s.exec.DispatchOperation(ctx, op.OperationContext)
	}
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	w.Header().Set("Cache-Control", "private, no-store, no-transform")
	w.Header().Set("X-Accel-Buffering", "no")

	stream := &eventStream{w: w, failed: cancel}
	defer stream.close()
	stream.ping()
	for response := responses(ctx); response != nil; response = responses(ctx) {
		var buffer bytes.Buffer
		buffer.WriteString("event: next\ndata: ")
		writeResponse(&buffer, response)
		buffer.WriteString("\n\n")
		stream.write(buffer.Bytes())
	}
	stream.write([]byte("event: complete\ndata:\n\n"))
}

func (s *Server) prepareStream(w http.ResponseWriter, r *http.Request, identity auth.Identity) (graph.Operation, *graphql.Response, *requestError) {
	var input bytes.Buffer
	done, problem := s.load.read(w, r, identity, &input)
	if problem != nil {
		return graph.Operation{}, nil, problem
	}
	defer done()
	if input.Len() > maxStreamedBytes && !isStaff(identity) {
		return graph.Operation{}, nil, errStreamTooLarge
	}
	return s.prepare(r, input.Bytes(), true)
}

type eventStream struct {
	failed context.CancelCauseFunc

	mu sync.Mutex
	// w is nil once the handler has returned.
	w        http.ResponseWriter
	nextPing *time.Timer
}

func (e *eventStream) ping() { e.write([]byte(":\n\n")) }

func (e *eventStream) write(frame []byte) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.w == nil {
		return
	}
	controller := http.NewResponseController(e.w)
	_ = controller.SetWriteDeadline(time.Now().Add(writeTimeout))
	if _, err := e.w.Write(frame); err != nil || controller.Flush() != nil {
		e.failed(nil)
	}
	if e.nextPing == nil {
		e.nextPing = time.AfterFunc(keepAlive, e.ping)
	}
	e.nextPing.Reset(keepAlive)
}

func (e *eventStream) close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.w = nil
	e.nextPing.Stop()
}
