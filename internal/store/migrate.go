package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"

	"flashsale/migrations"
)

// lockName is for the whole server, so it includes the database. MySQL allows 64 characters.
const lockName = "CONCAT('flashsale:', LEFT(SHA2(DATABASE(), 256), 40))"

// Migrate brings the tables up to date. Many nodes may call it at once.
func (s *Store) Migrate(ctx context.Context) error {
	if s.dialect == mysqlDialect {
		// The server frees this lock when a node dies, and goose's own lock table would wait for a lease.
		conn, err := s.chores.Conn(ctx)
		if err != nil {
			return err
		}
		defer func() {
			_, _ = conn.ExecContext(context.WithoutCancel(ctx), "DO RELEASE_LOCK("+lockName+")")
			_ = conn.Close()
		}()
		var locked sql.NullBool
		if err := conn.QueryRowContext(ctx, "SELECT GET_LOCK("+lockName+", 600)").Scan(&locked); err != nil {
			return err
		}
		if !locked.Bool {
			return errors.New("another node has been migrating for ten minutes")
		}
	}
	files, err := fs.Sub(migrations.Files, s.dialect.folder)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(s.dialect.goose, s.chores, files, goose.WithTableName("flashsale_migrations"))
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return err
	}
	current, known, err := provider.GetVersions(ctx)
	if err == nil && current > known {
		return fmt.Errorf("the database is at migration %d, and this program knows only %d: upgrade the program", current, known)
	}
	return err
}
