package httpserver

import (
	"bytes"
	"context"
	"net"
	"net/http"
)

// bufferedBytes is net/http's write buffer. A longer reply leaves in two writes: the full buffer, and then the rest.
const bufferedBytes = 4 << 10

// corkedConn can join those two, which saves a system call here and a wake-up at the client.
type corkedConn struct {
	*net.TCPConn
	// Only the request's goroutine sets these, and only while it alone writes.
	corked bool
	held   []byte
}

type corkingListener struct{ net.Listener }

func (l corkingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if tcp, ok := conn.(*net.TCPConn); ok {
		return &corkedConn{TCPConn: tcp}, err
	}
	return conn, err
}

type connKey struct{}

func withConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

func (c *corkedConn) Write(p []byte) (int, error) {
	switch {
	case !c.corked:
		return c.TCPConn.Write(p)
	case len(c.held) == 0 && len(p) <= cap(c.held):
		c.held = append(c.held, p...)
		return len(p), nil
	}
	both, held := net.Buffers{c.held, p}, len(c.held)
	c.held = c.held[:0]
	n, err := both.WriteTo(c.TCPConn)
	return max(int(n)-held, 0), err
}

// writeWhole writes a reply's body. Nothing is held back once it returns.
func writeWhole(w http.ResponseWriter, r *http.Request, body []byte) {
	var conn *corkedConn
	if len(body) > 2*bufferedBytes {
		conn, _ = r.Context().Value(connKey{}).(*corkedConn)
	}
	if conn == nil {
		_, _ = w.Write(body)
		return
	}
	spare := buffers.Get().(*bytes.Buffer)
	defer release(spare)
	spare.Grow(bufferedBytes)
	conn.corked, conn.held = true, spare.AvailableBuffer()[:0:bufferedBytes]
	_, _ = w.Write(body)
	if len(conn.held) > 0 {
		_, _ = conn.TCPConn.Write(conn.held) // After a failure net/http's next read or write fails too.
	}
	conn.corked, conn.held = false, nil
}
