package httpserver

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/http"

	"flashsale/graph"
)

// socketBufferBytes holds most messages. A longer one bypasses the buffer.
const socketBufferBytes = 512

// detach runs a handler that will hijack its connection, and returns as soon as it has. net/http can then let go of its
// buffers, its contexts and a deep stack, which would otherwise be a third of what an idle subscriber costs.
func detach(handler http.HandlerFunc, w http.ResponseWriter, r *http.Request) {
	released, release := context.WithCancel(context.Background())
	hijacking, r := &hijackingWriter{w, w.Header(), release}, r.WithContext(context.Background())
	go func() {
		defer release()
		defer func() {
			if cause := recover(); cause != nil {
				_ = graph.Present(r.Context(), graph.Recovered(r.Context(), cause)) // This logs it.
			}
		}()
		handler(hijacking, r)
	}()
	<-released.Done()
}

type hijackingWriter struct {
	// ResponseWriter is nil after Hijack.
	http.ResponseWriter
	header   http.Header
	hijacked func()
}

func (w *hijackingWriter) Header() http.Header { return w.header }

func (w *hijackingWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, large, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	// What the client has sent already must be in the new buffer: the WebSocket library takes it from there.
	early, _ := large.Peek(large.Reader.Buffered())
	reader := bufio.NewReaderSize(io.MultiReader(bytes.NewReader(early), conn), max(socketBufferBytes, len(early)))
	_, _ = reader.Peek(len(early))
	w.ResponseWriter = nil
	w.hijacked()
	return conn, bufio.NewReadWriter(reader, bufio.NewWriterSize(conn, socketBufferBytes)), nil
}
