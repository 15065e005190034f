package testenv

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// Socket is a graphql-transport-ws connection, which carries any number of
// operations. When the server closes it, websocket.CloseStatus finds the code
// in the error that ends them.
type Socket struct {
	t      testing.TB
	conn   *websocket.Conn
	closed chan struct{}

	mu      sync.Mutex
	lastID  int
	streams map[string]*eventQueue
	end     error
}

type socketMessage struct {
	Type    string          `json:"type"`
	ID      string          `json:"id,omitempty"`
	Payload json.RawMessage `json:"payload,omitempty"`
}

// Dial opens a socket, which lasts until the test ends.
func (c *Client) Dial() *Socket {
	c.t.Helper()
	socket, err := c.TryDial(c.t.Context())
	return must(c.t, socket, err)
}

// TryDial is Dial with an error. The socket ends with ctx.
func (c *Client) TryDial(ctx context.Context) (*Socket, error) {
	opening, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	// A browser cannot set this header on a WebSocket.
	header := c.header.Clone()
	header.Del("Authorization")
	conn, _, err := websocket.Dial(opening, c.endpoint, &websocket.DialOptions{ //nolint:bodyclose // Dial owns the body.
		HTTPClient: unpooled, HTTPHeader: header, Subprotocols: []string{"graphql-transport-ws"},
	})
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(maxEventSize)
	s := &Socket{t: c.t, conn: conn, closed: make(chan struct{}), streams: map[string]*eventQueue{}}
	if err := s.greet(opening, c.header.Get("Authorization")); err != nil {
		_ = conn.CloseNow()
		return nil, fmt.Errorf("connection_init: %w", err)
	}
	go func() {
		s.finish(s.dispatch(ctx))
		_ = conn.CloseNow()
	}()
	return s, nil
}

// Subscribe starts an operation of any kind. A socket that has ended gives a
// stream that has ended the same way.
func (s *Socket) Subscribe(query string, vars Vars) Stream { return s.subscribe(query, vars) }

// Do runs a query or a mutation and returns its reply, top-level errors
// included.
func (s *Socket) Do(query string, vars Vars) Response {
	s.t.Helper()
	response, err := s.TryDo(query, vars)
	return must(s.t, response, err)
}

// TryDo returns an error only if no GraphQL reply came.
func (s *Socket) TryDo(query string, vars Vars) (Response, error) {
	response, err := s.subscribe(query, vars).Next(requestLimit)
	if errors.As(err, &response.Errors) {
		return response, nil
	}
	return response, err
}

// End waits for the socket to end and returns why, or ErrTimeout.
func (s *Socket) End(timeout time.Duration) error {
	select {
	case <-s.closed:
		return s.end
	case <-time.After(timeout):
		return ErrTimeout
	}
}

// Close closes the socket with a close frame.
func (s *Socket) Close() {
	s.finish(ErrClosed)
	_ = s.conn.Close(websocket.StatusNormalClosure, "")
}

// Abort drops the connection without a close frame.
func (s *Socket) Abort() {
	s.finish(ErrClosed)
	_ = s.conn.CloseNow()
}

func (s *Socket) greet(ctx context.Context, authorization string) error {
	payload := Vars{}
	if authorization != "" {
		payload["Authorization"] = authorization
	}
	if err := s.send(Vars{"type": "connection_init", "payload": payload}); err != nil {
		return err
	}
	message, err := s.receive(ctx)
	if err == nil && message.Type != "connection_ack" {
		return fmt.Errorf("answered by %s %s", message.Type, message.Payload)
	}
	return err
}

func (s *Socket) subscribe(query string, vars Vars) *eventQueue {
	s.mu.Lock()
	s.lastID++
	id := strconv.Itoa(s.lastID)
	stream := newEventQueue(func() {
		s.forget(id)
		_ = s.send(socketMessage{Type: "complete", ID: id})
	})
	s.streams[id] = stream
	end := s.end
	s.mu.Unlock()

	if end == nil {
		end = s.send(Vars{"type": "subscribe", "id": id, "payload": operation{query, vars}})
	}
	if end != nil {
		stream.finish(end)
	}
	return stream
}

// dispatch hands messages to their streams, and returns why the socket ended.
func (s *Socket) dispatch(ctx context.Context) error {
	for {
		message, err := s.receive(ctx)
		if err != nil {
			return err
		}
		s.mu.Lock()
		stream := s.streams[message.ID]
		s.mu.Unlock()
		if stream == nil {
			continue
		}
		var event Response
		switch message.Type {
		case "next":
			err = json.Unmarshal(message.Payload, &event)
			stream.push(event)
		case "error":
			err = json.Unmarshal(message.Payload, &event.Errors)
			stream.finish(event.Errors)
			s.forget(message.ID)
		case "complete":
			stream.finish(ErrComplete)
			s.forget(message.ID)
		}
		if err != nil {
			return fmt.Errorf("broken message %.500q: %w", message.Payload, err)
		}
	}
}

// receive returns the next message that is not about keeping alive.
func (s *Socket) receive(ctx context.Context) (socketMessage, error) {
	for {
		var message socketMessage
		if err := wsjson.Read(ctx, s.conn, &message); err != nil {
			return message, err
		}
		switch message.Type {
		case "ping":
			// If this fails, the next read tells why, with the close code.
			_ = s.send(socketMessage{Type: "pong"})
		case "pong":
		default:
			return message, nil
		}
	}
}

func (s *Socket) send(message any) error {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	return wsjson.Write(ctx, s.conn, message)
}

func (s *Socket) forget(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.streams, id)
}

func (s *Socket) finish(end error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.end != nil {
		return
	}
	s.end = end
	close(s.closed)
	for _, stream := range s.streams {
		stream.finish(end)
	}
}
