// Package embedded is the data folder of a shop that runs without MySQL and Redis, and the Redis that lives in its process.
package embedded

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/gofrs/flock"
)

// Folder is a data folder's path.
type Folder string

// ErrInUse means that a server is running on the folder.
var ErrInUse = errors.New("another flashsale is using this folder")

func (f Folder) path(name string) string { return filepath.Join(string(f), name) }

// Database is the path of the SQLite file.
func (f Folder) Database() string { return f.path("shop.db") }

// Create makes the folder, for its owner alone.
func (f Folder) Create() error { return os.MkdirAll(string(f), 0o700) }

// Secret gives the folder's token secret, which it makes on first use.
func (f Folder) Secret() (string, error) {
	if err := f.Create(); err != nil {
		return "", err
	}
	// `token` and `serve` may both be first.
	lock := flock.New(f.path("secret.lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	secret, err := os.ReadFile(f.path("secret"))
	if errors.Is(err, fs.ErrNotExist) || (err == nil && len(secret) == 0) {
		secret = []byte(rand.Text() + rand.Text())
		err = os.WriteFile(f.path("secret"), secret, 0o600)
	}
	return strings.TrimSpace(string(secret)), err
}

// RedisURL is the address of the Redis of the server that is running on the folder.
func (f Folder) RedisURL() (string, error) {
	address, err := os.ReadFile(f.path("redis-url"))
	return string(address), err
}

// Redis is a Redis in this process, and the lock on its folder.
type Redis struct {
	// URL has a random password, since any program on the machine can reach the port.
	URL string

	folder  Folder
	lock    *flock.Flock
	server  *miniredis.Miniredis
	stop    chan struct{}
	ticking sync.WaitGroup
}

// StartRedis locks the folder and starts an empty Redis on loopback. Two
// processes on one database would each have their own, and miss each other's commits.
func (f Folder) StartRedis() (*Redis, error) {
	if err := f.Create(); err != nil {
		return nil, err
	}
	r := &Redis{folder: f, lock: flock.New(f.path("lock")), server: miniredis.NewMiniRedis(), stop: make(chan struct{})}
	if locked, err := r.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, ErrInUse
	}
	password := rand.Text()
	r.server.RequireAuth(password)
	if err := r.server.StartAddr("127.0.0.1:0"); err != nil {
		return nil, errors.Join(fmt.Errorf("starting the embedded redis: %w", err), r.lock.Close())
	}
	r.URL = (&url.URL{Scheme: "redis", User: url.UserPassword("", password), Host: r.server.Addr()}).String()
	r.ticking.Go(r.tick)
	if err := os.WriteFile(f.path("redis-url"), []byte(r.URL), 0o600); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// tick makes keys expire, which miniredis does only when told. It scans every key, so not often.
func (r *Redis) tick() {
	const interval = 5 * time.Second
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			r.server.FastForward(interval)
		case <-r.stop:
			return
		}
	}
}

// Close stops the server and unlocks the folder.
func (r *Redis) Close() error {
	close(r.stop)
	r.ticking.Wait()
	r.server.Close()
	return errors.Join(os.Remove(r.folder.path("redis-url")), r.lock.Close())
}
