// Package link is a node's connection to Redis: the client, the names of the
// keys, and whether Redis may be used and believed at this moment.
package link

import (
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"flashsale/internal/metrics"
)

const (
	// timeout bounds a call. The first failure takes the link down, so no request waits on Redis twice.
	timeout = 750 * time.Millisecond
	// doubtLasts covers the time for other nodes to notice a recovery, and for the relay to find their commits.
	doubtLasts = 2 * time.Second
)

// ErrDown means that nothing was sent, because the link is down.
var ErrDown = errors.New("redis is down")

// Period is a stretch of time in which the link stayed up, or stayed down, in one epoch.
// News may have been missed between two periods, so nothing learned in one is trusted in the next.
type Period struct {
	Up    bool
	Epoch int64
	// Serial counts the periods before it.
	Serial uint64
	// Ended is closed when the next period begins.
	Ended chan struct{}
}

// Link is a breaker in front of a Redis client. Any failure opens it, and deployment.Monitor closes it again.
type Link struct {
	Keys
	client redis.UniversalClient

	mu         sync.Mutex
	period     atomic.Pointer[Period]
	doubtUntil atomic.Pointer[time.Time]
}

// New makes a link that is down.
func New(client redis.UniversalClient, keys Keys, epoch int64) *Link {
	l := &Link{Keys: keys, client: client}
	l.period.Store(&Period{Epoch: epoch, Ended: make(chan struct{})})
	l.doubtUntil.Store(&time.Time{})
	metrics.StoreUp.WithLabelValues("redis").Set(0)
	return l
}

// Client is the client itself, past the breaker.
func (l *Link) Client() redis.UniversalClient { return l.client }

// Period is the present period.
func (l *Link) Period() *Period { return l.period.Load() }

// Fail takes the link down, unless the period in which the failed call began has already ended.
func (l *Link) Fail(during *Period, cause error) {
	l.Doubt()
	l.mu.Lock()
	defer l.mu.Unlock()
	if during == l.Period() && during.Up {
		slog.Warn("redis is down; orders and reads go on against SQL", "error", cause)
		l.begin(false, during.Epoch)
	}
}

// Restore brings the link up.
func (l *Link) Restore() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.begin(true, l.Period().Epoch)
}

// SetEpoch begins a new period if the epoch has changed.
func (l *Link) SetEpoch(epoch int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now := l.Period(); now.Epoch != epoch {
		l.begin(now.Up, epoch)
	}
}

func (l *Link) begin(up bool, epoch int64) {
	close(l.period.Swap(&Period{up, epoch, l.Period().Serial + 1, make(chan struct{})}).Ended)
	metrics.StoreUp.WithLabelValues("redis").Set(metrics.Flag(up))
}

// Doubt notes that there may be commits which Redis has not heard of yet.
func (l *Link) Doubt() { l.doubtUntil.Store(new(time.Now().Add(doubtLasts))) }

// InDoubt reports whether Redis may be behind SQL. Its cached values and its refusals are then checked against SQL.
func (l *Link) InDoubt() bool { return !l.Period().Up || time.Now().Before(*l.doubtUntil.Load()) }
