// Package app wires the parts of a node together, and starts and stops them in order.
package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"flashsale/internal/deployment"
	"flashsale/internal/embedded"
	"flashsale/internal/link"
	"flashsale/internal/store"
)

// partitions spreads a new deployment over up to this many shards of a Redis Cluster.
const partitions = 16

// StoreConfig says where a shop's data is: on servers or, with no DSN, in a folder.
type StoreConfig struct {
	MySQLDSN  string
	RedisURL  string
	RedisMode link.Mode
	Folder    embedded.Folder
}

// Embedded reports whether the shop runs without servers.
func (c StoreConfig) Embedded() bool { return c.MySQLDSN == "" }

// SettingError is a fault that an operator mends by changing a setting.
func SettingError(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("FLASHSALE_%s: %w", name, err)
}

func (c StoreConfig) sqlError(err error) error {
	if c.Embedded() {
		return SettingError("DATA_DIR", err)
	}
	return SettingError("MYSQL_DSN", err)
}

func (c StoreConfig) openSQL(ctx context.Context) (s *store.Store, err error) {
	if !c.Embedded() {
		s, err = store.OpenMySQL(c.MySQLDSN)
	} else if err = c.Folder.Create(); err == nil {
		s, err = store.OpenSQLite(c.Folder.Database())
	}
	if err != nil {
		return nil, c.sqlError(err)
	}
	if err := s.Ping(ctx); err != nil {
		return nil, errors.Join(c.sqlError(err), s.Close())
	}
	return s, nil
}

// Migrate brings the tables up to date.
func Migrate(ctx context.Context, config StoreConfig) error {
	s, err := config.openSQL(ctx)
	if err != nil {
		return err
	}
	return errors.Join(config.sqlError(s.Migrate(ctx)), s.Close())
}

// Stores is a shop's open stores. Its Redis link is down until Monitor.Connect.
type Stores struct {
	SQL     *store.Store
	Monitor *deployment.Monitor
	closers []func() error
}

// Attach opens an existing shop's stores for a command. It joins an embedded server's Redis if one is running.
func Attach(ctx context.Context, config StoreConfig) (*Stores, error) {
	if config.Embedded() {
		if _, err := os.Stat(config.Folder.Database()); err != nil {
			return nil, config.sqlError(fmt.Errorf("there is no shop here: %w", err))
		}
	}
	return open(ctx, config, false)
}

func open(ctx context.Context, config StoreConfig, serving bool) (_ *Stores, err error) {
	stores := &Stores{}
	defer func() {
		if err != nil {
			stores.Close()
		}
	}()
	if config.Embedded() {
		config.RedisMode = link.Single
		if config.RedisURL, err = stores.embeddedRedis(config.Folder, serving); err != nil {
			return nil, config.sqlError(err)
		}
	}
	client, err := link.NewClient(config.RedisURL, config.RedisMode)
	if err != nil {
		return nil, SettingError("REDIS_URL", err)
	}
	stores.closers = append(stores.closers, client.Close)
	if stores.SQL, err = config.openSQL(ctx); err != nil {
		return nil, err
	}
	stores.closers = append(stores.closers, stores.SQL.Close)
	if serving {
		if err := stores.SQL.Migrate(ctx); err != nil {
			return nil, config.sqlError(err)
		}
	}
	if stores.Monitor, err = deployment.Join(ctx, stores.SQL, client, partitions); err != nil {
		return nil, config.sqlError(err)
	}
	stores.closers = append(stores.closers, func() error { stores.Monitor.Bus.Close(); return nil })
	return stores, nil
}

func (s *Stores) embeddedRedis(folder embedded.Folder, serving bool) (string, error) {
	redis, err := folder.StartRedis()
	if errors.Is(err, embedded.ErrInUse) && !serving {
		return folder.RedisURL()
	} else if err != nil {
		return "", err
	}
	s.closers = append(s.closers, redis.Close)
	return redis.URL, nil
}

// Close closes the stores, the last opened first.
func (s *Stores) Close() {
	for _, closeOne := range slices.Backward(s.closers) {
		if err := closeOne(); err != nil {
			slog.Warn("closing a store", "error", err)
		}
	}
}
