package app

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"flashsale/graph"
	"flashsale/internal/auth"
	"flashsale/internal/batch"
	"flashsale/internal/catalog"
	"flashsale/internal/gate"
	"flashsale/internal/httpserver"
	"flashsale/internal/orders"
	"flashsale/internal/outbox"
	"flashsale/internal/views"
	"flashsale/internal/waitingroom"
	"flashsale/internal/webhook"
)

// drainTimeout is longer than any mutation waits for its commit.
const drainTimeout = 12 * time.Second

// Config is a node's checked settings.
type Config struct {
	Stores StoreConfig
	// Listener is for the API. Ops, for metrics and profiles, may be nil.
	Listener, Ops net.Listener
	Tokens        *auth.Tokens
	Policy        catalog.Policy
	OrderTimeout  time.Duration
	Origins       httpserver.Origins
	// BuyerRate is each buyer's mutations a second.
	BuyerRate        float64
	MaxSubscriptions int
	// Webhooks is nil if they are off.
	Webhooks *webhook.Endpoint
	// Demo allows a demo catalog in an empty database.
	Demo bool
	// Ready is called when the node is about to serve, and told whether the demo's first SKU is there.
	Ready func(demo bool)
}

type node struct {
	*Stores
	hook    *outbox.Hook
	catalog *catalog.Catalog
	orders  *orders.Service
	rooms   *waitingroom.Rooms
	views   *views.Counter
	// stoppers end the background work, in reverse.
	stoppers []func()
}

// Serve runs a node until ctx ends. It then finishes the requests under way, commits the
// orders that it has accepted, tells Redis of them, and closes the stores, in that order.
func Serve(ctx context.Context, config Config) error {
	stores, err := open(ctx, config.Stores, true)
	if err != nil {
		return err
	}
	defer stores.Close()
	n := newNode(stores, config)
	defer n.stop()
	if err := n.start(ctx, config); err != nil {
		return err
	}

	server := httpserver.New(httpserver.Config{
		Resolver: &graph.Resolver{
			Catalog: n.catalog, Orders: n.orders, Rooms: n.rooms, Views: n.views, Clock: n.Monitor, Throttle: auth.NewThrottle(config.BuyerRate),
			Figures: orders.NewFigures(n.orders), Queues: waitingroom.NewLengths(n.Monitor.Link, n.Monitor),
		},
		Tokens: config.Tokens, Origins: config.Origins, MaxSubscriptions: config.MaxSubscriptions, Degraded: n.degraded,
		DemoShop: config.Stores.Embedded(),
	})
	failed := make(chan error, 1)
	config.Ready(config.Demo && n.catalog.Exists(DemoSkuID))
	go func() { failed <- server.Serve(config.Listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
		slog.Info("stopping")
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	server.Shutdown(drain)
	return err
}

func newNode(stores *Stores, config Config) *node {
	gates := gate.New(stores.Monitor.Link, stores.Monitor)
	n := &node{Stores: stores, hook: outbox.NewHook(stores.SQL, stores.Monitor, gates)}
	// The catalog listens first, so that a subscriber's event finds its SKU already up to date.
	n.catalog = catalog.New(n.SQL, n.Monitor, gates, n.hook, config.Policy)
	n.rooms, n.views = waitingroom.New(n.Monitor.Link, n.Monitor, n.catalog), views.New(n.SQL, n.Monitor)
	ordering := orders.Config{Timeout: config.OrderTimeout, Volatile: config.Stores.Embedded()}
	if config.Webhooks != nil {
		ordering.Announce = webhook.Announce
	}
	n.orders = orders.New(ordering, n.SQL, n.Monitor, n.catalog, gates, n.hook)
	return n
}

func (n *node) start(ctx context.Context, config Config) error {
	if settings, err := n.SQL.UnflushedCommits(ctx); err != nil {
		slog.Warn("cannot tell whether the database flushes its commits", "error", err)
	} else if len(settings) > 0 {
		slog.Warn("the database does not flush every commit, so a crash can lose CONFIRMED orders", "settings", settings)
	}
	if err := n.Monitor.Connect(ctx); err != nil {
		return SettingError("REDIS_URL", err)
	}
	if config.Ops != nil {
		n.run(func(ctx context.Context) { serveOps(ctx, config.Ops) })
	}
	n.run(n.Monitor.Run)
	n.run(n.hook.Run)
	// The node listens before it reads the catalog, so no edit falls between the two.
	if _, err := n.catalog.Sync(ctx); err != nil {
		return config.Stores.sqlError(err)
	}
	// If commits are waiting to be relayed, this finds out before the first gate is believed.
	_, _ = n.hook.Relay(ctx)
	if config.Demo {
		if err := n.loadDemo(ctx); err != nil {
			return err
		}
	}
	if config.Webhooks != nil {
		sender := webhook.NewSender(config.Webhooks, n.SQL, n.Monitor)
		n.run(sender.Run, every(3*time.Second, "count webhooks", sender.Measure))
	}
	n.catalog.WarmAll()
	n.run(n.orders.Write)
	n.run(
		n.orders.Refill, n.orders.Refill, n.catalog.Feed,
		every(250*time.Millisecond, "relay the outbox", n.hook.Relay),
		every(250*time.Millisecond, "tidy the outbox", n.hook.Tidy),
		every(500*time.Millisecond, "sync the catalog index", n.catalog.Sync),
		every(500*time.Millisecond, "expire holds", n.orders.Expire),
		every(time.Second, "adopt overdue orders", n.orders.Adopt),
		every(time.Second, "reconcile gates", n.orders.Reconcile),
		every(500*time.Millisecond, "sweep plain SQL edits", n.catalog.Sweep),
		every(250*time.Millisecond, "pace the garbage collector", paceCollector),
		every(time.Second, "find coming sales", n.catalog.FindStarts),
		every(catalog.WarmInterval, "warm the caches", n.catalog.Warm),
		every(waitingroom.TickInterval, "admit buyers", n.rooms.Tick),
		every(views.FlushInterval, "flush views", n.views.Flush),
	)
	return nil
}

func every(interval time.Duration, chore string, pass func(context.Context) (bool, error)) func(context.Context) {
	return func(ctx context.Context) { batch.Every(ctx, interval, chore, pass) }
}

// run starts loops that will be stopped together, before those that were started earlier.
func (n *node) run(loops ...func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, loop := range loops {
		running.Go(func() { loop(ctx) })
	}
	n.stoppers = append(n.stoppers, func() {
		cancel()
		running.Wait()
	})
}

func (n *node) stop() {
	for _, stop := range slices.Backward(n.stoppers) {
		stop()
	}
}

func serveOps(ctx context.Context, listener net.Listener) {
	server := httpserver.NewOps()
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		slog.Error("metrics are no longer served", "error", err)
	}
}

func (n *node) degraded() map[string]string {
	degraded := map[string]string{}
	if !n.Monitor.SQLUp() {
		degraded["sql"] = "down: cached reads go on, and no order is confirmed"
	}
	if !n.Monitor.Link.Period().Up {
		degraded["redis"] = "down: reads and orders go on against the database at a bounded rate"
	}
	if n.orders.Overloaded() {
		degraded["backlog"] = "full: new orders are UNAVAILABLE"
	}
	return degraded
}
