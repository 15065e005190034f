package httpserver

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"flashsale/graph"
	"flashsale/internal/auth"
	"flashsale/internal/testenv"
)

// hollow is a server with no services behind it, so every resolver that needs one panics.
func hollow() *Server {
	return New(Config{Resolver: &graph.Resolver{}, Tokens: &auth.Tokens{}, MaxSubscriptions: 10})
}

func post(s *Server, body io.Reader) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(http.MethodPost, "/graphql", body), httptest.NewRecorder()
	request.Header.Set("Content-Type", plainJSON)
	s.http.Handler.ServeHTTP(reply, request)
	return reply
}

const typeName = `{"query":"{__typename}"}`

type syncBuffer struct {
	sync.Mutex
	bytes.Buffer
}

func (b *syncBuffer) Write(text []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.Buffer.Write(text)
}

func captureLog(t *testing.T) *syncBuffer {
	log, usual := &syncBuffer{}, slog.Default()
	t.Cleanup(func() { slog.SetDefault(usual) })
	slog.SetDefault(slog.New(slog.NewTextHandler(log, nil)))
	return log
}

func TestPanicsAreMaskedAndLogged(t *testing.T) {
	log := captureLog(t)
	logged := func(what, shown string) {
		t.Helper()
		log.Lock()
		defer log.Unlock()
		if strings.Contains(shown, "panic") || !strings.Contains(shown, graph.CodeInternal) || strings.Count(log.String(), "panic: ") != 1 {
			t.Errorf("%s: the client saw %s, and the log has %s", what, shown, log.String())
		}
		_, id, _ := strings.Cut(log.String(), "request_id=")
		if id, _, _ = strings.Cut(id, " "); strings.HasPrefix(shown, "{") && !strings.Contains(shown, `"requestId":"`+id+`"`) {
			t.Errorf("%s: %s lacks the log's id %q", what, shown, id)
		}
		log.Reset()
	}
	s := hollow()
	logged("in a resolver", post(s, strings.NewReader(`{"query":"{serverTime}"}`)).Body.String())
	logged("outside the resolvers", post(s, panicking{}).Body.String())

	listener := httptest.NewServer(s.http.Handler)
	defer listener.Close()
	client := testenv.NewClient(t, listener.URL, "")
	for _, transport := range testenv.Transports {
		for _, query := range []string{`{ serverTime }`, `subscription { skuUpdated(ids: ["a"]) { id } }`} {
			event, err := client.Subscribe(transport, query, nil).Next(testenv.Patience)
			err = errors.Join(err, event.Err())
			logged(query+" on "+string(transport), testenv.Code(err)+" "+err.Error())
		}
	}
}

type panicking struct{}

func (panicking) Read([]byte) (int, error) { panic("unforeseen") }

func TestAFullNodeShedsNewRequests(t *testing.T) {
	s := hollow()
	for range maxRequests {
		s.load.begin()
	}
	if reply := post(s, strings.NewReader(typeName)); reply.Code != http.StatusServiceUnavailable || reply.Header().Get("Retry-After") == "" ||
		!strings.Contains(reply.Body.String(), "UNAVAILABLE") {
		t.Errorf("when full: %d %v %s", reply.Code, reply.Header(), reply.Body)
	}
	s.load.end()
	if reply := post(s, strings.NewReader(`{"query":"mutation{__typename}"}`)); reply.Code != http.StatusOK {
		t.Errorf("when one has ended: %d %s", reply.Code, reply.Body)
	}
}

func TestLargeBodiesAreShedAndThoseUnderWayFinish(t *testing.T) {
	s := hollow()
	const request = `{"query":"mutation{__typename}"}`
	large := request + strings.Repeat(" ", maxBodyBytes-len(request))
	var senders []*io.PipeWriter
	statuses := make(chan int)
	for range largeBodiesBytes / maxBodyBytes {
		body, sender := io.Pipe()
		go func() { statuses <- post(s, body).Code }()
		_, _ = io.WriteString(sender, large)
		_, _ = sender.Write(nil) // It returns at the next read, when the last has been charged.
		senders = append(senders, sender)
	}
	check := func(what, body string, want int) {
		if got := post(s, strings.NewReader(body)).Code; got != want {
			t.Errorf("%s: status %d, want %d", what, got, want)
		}
	}
	check("another large body", large, http.StatusServiceUnavailable)
	check("a small one", request, http.StatusOK)
	for _, sender := range senders {
		_ = sender.Close()
		if status := <-statuses; status != http.StatusOK {
			t.Errorf("one that was under way: status %d", status)
		}
	}
	check("afterwards", large, http.StatusOK)
	if status := post(s, io.MultiReader(strings.NewReader(large+" "))).Code; status != http.StatusRequestEntityTooLarge {
		t.Errorf("one byte too many, of unknown length: status %d", status)
	}
	if !s.load.largeBodies.TryAcquire(largeBodiesBytes) {
		t.Error("part of the budget was never given back")
	}
}

func TestHugeBodiesTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoad()
		read := func(bytesLong int) (func(), *requestError) {
			request := httptest.NewRequest(http.MethodPost, "/graphql", bytes.NewReader(make([]byte, bytesLong)))
			request.Header.Set("Content-Type", plainJSON)
			return l.read(httptest.NewRecorder(), request, auth.Identity{}, new(bytes.Buffer))
		}
		var last func()
		for range max(runtime.GOMAXPROCS(0)/2, 1) {
			last, _ = read(hugeBodyBytes + 1)
		}
		if _, problem := read(hugeBodyBytes + 1); problem != errOverloaded {
			t.Errorf("one whose turn never came: %v", problem)
		}
		if _, problem := read(hugeBodyBytes); problem != nil {
			t.Errorf("a smaller one: %v", problem)
		}
		time.AfterFunc(hugePatience/2, last)
		if _, problem := read(hugeBodyBytes + 1); problem != nil {
			t.Errorf("one whose turn came: %v", problem)
		}
	})
}

// pipes is a listener that a fake clock can wait on.
type pipes chan net.Conn

func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }
func (p pipes) Close() error   { close(p); return nil }

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func TestSlowAndIdleConnectionsAreClosed(t *testing.T) {
	for sent, want := range map[string]time.Duration{
		"GET /healthz HTTP/1.1\r\nHost:": 10 * time.Second,
		"POST /graphql HTTP/1.1\r\nHost: shop\r\nContent-Type: application/json\r\nContent-Length: 9\r\n\r\n{": time.Minute,
		"GET /healthz HTTP/1.1\r\nHost: shop\r\n\r\n":                                                          2 * time.Minute,
	} {
		s := hollow()
		synctest.Test(t, func(t *testing.T) {
			listener, began := make(pipes), time.Now()
			go func() { _ = s.Serve(listener) }()
			defer s.http.Close()
			client, server := net.Pipe()
			listener <- server
			_, _ = io.WriteString(client, sent)
			_, _ = bufio.NewReader(client).WriteTo(io.Discard)
			// net/http lingers for half a second over a body that it has not read to the end.
			if took := time.Since(began); took < want || took > want+time.Second {
				t.Errorf("after %q the connection lasted %v, want %v", sent, took, want)
			}
		})
	}
}
