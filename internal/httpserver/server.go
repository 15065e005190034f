// Package httpserver serves the API over HTTP, WebSocket and server-sent events, beside the health checks.
package httpserver

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-chi/chi/v5"

	"flashsale/graph"
	"flashsale/internal/auth"
	"flashsale/internal/sale"
	"flashsale/internal/web"
)

const (
	// keepAlive is under the idle limit of common proxies.
	keepAlive = 15 * time.Second
	// writeTimeout is how long a subscriber may refuse to read before it is dropped.
	writeTimeout = 10 * time.Second
)

var errShuttingDown = &sale.UserError{Code: sale.Unavailable, Message: "This node is shutting down. Connect again."}

// Config is what the server serves.
type Config struct {
	Resolver *graph.Resolver
	Tokens   *auth.Tokens
	// Origins is the other sites whose pages may use the API.
	Origins          Origins
	MaxSubscriptions int
	// DemoShop serves the demo shop at /.
	DemoShop bool
	// Degraded describes each thing that is wrong, by its name.
	Degraded func() map[string]string
}

// Server is the public listener.
type Server struct {
	Config
	exec    *graph.Executor
	replies *replies
	load    load
	http    *http.Server

	// alive ends when the server begins to stop, and with it every subscription.
	alive   context.Context
	stop    context.CancelCauseFunc
	sockets sync.WaitGroup
}

// New makes a server.
func New(config Config) *Server {
	s := &Server{Config: config, exec: graph.NewExecutor(config.Resolver, config.MaxSubscriptions), replies: newReplies(config.Resolver.Catalog), load: newLoad()}
	s.alive, s.stop = context.WithCancelCause(context.Background())

	router := chi.NewRouter()
	router.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) })
	router.HandleFunc("/readyz", s.serveReady)
	router.Handle("/*", web.Pages(config.DemoShop))

	api := config.Origins.withCORS(http.HandlerFunc(s.serveGraphQL))
	// The router copies each request, which the API's one path can do without.
	route := func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/graphql" {
			api.ServeHTTP(w, r)
		} else {
			router.ServeHTTP(w, r)
		}
	}

	s.http = &http.Server{
		Handler: http.HandlerFunc(route), ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 64 << 10, ConnContext: withConn,
	}
	return s
}

// Serve answers requests until Shutdown.
func (s *Server) Serve(listener net.Listener) error {
	if err := s.http.Serve(corkingListener{listener}); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Shutdown stops accepting, ends the subscriptions, and waits for the requests under way, or for ctx.
func (s *Server) Shutdown(ctx context.Context) {
	s.stop(errShuttingDown)
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close()
	}
	// net/http no longer knows of the connections that became WebSockets.
	closed := make(chan struct{})
	go func() {
		s.sockets.Wait()
		close(closed)
	}()
	select {
	case <-closed:
	case <-ctx.Done():
	}
}

func (s *Server) serveGraphQL(w http.ResponseWriter, r *http.Request) {
	defer maskPanic(w, r)
	switch {
	case strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		detach(s.serveSocket, w, r)
	case strings.Contains(r.Header.Get("Accept"), "text/event-stream"):
		s.serveEvents(w, r)
	default:
		s.serveRequest(w, r)
	}
}

func (s *Server) identify(authorization string) auth.Identity {
	caller, err := s.Tokens.Verify(authorization)
	return auth.Identity{Caller: caller, Err: err}
}

// streamContext ends, with a cause for the client, when the token expires or the server stops.
func (s *Server) streamContext(ctx context.Context, identity auth.Identity) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(auth.With(ctx, identity))
	unhook := context.AfterFunc(s.alive, func() { cancel(errShuttingDown) })
	context.AfterFunc(ctx, func() { unhook() })
	if identity.Caller != nil {
		expiry := time.AfterFunc(time.Until(identity.Caller.ExpiresAt), func() { cancel(graph.Unauthenticated(auth.ErrExpired)) })
		context.AfterFunc(ctx, func() { expiry.Stop() })
	}
	return ctx, cancel
}

// serveReady stays 200 in an outage of a store: every node shares it, and each can still serve something.
func (s *Server) serveReady(w http.ResponseWriter, _ *http.Request) {
	body := struct {
		Status   string            `json:"status"`
		Degraded map[string]string `json:"degraded,omitempty"`
	}{"ok", s.Degraded()}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	if s.alive.Err() != nil {
		body.Status = "stopping"
		w.WriteHeader(http.StatusServiceUnavailable)
	} else if len(body.Degraded) > 0 {
		body.Status = "degraded"
	}
	_ = json.NewEncoder(w).Encode(body)
}
