package httpserver

import (
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// NewOps makes the server for operators: /metrics and /debug/pprof. It has no login, so it belongs on a private address.
func NewOps() *http.Server {
	router := chi.NewRouter()
	router.Handle("/metrics", promhttp.Handler())
	router.Mount("/debug", middleware.Profiler())
	return &http.Server{Handler: router, ReadHeaderTimeout: 10 * time.Second}
}
