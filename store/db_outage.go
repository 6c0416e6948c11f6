package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// Unavailable reports whether an error is an outage that may pass, such as a full disk or a database
// that is away, rather than something wrong with what was asked or how the archive is set up.
func Unavailable(err error) bool {
	if errors.Is(err, ErrFileGone) {
		return true
	}
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return slices.Contains([]int{sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY}, failure.Code()&0xff)
	}
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		// The classes are connection, resources, shutdown and system. A standby is read-only until it is promoted.
		const readOnly = "25006"
		return slices.Contains([]string{"08", "53", "57", "58"}, failure.Code[:min(2, len(failure.Code))]) || failure.Code == readOnly
	}
	_, onTheWire := errors.AsType[*net.OpError](err)
	_, inDNS := errors.AsType[*net.DNSError](err)
	return onTheWire || inDNS || slices.ContainsFunc([]error{
		context.DeadlineExceeded, driver.ErrBadConn, sql.ErrConnDone, pgconn.ErrConnClosed, io.EOF, io.ErrUnexpectedEOF,
		syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG,
	}, func(outage error) bool { return errors.Is(err, outage) })
}

// Explain adds the file and what to do to an error of the database, such as one from the job queue.
func (s *database) Explain(err error) error {
	return explainSQLite(filepath.Join(s.options.Dir, SQLiteFile), err)
}
