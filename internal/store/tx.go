package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"slices"
	"strings"

	sq "github.com/Masterminds/squirrel"
)

// flushBytes keeps joined statements well under the servers' smallest max_allowed_packet.
const flushBytes = 2 << 20

// Tx is a READ COMMITTED transaction. Its writes are gathered and sent together, so they return
// no error and its own reads do not see them: read first, then write. InTx reports what failed.
type Tx struct {
	Reader
	ctx  context.Context
	conn *sql.Conn

	statements []string
	args       []any
	bytes      int
	err        error
}

// InTx commits what work does, unless it returns an error. An error that is
// sale.ErrUnavailable may have come after the commit: find out, never assume.
func (s *Store) InTx(ctx context.Context, work func(*Tx) error) error {
	return s.transact(ctx, s.writes, s.dialect.begin, work)
}

// transact sends BEGIN and COMMIT itself, because the driver's COMMIT
// takes no context, and would wait for ever on a server that hangs.
func (s *Store) transact(ctx context.Context, pool *sql.DB, begin string, work func(*Tx) error) (err error) {
	conn, err := pool.Conn(ctx)
	if err != nil {
		return classify("connect", err)
	}
	committed := false
	defer func() {
		if !committed {
			rollBack(ctx, conn)
		}
		_ = conn.Close()
	}()
	if _, err := conn.ExecContext(ctx, begin); err != nil {
		return classify("begin", err)
	}
	tx := &Tx{Reader: Reader{db: conn, dialect: s.dialect}, ctx: ctx, conn: conn}
	if err := work(tx); err != nil {
		return err
	}
	if tx.flush(); tx.err != nil {
		return tx.err
	}
	if _, err := conn.ExecContext(ctx, "COMMIT"); err != nil {
		return classify("commit", err)
	}
	committed = true
	return nil
}

// rollBack ends the transaction, or else the connection, so that none goes back to the pool half done.
func rollBack(ctx context.Context, conn *sql.Conn) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	if _, err := conn.ExecContext(ctx, "ROLLBACK"); err != nil && !errors.Is(err, sql.ErrConnDone) {
		_ = conn.Raw(func(any) error { return driver.ErrBadConn })
	}
}

// Snapshot runs reads that all see the database at one instant. Only ctx bounds their time.
func (s *Store) Snapshot(ctx context.Context, read func(Reader) error) error {
	return s.transact(ctx, s.chores, s.dialect.snapshot, func(tx *Tx) error { return read(tx.Reader) })
}

func (tx *Tx) write(statement sq.Sqlizer) {
	text, args, err := statement.ToSql()
	if tx.err == nil {
		tx.err = err
	}
	tx.statements, tx.args = append(tx.statements, text), append(tx.args, args...)
	for _, arg := range args {
		tx.bytes += sizeOf(arg)
	}
	if !tx.dialect.joinsStatements || tx.bytes > flushBytes {
		tx.flush()
	}
}

func sizeOf(arg any) int {
	switch value := arg.(type) {
	case string:
		return len(value)
	case []byte:
		return len(value)
	}
	return 16
}

func (tx *Tx) flush() {
	if tx.err == nil && len(tx.statements) > 0 {
		_, err := tx.conn.ExecContext(tx.ctx, strings.Join(tx.statements, ";"), tx.args...)
		tx.err = classify("write", err)
	}
	tx.statements, tx.args, tx.bytes = nil, nil, 0
}

// insert writes rows, and overwrites the given columns, if any, of those that exist.
func insert[T any](tx *Tx, table string, columns []string, rows []T, values func(T) []any, overwrite ...string) {
	statement := sq.Insert(table).Columns(columns...)
	if len(overwrite) > 0 {
		statement = statement.Suffix(tx.dialect.overwrite(overwrite))
	}
	for chunk := range slices.Chunk(rows, tx.dialect.insertRows) {
		filled := statement
		for _, row := range chunk {
			filled = filled.Values(values(row)...)
		}
		tx.write(filled)
	}
}
