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
	conn *txConn

	statements []string
	args       []any
	bytes      int
	err        error
}

// InTx commits what work does, unless it returns an error. An error that is
// sale.ErrUnavailable may have come after the commit: find out, never assume.
func (s *Store) InTx(ctx context.Context, work func(*Tx) error) error {
	return s.transact(ctx, s.writes, s.dialect.begin, s.dialect.joinsStatements, work)
}

// transact sends BEGIN and COMMIT itself, because the driver's COMMIT
// takes no context, and would wait for ever on a server that hangs. If joined, BEGIN goes with the first statement.
func (s *Store) transact(ctx context.Context, pool *sql.DB, begin string, joined bool, work func(*Tx) error) (err error) {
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
	tx := &Tx{Reader: Reader{dialect: s.dialect}, ctx: ctx, conn: &txConn{Conn: conn}}
	tx.db = tx.conn
	if joined {
		tx.conn.begin = begin + ";"
	} else if _, err := conn.ExecContext(ctx, begin); err != nil {
		return classify("begin", err)
	}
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

// txConn sends BEGIN along with the first statement, which saves a round trip.
type txConn struct {
	*sql.Conn
	begin string
}

func (c *txConn) begun(statement string) string {
	statement, c.begin = c.begin+statement, ""
	return statement
}

func (c *txConn) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return c.Conn.QueryContext(ctx, c.begun(query), args...)
}

func (c *txConn) ExecContext(ctx context.Context, statement string, args ...any) (sql.Result, error) {
	return c.Conn.ExecContext(ctx, c.begun(statement), args...)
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
	return s.transact(ctx, s.chores, s.dialect.snapshot, false, func(tx *Tx) error { return read(tx.Reader) })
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
// It joins the text itself: squirrel's builder would take longer over each row than the database does.
func insert[T any](tx *Tx, table string, columns []string, rows []T, values func(T) []any, overwrite ...string) {
	if len(rows) == 0 {
		return
	}
	head, row, tail := "INSERT INTO "+table+" ("+strings.Join(columns, ",")+") VALUES ", "("+sq.Placeholders(len(columns))+")", ""
	if len(overwrite) > 0 {
		tail = " " + tx.dialect.overwrite(overwrite)
	}
	for chunk := range slices.Chunk(rows, tx.dialect.insertRows) {
		args := make([]any, 0, len(chunk)*len(columns))
		for _, item := range chunk {
			args = append(args, values(item)...)
		}
		tx.write(sq.Expr(head+row+strings.Repeat(","+row, len(chunk)-1)+tail, args...))
	}
}
