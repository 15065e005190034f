package testenv

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

func proxiedRedis(t *testing.T) (proxy *Proxy, through, direct *redis.Client) {
	t.Parallel()
	server := StartRedis(t)
	proxy = server.Proxy(t)
	through = redis.NewClient(&redis.Options{Addr: proxy.Addr, MaxRetries: -1, DialerRetries: 1, ContextTimeoutEnabled: true})
	t.Cleanup(func() { _ = through.Close() })
	succeed(t, through.Ping(t.Context()).Err())
	return proxy, through, server.Client
}

func TestProxyCutsAndHangs(t *testing.T) {
	proxy, through, direct := proxiedRedis(t)
	proxy.Hang()
	if through.Incr(briefly(t), "n").Err() == nil {
		t.Error("a hung proxy answered")
	}
	equal(t, "while hung", direct.Get(t.Context(), "n").Val(), "")
	proxy.Heal()
	Eventually(t, Patience, func() error { return direct.Get(t.Context(), "n").Err() })

	proxy.Cut()
	if through.Ping(t.Context()).Err() == nil {
		t.Error("a cut proxy answered")
	}
	proxy.Heal()
	succeed(t, through.Ping(t.Context()).Err())
}

func TestProxyHoldsRequestsAndReplies(t *testing.T) {
	proxy, through, direct := proxiedRedis(t)
	for i, hold := range []func(...Match) *Trap{proxy.HoldRequest, proxy.HoldReply} {
		key := fmt.Sprint("key", i)
		trap := hold(Named("set"), Containing(key))
		done := make(chan error, 1)
		go func() { done <- through.Set(t.Context(), key, 1, 0).Err() }()
		trap.Wait()
		equal(t, "times run while held", direct.Exists(t.Context(), key).Val(), int64(i))
		succeed(t, through.Ping(t.Context()).Err())
		equal(t, "answers while held", len(done), 0)
		trap.Release()
		succeed(t, <-done)
	}
}

func TestProxyDropsAReplyInAPipeline(t *testing.T) {
	proxy, through, direct := proxiedRedis(t)
	recording, trap := proxy.Record(), proxy.DropReply(Named("incr"))
	large := strings.Repeat("\r\n", linkBufferSize)
	pipeline := through.Pipeline()
	pipeline.Set(t.Context(), "large", large, 0)
	incr := pipeline.Incr(t.Context(), "n")
	_, _ = pipeline.Exec(t.Context())
	trap.Wait()
	if incr.Err() == nil {
		t.Error("the reply arrived")
	}
	equal(t, "next count", through.Incr(t.Context(), "n").Val(), 2)
	equal(t, "value is whole", direct.Get(t.Context(), "large").Val() == large, true)
	equal(t, "recorded", recording.Count(Named("INCR")), 2)
	equal(t, "key", recording.Requests(Named("SET"))[0].Args[0], "large")
}

func TestProxyDropsTheReplyToCommit(t *testing.T) {
	t.Parallel()
	direct := NewDatabase(t)
	proxy := direct.Proxy(t)
	through, err := sql.Open("mysql", proxy.URL)
	succeed(t, err)
	t.Cleanup(func() { _ = through.Close() })
	_, err = through.Exec("CREATE TABLE kept (n INT)")
	succeed(t, err)

	recording, trap := proxy.Record(), proxy.DropReply(Named("COMMIT"))
	tx, err := through.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	succeed(t, err)
	_, err = tx.Exec("INSERT INTO kept VALUES (?)", 7)
	succeed(t, err)
	if tx.Commit() == nil {
		t.Error("the reply arrived")
	}
	trap.Wait()
	var n int
	succeed(t, direct.QueryRow("SELECT n FROM kept").Scan(&n))
	equal(t, "inserts in\n"+recording.String(), recording.Count(Named("insert"), Containing("kept")), 1)
}
