package store

import (
	"strings"

	"github.com/pressly/goose/v3"
)

// dialect is what commonly differs between the SQL of MySQL and of SQLite.
type dialect struct {
	goose  goose.Dialect
	folder string
	// begin starts a transaction that will write, and snapshot one that only reads.
	begin, snapshot string
	// now is the server's time in microseconds.
	now string
	// forUpdate and skipLocked are empty where a transaction locks the whole database.
	forUpdate, skipLocked string
	// useIndex follows a table's name; %s is the index.
	useIndex string
	// usePrimaryKey follows a table's name where a scan would lock rows that are not wanted.
	usePrimaryKey string
	// onConflict turns an INSERT into an upsert, and inserted names a column's new value in it.
	onConflict string
	inserted   func(column string) string
	// insertRows is the most rows in one INSERT.
	insertRows int
	// joinsStatements is set where several statements can share a round trip.
	joinsStatements bool
}

var mysqlDialect = &dialect{
	goose: goose.DialectMySQL, folder: "mysql",
	begin:     "START TRANSACTION",
	snapshot:  "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
	now:       "CAST(UNIX_TIMESTAMP(NOW(6)) * 1000000 AS SIGNED)",
	forUpdate: "FOR UPDATE", skipLocked: "FOR UPDATE SKIP LOCKED",
	useIndex: " FORCE INDEX (%s)", usePrimaryKey: " FORCE INDEX (PRIMARY)",
	onConflict: "ON DUPLICATE KEY UPDATE ",
	inserted:   func(column string) string { return "VALUES(" + column + ")" },
	insertRows: chunkSize, joinsStatements: true,
}

var sqliteDialect = &dialect{
	goose: goose.DialectSQLite3, folder: "sqlite",
	begin: "BEGIN IMMEDIATE", snapshot: "BEGIN",
	now:        "CAST(unixepoch('subsec') * 1000000 AS INTEGER)",
	useIndex:   " INDEXED BY %s",
	onConflict: "ON CONFLICT DO UPDATE SET ",
	inserted:   func(column string) string { return "excluded." + column },
	insertRows: 50,
}

// overwrite is the end of an INSERT that replaces these columns of a row that exists.
func (d *dialect) overwrite(columns []string) string {
	assignments := make([]string, len(columns))
	for i, column := range columns {
		assignments[i] = column + " = " + d.inserted(column)
	}
	return d.onConflict + strings.Join(assignments, ", ")
}

// indexed names a table with the index that a query must use. Statistics lag
// behind a table that grows from nothing in seconds, and a scan would be ruinous.
func (d *dialect) indexed(table, index string) string {
	return table + strings.Replace(d.useIndex, "%s", index, 1)
}

func (d *dialect) byPrimaryKey(table string) string { return table + d.usePrimaryKey }

// LocksWholeDatabase reports whether a transaction keeps every other from writing.
func (s *Store) LocksWholeDatabase() bool { return s.dialect.forUpdate == "" }
