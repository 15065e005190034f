package testenv

import (
	"crypto/rand"
	"path/filepath"
	"slices"
	"testing"
)

// Shop is one deployment: a set of stores, and the settings that its nodes and
// commands share.
type Shop struct {
	// Dir is the working directory of nodes and commands.
	Dir string
	// DataDir is set in an embedded shop, which can run one node at a time.
	DataDir string
	// DB and Redis are set in a real shop.
	DB    *Database
	Redis *RedisServer
	// SQL is set only with OwnSQL, since other tests use the shared server.
	SQL *SQLServer

	t       testing.TB
	options []Option
}

// Each runs test as the subtests "embedded" and "real", each on a new shop.
func Each(t *testing.T, test func(t *testing.T, shop *Shop), opts ...Option) {
	t.Helper()
	t.Run("embedded", func(t *testing.T) { test(t, Embedded(t, opts...)) })
	t.Run("real", func(t *testing.T) { test(t, Real(t, opts...)) })
}

// Embedded makes a shop on the product's built-in stores. It has a token
// secret, so it starts with an empty catalog as a real one does.
func Embedded(t testing.TB, opts ...Option) *Shop {
	t.Helper()
	s := &Shop{t: t, Dir: t.TempDir()}
	s.DataDir = filepath.Join(s.Dir, "data")
	return s.With(randomSecret(), Env(settingDataDir, s.DataDir)).With(opts...)
}

// Real makes a shop on a new database and a new Redis server. It skips or
// fails as RequireReal does.
func Real(t testing.TB, opts ...Option) *Shop {
	t.Helper()
	RequireReal(t)
	o := resolve(opts)
	s := &Shop{t: t, Dir: t.TempDir(), Redis: StartRedis(t)}
	if o.ownSQL {
		s.SQL = StartSQL(t, o.sqlArgs...)
		s.DB = s.SQL.NewDatabase(t)
	} else {
		s.DB = NewDatabase(t)
	}
	return s.With(randomSecret(), Env(settingDSN, s.DB.DSN), Env(settingRedisURL, s.Redis.URL)).With(opts...)
}

// IsEmbedded reports whether the shop runs on the built-in stores.
func (s *Shop) IsEmbedded() bool { return s.DataDir != "" }

// With returns the same stores with further options.
func (s *Shop) With(opts ...Option) *Shop {
	shop := *s
	shop.options = slices.Concat(s.options, opts)
	return &shop
}

// For returns the same shop for a subtest, which its new nodes then fail and
// end with.
func (s *Shop) For(t testing.TB) *Shop {
	shop := *s
	shop.t = t
	return &shop
}

// Secret returns the secret that the shop's tokens are signed with.
func (s *Shop) Secret() string { return resolve(s.options).env[settingSecret] }

func randomSecret() Option { return Env(settingSecret, rand.Text()+rand.Text()) }
