package faults_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"flashsale/internal/testenv"
)

// suspectAfter is how many milliseconds of silence start a failover.
const suspectAfter = "1500"

func TestSaleSurvivesClusterFailover(t *testing.T) {
	const shards, slots = 3, 16384
	ctx := t.Context()
	var servers []*testenv.RedisServer
	var firstBus int
	for i := range 2 * shards {
		bus := testenv.FreePort(t)
		server := startReplicable(t, "--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(bus),
			"--cluster-node-timeout", suspectAfter, "--cluster-replica-validity-factor", "0")
		servers = append(servers, server)
		if i < shards {
			do(t, server, "cluster", "addslotsrange", i*slots/shards, (i+1)*slots/shards-1)
		}
		do(t, server, "cluster", "set-config-epoch", i+1)
		if i == 0 {
			firstBus = bus
		} else {
			do(t, server, "cluster", "meet", "127.0.0.1", servers[0].Port, firstBus)
		}
	}
	for i, replica := range servers[shards:] {
		master := must(servers[i].Client.ClusterMyID(ctx).Result())(t)
		testenv.Eventually(t, recoveryLimit, func() error { return replica.Client.ClusterReplicate(ctx, master).Err() })
	}
	serving := func(among []*testenv.RedisServer) {
		for _, server := range among {
			awaitReply(t, server, "cluster_state:ok", 1, "cluster", "info")
		}
	}
	serving(servers)
	// A master votes only for a replica that it knows as one.
	for _, server := range servers {
		awaitReply(t, server, "slave", shards, "cluster", "nodes")
	}

	keys := redis.NewClusterClient(&redis.ClusterOptions{Addrs: addresses(servers)})
	t.Cleanup(func() { _ = keys.Close() })
	shard := 0
	playFailovers(t, "cluster", redisURL(servers), keys, func() (master *testenv.RedisServer, replaced func()) {
		master, replica := servers[shard], servers[shard+shards]
		shard++
		awaitReply(t, replica, "master_link_status:up", 1, "info", "replication")
		return master, func() {
			awaitReply(t, replica, "role:master", 1, "info", "replication")
			serving(without(servers, master))
		}
	})
}

func TestSaleSurvivesSentinelFailover(t *testing.T) {
	const name = "shop"
	servers := []*testenv.RedisServer{startReplicable(t)}
	for range 2 {
		servers = append(servers, startReplicable(t, "--replicaof", "127.0.0.1", strconv.Itoa(servers[0].Port)))
	}
	awaitReply(t, servers[0], "state=online", 2, "info", "replication")
	var sentinels []*testenv.RedisServer
	for range 3 {
		sentinel := testenv.StartRedis(t, "--sentinel")
		do(t, sentinel, "sentinel", "monitor", name, "127.0.0.1", servers[0].Port, 2)
		do(t, sentinel, "sentinel", "set", name, "down-after-milliseconds", suspectAfter, "failover-timeout", 5000)
		sentinels = append(sentinels, sentinel)
	}
	for _, sentinel := range sentinels {
		awaitReply(t, sentinel, "slaves=2,sentinels=3", 1, "info", "sentinel")
	}

	keys := redis.NewFailoverClient(&redis.FailoverOptions{MasterName: name, SentinelAddrs: addresses(sentinels)})
	t.Cleanup(func() { _ = keys.Close() })
	masterFor := func(sentinel *testenv.RedisServer) *testenv.RedisServer {
		info := must(sentinel.Client.Info(t.Context(), "sentinel").Result())(t)
		return servers[slices.IndexFunc(servers, func(s *testenv.RedisServer) bool { return strings.Contains(info, "address="+s.Addr) })]
	}
	playFailovers(t, "sentinel", redisURL(sentinels)+"&master_name="+name, keys, func() (master *testenv.RedisServer, replaced func()) {
		master = masterFor(sentinels[0])
		return master, func() {
			for _, sentinel := range sentinels {
				testenv.Eventually(t, recoveryLimit, func() error {
					if masterFor(sentinel) == master {
						return fmt.Errorf("sentinel %s keeps its master", sentinel.Addr)
					}
					return nil
				})
			}
		}
	})
}

// playFailovers runs a sale in which one master dies, and another hangs and wakes up after it has been replaced.
// victim picks a master, and gives the function that waits for its successor.
func playFailovers(t *testing.T, mode, url string, keys redis.UniversalClient, victim func() (*testenv.RedisServer, func())) {
	shop := testenv.Real(t, testenv.Env("FLASHSALE_REDIS_MODE", mode), testenv.Env("FLASHSALE_REDIS_URL", url))
	s := openSale(t, shop, keys, nil, nil)
	s.play(plan{strikes: 2, shoppers: 8, faults: []fault{
		{"master killed", hidesQueue | losesData, func(dice, *incident) {
			master, replaced := victim()
			master.Kill()
			replaced()
		}},
		{"master paused", hidesQueue | losesData, func(dice, *incident) {
			master, replaced := victim()
			master.Pause()
			replaced()
			master.Resume()
		}},
	}}).requireClean(t)
}

func startReplicable(t *testing.T, args ...string) *testenv.RedisServer {
	return testenv.StartRedis(t, append(args, "--repl-diskless-sync-delay", "0")...)
}

func do(t *testing.T, server *testenv.RedisServer, command ...any) {
	t.Helper()
	must(server.Client.Do(t.Context(), command...).Result())(t)
}

// awaitReply waits until the reply to a command holds a text this many times.
func awaitReply(t *testing.T, server *testenv.RedisServer, text string, times int, command ...any) {
	t.Helper()
	testenv.Eventually(t, recoveryLimit, func() error {
		reply, err := server.Client.Do(t.Context(), command...).Text()
		if err == nil && strings.Count(reply, text) != times {
			err = fmt.Errorf("want %q %d times from %s:\n%s", text, times, server.Addr, reply)
		}
		return err
	})
}

func without(servers []*testenv.RedisServer, gone *testenv.RedisServer) []*testenv.RedisServer {
	return slices.DeleteFunc(slices.Clone(servers), func(s *testenv.RedisServer) bool { return s == gone || !s.Running() })
}

func addresses(servers []*testenv.RedisServer) (addrs []string) {
	for _, server := range servers {
		addrs = append(addrs, server.Addr)
	}
	return addrs
}

func redisURL(servers []*testenv.RedisServer) string {
	return servers[0].URL + "?addr=" + strings.Join(addresses(servers[1:]), "&addr=")
}
