package testenv

import (
	"maps"
	"slices"
)

const (
	settingAddr     = "FLASHSALE_ADDR"
	settingOpsAddr  = "FLASHSALE_OPS_ADDR"
	settingDSN      = "FLASHSALE_MYSQL_DSN"
	settingRedisURL = "FLASHSALE_REDIS_URL"
	settingDataDir  = "FLASHSALE_DATA_DIR"
	settingSecret   = "FLASHSALE_JWT_SECRET"
)

// Option changes how the product runs. Given to a shop it applies to all its
// nodes and commands; given to Start, to that node alone.
type Option func(*options)

type options struct {
	env     map[string]string
	binary  string
	args    []string
	noWait  bool
	ownSQL  bool
	sqlArgs []string
}

// Env sets an environment variable. An empty value leaves a setting unset.
func Env(name, value string) Option {
	return func(o *options) { o.env[name] = value }
}

// NoSecret leaves FLASHSALE_JWT_SECRET unset, as on a first run. An embedded
// shop then loads its demo catalog, and tokens come from the token command.
func NoSecret() Option { return Env(settingSecret, "") }

// Via sends the traffic for a store through a proxy to that store.
func Via(proxy *Proxy) Option { return Env(proxy.setting, proxy.URL) }

// Binary runs the program at an absolute path instead of the test binary: a
// mutant, say, or a build without -race for a benchmark.
func Binary(path string) Option {
	return func(o *options) { o.binary = path }
}

// Args gives a node its command line, which is otherwise empty.
func Args(args ...string) Option {
	return func(o *options) { o.args = args }
}

// NoWait makes Shop.Start return before the node is ready, so that several can
// start at once. Follow it with WaitReady.
func NoWait() Option {
	return func(o *options) { o.noWait = true }
}

// OwnSQL gives a new real shop an SQL server of its own, started with args,
// which the test may kill or pause.
func OwnSQL(args ...string) Option {
	return func(o *options) { o.ownSQL, o.sqlArgs = true, args }
}

// resolve applies the options in order, so that later ones win.
func resolve(lists ...[]Option) options {
	o := options{env: map[string]string{}}
	for _, option := range slices.Concat(lists...) {
		option(&o)
	}
	maps.DeleteFunc(o.env, func(_, value string) bool { return value == "" })
	return o
}
