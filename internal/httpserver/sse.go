package httpserver

import (
	"bytes"
	"context"
	"net/http"
	"sync"
	"time"
)

// serveEvents streams one operation by the graphql-sse protocol. gqlgen's
// transport has no write deadline, and its keep-alive can write after the handler has returned.
func (s *Server) serveEvents(w http.ResponseWriter, r *http.Request) {
	var buffer bytes.Buffer
	params, problem := readParams(w, r, &buffer)
	if problem != nil {
		refuse(w, r, problem)
		return
	}
	ctx, cancel := s.streamContext(r.Context(), s.identify(r.Header.Get("Authorization")))
	defer cancel(nil)
	// The headers go out after the subscription has begun, so a client that has them misses nothing.
	responses, ctx, problem := s.start(ctx, r, params, true)
	if problem != nil {
		refuse(w, r, problem)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	w.Header().Set("Cache-Control", "private, no-store, no-transform")
	w.Header().Set("X-Accel-Buffering", "no")

	stream := &eventStream{w: w, failed: cancel}
	defer stream.close()
	stream.ping()
	for response := responses(ctx); response != nil; response = responses(ctx) {
		buffer.Reset()
		buffer.WriteString("event: next\ndata: ")
		writeResponse(&buffer, response)
		buffer.WriteString("\n\n")
		stream.write(buffer.Bytes())
	}
	stream.write([]byte("event: complete\ndata:\n\n"))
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
	if _, err := e.w.Write(frame); err != nil || controller.Flush() != nil { //nolint:gosec // An event stream is not HTML.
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
