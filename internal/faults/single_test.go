package faults_test

import (
	"regexp"
	"slices"
	"testing"
	"time"

	"flashsale/internal/testenv"
)

func TestSaleSurvivesFaults(t *testing.T) {
	r := newRig(t, 3)
	p := plan{faults: r.faults(*only), orders: *orders, shoppers: 24}
	p.strikes = max(*strikes, len(p.faults))
	if *orders > 0 {
		p.shoppers = 128
	}
	r.play(p).requireClean(t)
}

// rig is a sale on one Redis and its own SQL server, with a proxy between each node and each store.
type rig struct {
	*sale
	redis          *testenv.RedisServer
	toRedis, toSQL []*testenv.Proxy
}

func newRig(t *testing.T, nodes int, options ...testenv.Option) *rig {
	shop := testenv.Real(t, testenv.OwnSQL()).With(options...)
	r := &rig{redis: shop.Redis}
	routes := make([][]testenv.Option, nodes)
	for n := range routes {
		r.toRedis, r.toSQL = append(r.toRedis, shop.Redis.Proxy(t)), append(r.toSQL, shop.DB.Proxy(t))
		routes[n] = []testenv.Option{testenv.Via(r.toRedis[n]), testenv.Via(r.toSQL[n])}
	}
	r.sale = openSale(t, shop, shop.Redis.Client, routes...)
	return r
}

func (r *rig) faults(pattern string) []fault {
	const loss = hidesQueue | losesData
	matches := must(regexp.Compile(pattern))(r.t).MatchString
	faults := slices.DeleteFunc([]fault{
		{"node killed", 0, r.killNode},
		{"node terminated", 0, r.terminateNode},
		{"node paused", hidesQueue, r.pauseNode},
		{"node cut off from redis", hidesQueue, cutOff(r.toRedis)},
		{"node's redis link hung", hidesQueue, r.hangNode},
		{"node killed and redis flushed", loss, r.killNodeAndFlush},
		{"redis killed", loss, r.killRedis},
		{"redis paused", hidesQueue, func(d dice, _ *incident) { freeze(r.redis.Process, d.millis(300, 1500)) }},
		{"redis out of memory", hidesQueue, r.starve},
		{"redis flushed", loss, r.flush},
		{"redis rolled back", loss, r.rollBack},
		{"redis scripts flushed", 0, func(dice, *incident) { must(r.keys.ScriptFlush(r.t.Context()).Result())(r.t) }},
		{"redis keys evicted", loss, r.evict},
		{"redis keys put back", loss, r.putBack},
		{"sql killed", hidesSQL, r.killSQL},
		{"sql paused", hidesSQL, func(d dice, _ *incident) { freeze(r.shop.SQL.Process, d.millis(500, 3500)) }},
		{"node cut off from sql", hidesSQL, cutOff(r.toSQL)},
		{"script replies dropped", hidesQueue, func(d dice, _ *incident) {
			dropReplies(d, r.toRedis, testenv.Named("EVALSHA", "EVAL"), testenv.Containing("gate:"))
		}},
		{"commit replies dropped", 0, func(d dice, _ *incident) { dropReplies(d, r.toSQL, testenv.Named("COMMIT")) }},
	}, func(f fault) bool { return !matches(f.name) })
	if len(faults) == 0 {
		r.t.Fatalf("no fault matches %q", pattern)
	}
	return faults
}

func (r *rig) killNode(d dice, i *incident) {
	r.kill(d.IntN(len(r.nodes)), i)
	time.Sleep(d.millis(0, 1000))
}

func (r *rig) terminateNode(d dice, _ *incident) {
	if err := pick(d, r.nodes).Stop(); err != nil {
		r.t.Errorf("a node did not stop cleanly: %v", err)
	}
}

// pauseNode may outlast the time after which other nodes take over the node's orders.
func (r *rig) pauseNode(d dice, _ *incident) { freeze(pick(d, r.nodes).Process, d.millis(500, 3500)) }

func freeze(p *testenv.Process, length time.Duration) {
	p.Pause()
	time.Sleep(length)
	p.Resume()
}

func cutOff(proxies []*testenv.Proxy) func(dice, *incident) {
	return func(d dice, _ *incident) {
		proxy := pick(d, proxies)
		proxy.Cut()
		time.Sleep(d.millis(300, 1500))
		proxy.Heal()
	}
}

// hangNode delivers the node's commands after it has given up on them.
func (r *rig) hangNode(d dice, _ *incident) {
	proxy := pick(d, r.toRedis)
	proxy.Hang()
	time.Sleep(d.millis(800, 2000))
	proxy.Heal()
}

// killNodeAndFlush first keeps the node from SQL, so that it dies with orders that only it and Redis know of.
func (r *rig) killNodeAndFlush(d dice, i *incident) {
	node := d.IntN(len(r.nodes))
	r.toSQL[node].Hang()
	time.Sleep(d.millis(50, 300))
	r.kill(node, i)
	r.toSQL[node].Cut()
	r.toSQL[node].Heal()
	r.flush(d, i)
}

func (r *rig) killRedis(d dice, _ *incident) {
	r.redis.Kill()
	time.Sleep(d.millis(0, 1000))
	r.redis.Start()
}

// starve makes Redis refuse every write that needs memory.
func (r *rig) starve(d dice, _ *incident) {
	do(r.t, r.redis, "config", "set", "maxmemory", 1)
	time.Sleep(d.millis(300, 1500))
	do(r.t, r.redis, "config", "set", "maxmemory", 0)
}

func (r *rig) flush(dice, *incident) { must(r.keys.FlushAll(r.t.Context()).Result())(r.t) }

func (r *rig) rollBack(d dice, _ *incident) {
	r.redis.Save()
	time.Sleep(d.millis(200, 1000))
	r.redis.Restart()
	r.redis.DropSnapshot()
}

func (r *rig) evict(d dice, _ *incident) {
	for _, key := range r.someKeys(d) {
		must(r.keys.Unlink(r.t.Context(), key).Result())(r.t)
	}
}

func (r *rig) putBack(d dice, i *incident) {
	restore := r.copyKeys(i, r.someKeys(d))
	time.Sleep(d.millis(100, 1000))
	restore()
}

func (r *rig) someKeys(d dice) []string {
	keys := r.findKeys("*")
	slices.Sort(keys)
	return slices.DeleteFunc(keys, func(string) bool { return d.chance(70) })
}

func (r *rig) killSQL(d dice, _ *incident) {
	r.shop.SQL.Kill()
	time.Sleep(d.millis(0, 500))
	r.shop.SQL.Start()
}

func dropReplies(d dice, proxies []*testenv.Proxy, matches ...testenv.Match) {
	for range 3 {
		pick(d, proxies).DropReply(matches...).Wait()
		time.Sleep(d.millis(0, 200))
	}
}
