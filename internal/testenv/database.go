package testenv

import (
	"context"
	"crypto/rand"
	"database/sql"
	"strings"
	"sync"
	"testing"
)

// sharedSQL serves every test of a binary that leaves its server alone,
// because a server takes seconds to make and a database a millisecond.
var sharedSQL struct {
	once   sync.Once
	server *SQLServer
	err    error
}

// Database is an empty database with a random name.
type Database struct {
	// DB reads and writes times in UTC.
	*sql.DB
	Name string
	// DSN has no parameters, like one that an operator would write.
	DSN string

	server *SQLServer
}

// NewDatabase makes a database on the test binary's shared server and drops it
// when the test ends. It skips or fails as RequireReal does.
func NewDatabase(t testing.TB) *Database {
	t.Helper()
	program := require(t, findSQL)
	if !mainCalled {
		t.Fatal("call testenv.Main from TestMain: it is what stops the shared SQL server")
	}
	sharedSQL.once.Do(func() { sharedSQL.server, sharedSQL.err = startSQL(program, nil) })
	server := must(t, sharedSQL.server, sharedSQL.err)
	database := server.NewDatabase(t)
	t.Cleanup(func() {
		_ = database.Close()
		ctx, cancel := context.WithTimeout(context.Background(), Patience)
		defer cancel()
		if _, err := server.DB.ExecContext(ctx, "DROP DATABASE IF EXISTS "+database.Name); err != nil {
			t.Errorf("drop %s (is a transaction still open?): %v", database.Name, err)
		}
	})
	return database
}

// NewDatabase makes a database that lasts as long as the server.
func (s *SQLServer) NewDatabase(t testing.TB) *Database {
	t.Helper()
	name := "test_" + strings.ToLower(rand.Text())
	if _, err := s.DB.ExecContext(t.Context(), "CREATE DATABASE "+name); err != nil {
		t.Fatal(err)
	}
	db, err := s.open(name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return &Database{DB: db, Name: name, DSN: s.dsn(s.Addr, name), server: s}
}

// Proxy starts a proxy to the database's server. Its URL is a DSN.
func (d *Database) Proxy(t testing.TB) *Proxy {
	t.Helper()
	p := startProxy(t, d.server.Addr, readSQLPacket)
	p.URL, p.setting = d.server.dsn(p.Addr, d.Name), settingDSN
	return p
}

func stopSharedSQL() {
	if sharedSQL.server != nil {
		sharedSQL.server.remove()
	}
}
