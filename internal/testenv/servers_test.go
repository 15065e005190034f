package testenv

import (
	"strconv"
	"testing"
)

func TestSQLKeepsCommitsThroughKill(t *testing.T) {
	t.Parallel()
	server := StartSQL(t, "--default-time-zone=+09:00")
	db := server.NewDatabase(t)
	_, err := db.Exec("CREATE TABLE kept AS SELECT 7 AS n")
	succeed(t, err)

	server.Pause()
	if db.PingContext(briefly(t)) == nil {
		t.Error("a paused server answered")
	}
	server.Resume()
	succeed(t, db.Ping())
	server.Restart()

	var n, flush int
	var zone, version string
	const query = "SELECT n, @@innodb_flush_log_at_trx_commit, @@global.time_zone, VERSION() FROM kept"
	succeed(t, db.QueryRow(query).Scan(&n, &flush, &zone, &version))
	t.Log(version)
	equal(t, "row", n, 7)
	equal(t, "flush", flush, 1)
	equal(t, "zone", zone, "+09:00")
}

func TestRedisRollsBackToItsSnapshot(t *testing.T) {
	t.Parallel()
	server := StartRedis(t, "--requirepass", "word")
	count := func() int64 { return server.Client.Incr(t.Context(), "n").Val() }
	count()
	server.Save()
	count()
	server.Restart()
	equal(t, "after a rollback", count(), 2)
	server.DropSnapshot()
	server.Restart()
	equal(t, "after an empty start", count(), 1)
}

func TestRedisStartsAsSentinelAndClusterNode(t *testing.T) {
	t.Parallel()
	primary, sentinel := StartRedis(t), StartRedis(t, "--sentinel")
	succeed(t, sentinel.Client.Do(t.Context(), "SENTINEL", "MONITOR", "shop", loopback, primary.Port, 1).Err())
	sentinel.Restart()
	succeed(t, sentinel.Client.Do(t.Context(), "SENTINEL", "MASTER", "shop").Err())

	member := StartRedis(t, "--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(FreePort(t)))
	succeed(t, member.Client.ClusterInfo(t.Context()).Err())
}
