package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// SQLiteFile is the name of the archive's file in the data folder.
const SQLiteFile = "archive.db"

func openSQLite(ctx context.Context, options Options) (*Store, error) {
	if options.Access != Create && !Exists(options.Dir) {
		return nil, ErrNoArchive
	}
	dir, err := filepath.Abs(options.Dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make the data folder: %w; choose another with --data", err)
	}
	// Two first starts would otherwise race to switch the journal mode and to migrate.
	lock := flock.New(filepath.Join(dir, "open.lock"))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("cannot write to the data folder: %w; fix its permissions or choose another with --data", err)
	}
	defer lock.Close()

	path := filepath.Join(dir, SQLiteFile)
	// A checkpoint must never be served and then lost, hence synchronous(FULL). The caches are small: the
	// driver's allocator doubles their size, and the system caches the file anyway.
	writer, err := sql.Open("sqlite", sqliteURI(path, "_txlock=immediate&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"+
		"&_pragma=foreign_keys(1)&_pragma=cache_size(-4096)&_pragma=wal_autocheckpoint(4000)&_pragma=journal_size_limit(33554432)"))
	if err != nil {
		return nil, err
	}
	writer.SetMaxOpenConns(1)
	reader, err := sql.Open("sqlite", sqliteURI(path, "mode=ro&_pragma=cache_size(-4096)"))
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	readers := max(4, min(2*runtime.GOMAXPROCS(0), 16))
	reader.SetMaxOpenConns(readers)
	reader.SetMaxIdleConns(readers)

	s := newStore(&database{writer: &pool{db: writer, cache: true}, reader: &pool{db: reader, cache: true}, options: options})
	// The writer would change the file by connecting, so it waits until the format is known. Only it
	// can roll back a journal, though, which a crash during the very first start can leave.
	first := s.reader
	if !exists(path) || exists(path+"-journal") {
		first = s.writer
	}
	if err = s.checkFormat(ctx, first); err == nil {
		err = s.migrate(ctx)
	}
	if err != nil {
		_ = s.Close()
		if options.Access >= Read && Unavailable(err) {
			readable, reading := openOnFullDisk(ctx, options, path)
			if reading == nil {
				return readable, nil
			}
			err = fmt.Errorf("%w (%v)", err, reading) //nolint:errorlint // the first cause is the one to explain
		}
		return nil, explainSQLite(path, err)
	}
	s.noteFiles(path)
	return s, nil
}

// checkSnapshot reports whether a file that Snapshot wrote is an archive that this version can open.
func checkSnapshot(ctx context.Context, path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	db, err := sql.Open("sqlite", sqliteURI(path, "mode=ro&immutable=1"))
	if err != nil {
		return err
	}
	defer db.Close()
	file := &pool{db: db}
	if err := (&database{writer: file, reader: file}).checkFormat(ctx, file); err != nil {
		return err
	}
	if _, err := one(ctx, file, column[int], `SELECT count(*) FROM `+versionTable); err != nil {
		return errors.New("its database is empty")
	}
	return nil
}

func sqliteURI(path, query string) string {
	path = filepath.ToSlash(path)
	if !strings.HasPrefix(path, "/") {
		path = "/" + path // a Windows drive letter
	}
	uri := url.URL{Scheme: "file", Path: path, RawQuery: "_pragma=busy_timeout(20000)&" + query}
	return uri.String()
}

// explainSQLite adds what to do to the errors that an operator can do something about.
func explainSQLite(path string, err error) error {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return err
	}
	switch failure.Code() & 0xff {
	case sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT:
		return fmt.Errorf("%s is damaged or is not an archive: %w; restore a backup or choose another folder with --data", path, err)
	case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM:
		return fmt.Errorf("cannot write to %s: %w; fix its permissions or choose another folder with --data", path, err)
	case sqlite3.SQLITE_FULL:
		return fmt.Errorf("cannot write to %s: %w; free some space", path, err)
	case sqlite3.SQLITE_IOERR:
		return fmt.Errorf("cannot use %s: %w; its disk may be full or failing", path, err)
	}
	return err
}

// Exists reports whether a data folder holds a SQLite archive.
func Exists(dir string) bool { return exists(filepath.Join(dir, SQLiteFile)) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, os.ErrNotExist)
}
