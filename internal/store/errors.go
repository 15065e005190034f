package store

import (
	"errors"
	"fmt"

	"github.com/go-sql-driver/mysql"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"flashsale/internal/sale"
)

var (
	// ErrDuplicate means that a unique key refused a row. The transaction did not commit.
	ErrDuplicate = errors.New("duplicate key")
	// ErrRejected means that the database refuses the data itself, and would again.
	ErrRejected = errors.New("rejected by the database")
	// ErrLocked means that another transaction held a row for too long.
	ErrLocked = fmt.Errorf("%w: row is locked", sale.ErrUnavailable)
	// ErrDeadlock means that the transaction lost a deadlock, and can run again at once.
	ErrDeadlock = fmt.Errorf("%w: deadlock", sale.ErrUnavailable)
)

// classify wraps a driver's error in one of the errors above, or else in sale.ErrUnavailable.
// After that last one a COMMIT may or may not have happened.
func classify(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("sql %s: %w: %w", what, kindOf(err), err)
}

func kindOf(err error) error {
	if e, ok := errors.AsType[*mysql.MySQLError](err); ok {
		switch e.Number {
		case 1062:
			return ErrDuplicate
		case 1205, 3572:
			return ErrLocked
		case 1213:
			return ErrDeadlock
		case 1265, 1366, 1644, 3819: // Bad data, a trigger's SIGNAL, or a CHECK, under a general SQLSTATE.
			return ErrRejected
		}
		if class := string(e.SQLState[:2]); class == "22" || class == "23" {
			return ErrRejected
		}
	}
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		switch code := e.Code(); {
		case code == sqlite3.SQLITE_CONSTRAINT_UNIQUE, code == sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY:
			return ErrDuplicate
		case code&0xff == sqlite3.SQLITE_CONSTRAINT, code == sqlite3.SQLITE_TOOBIG:
			return ErrRejected
		}
	}
	return sale.ErrUnavailable
}

// IsUnmigrated reports whether an error means that a MySQL database has none of a shop's tables yet.
func IsUnmigrated(err error) bool {
	const noSuchTable = 1146
	e, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && e.Number == noSuchTable
}
