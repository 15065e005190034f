package link

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// Mode is the kind of Redis deployment.
type Mode string

const (
	Single   Mode = "single"
	Cluster  Mode = "cluster"
	Sentinel Mode = "sentinel"
)

func init() { redis.SetLogger(debugLogger{}) }

// debugLogger quiets go-redis, which would log every failed dial of an outage.
type debugLogger struct{}

func (debugLogger) Printf(ctx context.Context, format string, args ...any) {
	slog.DebugContext(ctx, fmt.Sprintf(format, args...))
}

// NewClient makes a client that obeys deadlines and does not retry: left alone, go-redis would hold a request for ten
// seconds. In a cluster it follows redirects, and may then send a script twice, which is harmless. It does not connect yet.
func NewClient(address string, mode Mode) (redis.UniversalClient, error) {
	if _, err := url.Parse(address); err != nil {
		return nil, errors.New("it is not a valid URL") // The parser's message would show the password.
	}
	noNotices := &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	switch mode {
	case Cluster:
		o, err := redis.ParseClusterURL(address)
		if err != nil {
			return nil, err
		}
		o.MaxRetries, o.DialerRetries, o.DialTimeout, o.ContextTimeoutEnabled = -1, 1, timeout, true
		o.Protocol, o.DisableIdentity, o.MaintNotificationsConfig = 2, true, noNotices
		return redis.NewClusterClient(o), nil
	case Sentinel:
		o, err := redis.ParseFailoverURL(address)
		if err != nil {
			return nil, err
		}
		if o.MasterName == "" {
			return nil, errors.New("it needs ?master_name=NAME in sentinel mode")
		}
		o.MaxRetries, o.DialerRetries, o.DialTimeout, o.ContextTimeoutEnabled = -1, 1, timeout, true
		o.Protocol, o.DisableIdentity = 2, true
		return redis.NewFailoverClient(o), nil
	default:
		o, err := redis.ParseURL(address)
		if err != nil {
			return nil, err
		}
		o.MaxRetries, o.DialerRetries, o.DialTimeout, o.ContextTimeoutEnabled = -1, 1, timeout, true
		o.Protocol, o.DisableIdentity, o.MaintNotificationsConfig = 2, true, noNotices
		return redis.NewClient(o), nil
	}
}
