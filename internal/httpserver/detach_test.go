package httpserver

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

func TestADetachedHandlerOutlivesItsRequestAndLosesNoByte(t *testing.T) {
	for _, early := range []string{"", "x", strings.Repeat("y", 3*socketBufferBytes)} {
		log, returned := captureLog(t), make(chan struct{})
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			defer close(returned)
			detach(func(w http.ResponseWriter, r *http.Request) {
				conn, buffers, err := http.NewResponseController(w).Hijack()
				if err != nil {
					t.Error(err)
					return
				}
				defer conn.Close()
				<-returned
				buffered, _ := buffers.Peek(buffers.Reader.Buffered())
				_, _ = conn.Write(buffered)
				if _, err := io.Copy(conn, conn); err != nil || r.Context().Err() != nil {
					t.Error(err, r.Context().Err())
				}
				panic("this must not end the process")
			}, w, r)
		}))
		conn, err := net.Dial("tcp", server.Listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		_, _ = io.WriteString(conn, "GET / HTTP/1.1\r\nHost: shop\r\n\r\n"+early)
		<-returned
		_, _ = io.WriteString(conn, "late")
		_ = conn.(*net.TCPConn).CloseWrite()
		if echo, err := io.ReadAll(conn); string(echo) != early+"late" {
			t.Errorf("%d early bytes came back as %q, %v", len(early), echo, err)
		}
		testenv.Eventually(t, testenv.Patience, func() error {
			log.Lock()
			defer log.Unlock()
			if !strings.Contains(log.String(), "must not end the process") {
				return errors.New("the panic is not logged")
			}
			return nil
		})
		_ = conn.Close()
		server.Close()
	}
}
