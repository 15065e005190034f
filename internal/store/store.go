// Package store is all the SQL: one file for each noun, with most of the dialects' differences in dialect.go.
package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	sq "github.com/Masterminds/squirrel"
)

const (
	// chunkSize bounds the values in one IN list. At 1,000 MariaDB turns the list
	// into a join, which would no longer take its locks in order of id.
	chunkSize = 500

	requestTimeout = 3 * time.Second
	choreTimeout   = 15 * time.Second
)

// Store is a database with separate pools for requests' reads, for background
// work and for transactions, so that no crowd of readers can starve the writer.
type Store struct {
	Reader
	// Chores reads for background work.
	Chores Reader

	pools
}

type pools struct {
	reads, chores, writes *sql.DB
	// pulse is apart, because a wait for a free connection would pass for an outage.
	pulse *sql.DB
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Reader runs queries on a pool or inside a transaction.
type Reader struct {
	db      querier
	dialect *dialect
	// timeout bounds each query; 0 leaves that to the context.
	timeout time.Duration
	// guards is set where the queries are made for requests.
	guards *guards
}

func newStore(d *dialect, p pools) *Store {
	return &Store{Reader{p.reads, d, requestTimeout, &guards{}}, Reader{p.chores, d, choreTimeout, nil}, p}
}

func sized(db *sql.DB, connections int) *sql.DB {
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	// Proxies and firewalls drop idle connections without a word.
	db.SetConnMaxIdleTime(3 * time.Minute)
	return db
}

// Close closes every pool.
func (s *Store) Close() error {
	return errors.Join(s.reads.Close(), s.chores.Close(), s.writes.Close(), s.pulse.Close())
}

// each calls scan for every row of a query on table.
func (r Reader) each(ctx context.Context, table string, query sq.Sqlizer, scan func(*sql.Rows) error) error {
	if r.guards != nil {
		return r.guards.run(ctx, table, func() error { return r.query(ctx, table, query, scan) })
	}
	return r.query(ctx, table, query, scan)
}

func (r Reader) query(ctx context.Context, table string, query sq.Sqlizer, scan func(*sql.Rows) error) error {
	text, args, err := query.ToSql()
	if err != nil {
		return err
	}
	if r.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.timeout)
		defer cancel()
	}
	rows, err := r.db.QueryContext(ctx, text, args...)
	if err != nil {
		return classify(table, err)
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return classify(table, err)
		}
	}
	return classify(table, rows.Err())
}

// all gathers the rows of a query.
func all[T any](ctx context.Context, r Reader, table string, query sq.Sqlizer, scan func(*sql.Rows) (T, error)) ([]T, error) {
	var found []T
	err := r.each(ctx, table, query, func(rows *sql.Rows) error {
		row, err := scan(rows)
		found = append(found, row)
		return err
	})
	return found, err
}

// byKey gathers the rows whose column holds one of the keys, which it visits in order.
func byKey[T any](ctx context.Context, r Reader, table string, query sq.SelectBuilder, column string, keys []string,
	scan func(*sql.Rows) (T, error), keyOf func(T) string,
) (map[string]T, error) {
	found := make(map[string]T, len(keys))
	for chunk := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(keys))), chunkSize) {
		rows, err := all(ctx, r, table, query.Where(sq.Eq{column: chunk}), scan)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			found[keyOf(row)] = row
		}
	}
	return found, nil
}

func scanValue[T any](rows *sql.Rows) (value T, err error) {
	err = rows.Scan(&value)
	return value, err
}

// exec runs one statement outside any transaction, and gives the rows that it changed.
func (s *Store) exec(ctx context.Context, table string, statement sq.Sqlizer) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	result, err := sq.ExecContextWith(ctx, s.writes, statement)
	if err != nil {
		return 0, classify(table, err)
	}
	return result.RowsAffected()
}

// nullable is a column's value for a field that may be nil, in a type that the drivers take without reflection.
func nullable[T ~int | ~int64](n *T) any {
	if n == nil {
		return nil
	}
	return int64(*n)
}

// nullableID is a column's value for an id that is empty when there is none.
func nullableID(id string) any {
	if id == "" {
		return nil
	}
	return id
}
