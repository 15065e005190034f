package httpserver

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/handler/transport"
	"github.com/coder/websocket"

	"flashsale/graph"
	"flashsale/internal/sale"
)

const (
	// initTimeout is how long a socket may take to send connection_init.
	initTimeout = 10 * time.Second

	// graphql-transport-ws's codes. Its clients connect again after these, and give up after gqlgen's own.
	closeForbidden   = 4403
	closeInitTimeout = 4408
)

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	if !s.Origins.admits(r) {
		refuse(w, r, &requestError{http.StatusForbidden, sale.Forbidden, "Pages of this origin may not use the API. See FLASHSALE_ALLOWED_ORIGINS."})
		return
	}
	defer s.load.sockets.Add(-1)
	if s.load.sockets.Add(1) > int64(s.MaxSubscriptions) {
		refuse(w, r, errOverloaded)
		return
	}
	s.sockets.Add(1)
	defer s.sockets.Done()
	ctx, cancel := context.WithCancel(graphql.StartOperationTrace(graph.OnSocket(r.Context())))
	defer cancel()
	conn := &socket{alive: s.alive}
	defer func() {
		if conn.socketConn != nil {
			conn.greeted()
			_ = conn.Close()
		}
	}()
	transport.Websocket{
		Implementation:        conn,
		KeepAlivePingInterval: keepAlive,
		PingPongInterval:      keepAlive,
		PayloadReadLimit:      new(int64(maxStreamedBytes)),
		InitFunc: func(ctx context.Context, payload transport.InitPayload) (context.Context, *transport.InitPayload, error) {
			conn.greeted()
			authorization := payload.Authorization()
			if authorization == "" {
				authorization = r.Header.Get("Authorization")
			}
			identity := s.identify(authorization)
			ctx, refuse := s.streamContext(ctx, identity)
			if identity.Err != nil {
				refuse(graph.Unauthenticated(identity.Err))
			}
			if isStaff(identity) {
				conn.SetReadLimit(maxBodyBytes)
			}
			conn.session.Store(&ctx)
			return ctx, nil, identity.Err
		},
	}.Do(w, r.WithContext(ctx), s.exec)
}

type socketConn interface {
	transport.WebsocketConn
	transport.WebsocketReadLimiter
	transport.WebsocketReadDeadliner
}

// socket is one connection. It adds to gqlgen's the limits of JSON, a write deadline, and close codes that say why.
type socket struct {
	socketConn
	alive context.Context
	// greeted ends the wait for connection_init.
	greeted func()
	session atomic.Pointer[context.Context]
}

func (c *socket) Accept(w http.ResponseWriter, r *http.Request, options transport.WebsocketAcceptOptions) (transport.WebsocketConn, error) {
	// serveSocket has checked the origin, against the same list as CORS.
	conn, err := transport.CoderWebsocketImplementation{AcceptOptions: websocket.AcceptOptions{InsecureSkipVerify: true}}.Accept(w, r, options)
	if err != nil {
		return nil, err
	}
	c.socketConn = conn.(socketConn)
	c.awaitGreeting()
	return c, nil
}

// awaitGreeting closes a socket that stays silent. gqlgen's own wait would also hold up a shutdown.
func (c *socket) awaitGreeting() {
	late := time.AfterFunc(initTimeout, func() { _ = c.WriteClose(closeInitTimeout, "Connection initialisation timeout") })
	unhook := context.AfterFunc(c.alive, func() { _ = c.WriteClose(int(websocket.StatusGoingAway), errShuttingDown.Message) })
	c.greeted = func() {
		late.Stop()
		unhook()
	}
}

func (c *socket) NextReader() (int, io.Reader, error) {
	kind, reader, err := c.socketConn.NextReader()
	if err != nil {
		return kind, nil, err
	}
	message, err := io.ReadAll(reader)
	if problem := measureJSON(message); problem != nil {
		_ = c.WriteClose(int(websocket.StatusMessageTooBig), problem.message)
		err = transport.ErrWebsocketClosed
	}
	return kind, bytes.NewReader(message), err
}

func (c *socket) WriteJSON(message any) error {
	stuck := time.AfterFunc(writeTimeout, func() { _ = c.Close() })
	defer stuck.Stop()
	return c.socketConn.WriteJSON(message)
}

func (c *socket) WriteClose(code int, reason string) error {
	if session := c.session.Load(); session != nil {
		if cause, ok := errors.AsType[*sale.UserError](context.Cause(*session)); ok && cause.Code == graph.CodeUnauthenticated {
			code, reason = closeForbidden, graph.CodeUnauthenticated
		} else if ok {
			code, reason = int(websocket.StatusGoingAway), cause.Message
		}
	}
	return c.socketConn.WriteClose(code, reason)
}
