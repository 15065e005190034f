package testenv

import (
	"context"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/redis/go-redis/v9"
)

// RedisServer is a private Redis or Valkey. It never saves by itself, so it
// restarts empty, or from the last snapshot that Save took.
type RedisServer struct {
	*Process
	Addr string
	Port int
	URL  string
	// Client neither retries nor outlasts its context, so faults show plainly.
	Client *redis.Client

	dir      string
	password string
}

// StartRedis starts a server with extra arguments, such as "--replicaof",
// host, port or "--sentinel". A Cluster node should be given a FreePort as its
// "--cluster-port". It skips or fails as RequireReal does.
func StartRedis(t testing.TB, args ...string) *RedisServer {
	t.Helper()
	program := require(t, findRedis)
	s := &RedisServer{Port: FreePort(t), dir: t.TempDir()}
	if i := slices.Index(args, "--requirepass"); i >= 0 && i+1 < len(args) {
		s.password = args[i+1]
	}
	s.Addr = address(s.Port)
	s.URL = s.url(s.Addr)
	s.Client = redis.NewClient(&redis.Options{
		Addr: s.Addr, Password: s.password,
		MaxRetries: -1, DialerRetries: 1, ContextTimeoutEnabled: true,
	})

	// Sentinel refuses to run without a file to keep its state in.
	config := filepath.Join(s.dir, "redis.conf")
	if err := os.WriteFile(config, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	args = append([]string{
		config, "--bind", loopback, "--port", strconv.Itoa(s.Port), "--dir", s.dir,
		"--save", "", "--logfile", "/dev/stderr",
	}, args...)
	s.Process = &Process{
		t:       t,
		name:    "Redis " + s.Addr,
		logDir:  s.dir,
		command: func() *exec.Cmd { return exec.Command(program, args...) },
		probe:   s.ping,
	}
	t.Cleanup(func() {
		_ = s.Client.Close()
		s.Kill()
	})
	s.Start()
	return s
}

// Save takes a snapshot, to which every later restart rolls back.
func (s *RedisServer) Save() {
	s.t.Helper()
	if err := s.Client.Save(s.t.Context()).Err(); err != nil {
		s.t.Fatal(err)
	}
}

// DropSnapshot undoes Save, so that the next restart is empty.
func (s *RedisServer) DropSnapshot() {
	s.t.Helper()
	if err := os.RemoveAll(filepath.Join(s.dir, "dump.rdb")); err != nil {
		s.t.Fatal(err)
	}
}

// Proxy starts a proxy to the server. Its URL is a Redis URL.
func (s *RedisServer) Proxy(t testing.TB) *Proxy {
	t.Helper()
	p := startProxy(t, s.Addr, readRedisCommand)
	p.URL, p.setting = s.url(p.Addr), settingRedisURL
	return p
}

func (s *RedisServer) url(addr string) string {
	u := url.URL{Scheme: "redis", Host: addr}
	if s.password != "" {
		u.User = url.UserPassword("", s.password)
	}
	return u.String()
}

// ping tries the port by itself first, because go-redis logs each failed dial.
func (s *RedisServer) ping(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.Addr)
	if err != nil {
		return err
	}
	_ = conn.Close()
	return s.Client.Ping(ctx).Err()
}
