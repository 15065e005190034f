package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	sq "github.com/Masterminds/squirrel"
	"github.com/go-sql-driver/mysql"
)

// OpenMySQL makes pools for a driver DSN or a mysql:// URL. It does not connect yet.
func OpenMySQL(dsn string) (*Store, error) {
	config, err := parseDSN(dsn)
	if err != nil {
		return nil, err
	}
	if config.DBName == "" {
		return nil, errors.New("it names no database; the form is user:password@tcp(host:3306)/database")
	}
	config.InterpolateParams, config.MultiStatements = true, true
	config.ClientFoundRows, config.ColumnsWithAlias = false, false
	config.ParseTime, config.Loc = true, time.UTC
	// After a failover the old primary is read-only, and the connection must be made afresh.
	config.RejectReadOnly = true
	config.Logger = slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug)
	if config.Timeout == 0 {
		config.Timeout = requestTimeout
	}
	if config.Params == nil {
		config.Params = map[string]string{}
	}
	maps.Copy(config.Params, map[string]string{
		"time_zone":                "'+00:00'",
		"sql_mode":                 "'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'",
		"autocommit":               "1",
		"innodb_lock_wait_timeout": "2",
	})
	if err := config.Apply(mysql.Charset("utf8mb4", "utf8mb4_general_ci")); err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	reading := session{connector, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"}
	// A node that freezes or is cut off in mid-transaction would hold the hot row for hours.
	// The server hangs up on it after five silent seconds, and idle connections leave before that.
	writes := sized(sql.OpenDB(session{connector, reading.setup + "; SET SESSION wait_timeout = 5"}), 6)
	writes.SetConnMaxIdleTime(3 * time.Second)
	return newStore(mysqlDialect, pools{
		reads: sized(sql.OpenDB(reading), readConnections), chores: sized(sql.OpenDB(reading), 6), writes: writes, pulse: sized(sql.OpenDB(reading), 1),
	}), nil
}

func parseDSN(dsn string) (*mysql.Config, error) {
	if !strings.HasPrefix(dsn, "mysql://") && !strings.HasPrefix(dsn, "mariadb://") {
		return mysql.ParseDSN(dsn)
	}
	address, err := url.Parse(dsn)
	if err != nil {
		return nil, errors.New("it is not a valid URL") // The parser's message would show the password.
	}
	config, err := mysql.ParseDSN(fmt.Sprintf("tcp(%s)/%s?%s", address.Host, strings.TrimPrefix(address.EscapedPath(), "/"), address.RawQuery))
	if err != nil {
		return nil, err
	}
	config.User = address.User.Username()
	config.Passwd, _ = address.User.Password()
	return config, nil
}

// session runs a statement on each new connection. MySQL and MariaDB have no variable
// for the isolation level in common, and setting it for each transaction costs a round trip.
type session struct {
	driver.Connector
	setup string
}

func (s session) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := s.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := conn.(driver.ExecerContext).ExecContext(ctx, s.setup, nil); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// OpenSQLite opens or creates a database file that is flushed at every commit.
func OpenSQLite(path string) (*Store, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	dsn := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: url.Values{
		"_pragma": {"busy_timeout(5000)", "journal_mode(WAL)", "synchronous(FULL)", "cache_size(-16000)"},
	}.Encode()}
	var p pools
	for pool, connections := range map[**sql.DB]int{&p.reads: 4, &p.chores: 3, &p.writes: 1, &p.pulse: 1} {
		db, err := sql.Open("sqlite", dsn.String())
		if err != nil {
			return nil, err
		}
		*pool = sized(db, connections)
	}
	return newStore(sqliteDialect, p), nil
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, choreTimeout)
	defer cancel()
	return s.writes.PingContext(ctx)
}

// UnflushedCommits names the server's settings under which a crash can lose a commit.
func (s *Store) UnflushedCommits(ctx context.Context) (settings []string, err error) {
	if s.dialect != mysqlDialect {
		return nil, nil
	}
	query := sq.Select("@@innodb_flush_log_at_trx_commit", "@@log_bin", "@@sync_binlog")
	err = s.Chores.each(ctx, "settings", query, func(rows *sql.Rows) error {
		var flush, binlog, syncBinlog int
		err := rows.Scan(&flush, &binlog, &syncBinlog)
		if flush == 0 || flush == 2 {
			settings = append(settings, fmt.Sprint("innodb_flush_log_at_trx_commit=", flush))
		}
		if binlog == 1 && syncBinlog != 1 {
			settings = append(settings, fmt.Sprint("sync_binlog=", syncBinlog))
		}
		return err
	})
	return settings, err
}
