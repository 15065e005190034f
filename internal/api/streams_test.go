package api_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"flashsale/internal/testenv"
	"flashsale/internal/testenv/excess"
)

const modern, legacy = "graphql-transport-ws", "graphql-ws"

// rawSocket leaves the protocol to the test.
type rawSocket struct {
	t    *testing.T
	conn *websocket.Conn
}

func dial(t *testing.T, node *testenv.Node, protocol string) rawSocket {
	t.Helper()
	conn, _, err := websocket.Dial(t.Context(), node.URL+"/graphql", &websocket.DialOptions{Subprotocols: []string{protocol}}) //nolint:bodyclose // Dial owns the body.
	noError(t, err)
	t.Cleanup(func() { _ = conn.CloseNow() })
	equal(t, "protocol", conn.Subprotocol(), protocol)
	return rawSocket{t, conn}
}

func (s rawSocket) send(kind, id string, payload testenv.Vars) {
	s.t.Helper()
	noError(s.t, wsjson.Write(s.t.Context(), s.conn, testenv.Vars{"type": kind, "id": id, "payload": payload}))
}

// next skips to a message of this kind and gives its payload.
func (s rawSocket) next(kind string) (string, error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), testenv.Patience)
	defer cancel()
	for {
		var message struct {
			Type    string
			Payload json.RawMessage
		}
		if err := wsjson.Read(ctx, s.conn, &message); err != nil || message.Type == kind {
			return string(message.Payload), err
		}
	}
}

func (s rawSocket) expect(kind string) string {
	s.t.Helper()
	payload, err := s.next(kind)
	noError(s.t, err)
	return payload
}

func (s rawSocket) greet(token string) rawSocket {
	s.t.Helper()
	s.send("connection_init", "", testenv.Vars{"Authorization": token})
	return s
}

func (s rawSocket) closeCode() websocket.StatusCode {
	_, err := s.next("")
	return websocket.CloseStatus(err)
}

func TestBothWebSocketProtocols(t *testing.T) {
	t.Parallel()
	node := shoeShop(t)
	for i, words := range []struct{ protocol, start, event, stop string }{{modern, "subscribe", "next", "complete"}, {legacy, "start", "data", "stop"}} {
		socket := dial(t, node, words.protocol).greet("Bearer " + node.Token(words.protocol, time.Hour))
		socket.expect("connection_ack")
		socket.send(words.start, "1", testenv.Vars{"query": `mutation { placeOrder(input: {skuId: "shoe", idempotencyKey: "k"}) { order { buyerId } } }`})
		equal(t, "the order", socket.expect(words.event), `{"data":{"placeOrder":{"order":{"buyerId":"`+words.protocol+`"}}}}`)
		socket.send(words.start, "2", testenv.Vars{"query": watchShoe})
		equal(t, "the event", socket.expect(words.event), fmt.Sprintf(`{"data":{"skuUpdated":{"stock":%d}}}`, 999-i))
		socket.send(words.stop, "2", nil)
		testenv.Eventually(t, testenv.Patience, func() error {
			if open := node.Metric("flashsale_subscriptions"); open > 0 {
				return fmt.Errorf("%v subscriptions are open", open)
			}
			return nil
		})

		equal(t, "with a bad token", dial(t, node, words.protocol).greet("Bearer wrong").closeCode(), 4403)
	}
}

// One test waits out all the timers together.
func TestSilenceOnStreams(t *testing.T) {
	t.Parallel()
	node := shoeShop(t)
	mute, pinged, kept := dial(t, node, modern), dial(t, node, modern).greet(""), dial(t, node, legacy).greet("")
	expiring := dial(t, node, modern).greet("Bearer " + node.Token("ann", 8*time.Second))
	kept.expect("ka")
	reply := open(t, node, http.MethodGet, "query="+url.QueryEscape(watchShoe), "Accept", "text/event-stream")
	defer reply.Body.Close()
	lines := bufio.NewScanner(reply.Body)
	skipTo := func(want string) {
		t.Helper()
		for lines.Scan() {
			if lines.Text() == want {
				return
			}
		}
		t.Fatalf("the stream ended before %q: %v", want, lines.Err())
	}
	skipTo(`data: {"data":{"skuUpdated":{"stock":1000}}}`)

	equal(t, "a socket whose token expires", expiring.closeCode(), 4403)
	equal(t, "a socket that never greets", mute.closeCode(), 4408)
	pinged.expect("ping")
	kept.expect("ka")
	skipTo(":")
	// The write deadline of the first event is long past.
	node.Buyer("ann").Buy("shoe")
	skipTo(`data: {"data":{"skuUpdated":{"stock":999}}}`)
}

func TestEventsComeWholeAndUncompressed(t *testing.T) {
	t.Parallel()
	node := shoeShop(t)
	text := strings.Repeat("two\n\nlines\r\n", 1000)
	node.Admin().UpsertSkus(testenv.SkuInput{"id": "shoe", "description": text})
	reply := open(t, node, http.MethodPost, `{"query":"subscription { orderUpdated { sku { description } } }"}`,
		"Accept", "text/event-stream", "Accept-Encoding", "gzip", "Authorization", "Bearer "+node.Token("ann", time.Hour))
	defer reply.Body.Close()
	equal(t, "encoding", reply.Header.Get("Content-Encoding"), "")
	equal(t, "proxies may not compress it", strings.Contains(reply.Header.Get("Cache-Control"), "no-transform"), true)
	equal(t, "nor buffer it", reply.Header.Get("X-Accel-Buffering"), "no")

	const orders = 50
	node.Buyer("ann").Query("mutation {"+excess.Each(orders, `a%[1]d: placeOrder(input: {skuId: "shoe", idempotencyKey: "%[1]d"}) { errors { code } }`)+"}", nil, nil)

	quoted, _ := json.Marshal(text)
	want := "event: next\n" + `data: {"data":{"orderUpdated":{"sku":{"description":` + string(quoted) + "}}}}\n\n"
	reader := bufio.NewReader(reply.Body)
	for seen, frame := 0, ""; seen < orders; {
		line, err := reader.ReadString('\n')
		noError(t, err)
		if frame += line; line != "\n" {
			continue
		}
		if frame == want {
			seen++
		} else if frame != ":\n\n" {
			t.Fatalf("a broken frame: %.200q", frame)
		}
		frame = ""
	}
}

func TestStoppingTellsEveryStream(t *testing.T) {
	t.Parallel()
	node := shoeShop(t)
	mute, greeted := dial(t, node, modern), dial(t, node, modern).greet("")
	greeted.expect("connection_ack")
	events := node.Anonymous().Subscribe(testenv.SSE, watchShoe, nil)
	noError(t, first(events))

	stopped := make(chan error)
	go func() { stopped <- node.Stop() }()
	equal(t, "a socket", greeted.closeCode(), websocket.StatusGoingAway)
	equal(t, "one that has not greeted", mute.closeCode(), websocket.StatusGoingAway)
	equal(t, "an event stream", testenv.Code(events.End(testenv.Patience)), "UNAVAILABLE")
	noError(t, <-stopped)
}
