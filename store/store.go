// Package store is the archive: listings, endpoints, runs, events and the log, on SQLite or
// PostgreSQL. It is the only package with SQL.
//
// The schema is in migrations. Files are named by subject:
//
//   - db_*: opening, migrating and querying either database, and copying an archive.
//   - listing*, endpoint, directory, search*: what is watched, and how it is found.
//   - schedule, turn, host_wishes, duty, queue: whose turn it is.
//   - run*, blob*, event: what was seen.
//   - baseline, correction, log: what was signed beside runs, and the transparency log.
//   - claim*, alert, resource*, inflow, score_*: the tables of one feature each.
//   - audit: the reads behind fsck.
//
// A type that is stored as JSON may gain members. None may be renamed, retyped or given a new meaning.
package store

import (
	"context"
	"errors"
	"io/fs"
	"sync"
)

// ErrNotFound is returned when the one thing asked for is not in the archive.
var ErrNotFound = errors.New("not in the archive")

// ErrDamaged is returned when stored bytes are not what was written.
var ErrDamaged = errors.New("stored data is damaged (lookout fsck names the damage)")

// Options says where the archive is.
type Options struct {
	// Dir is the data folder. It holds the SQLite file, and is made on first use.
	Dir string
	// PostgresURL, when set, is used in place of the SQLite file.
	PostgresURL string
}

// Store is an open archive. It is safe for concurrent use, and beside other processes.
type Store struct {
	// On SQLite the writer is a single connection; on PostgreSQL both are one pool.
	writer, reader *pool
	postgres       bool
	options        Options
	files          map[string]fs.FileInfo // those of SQLite, by path
	commits        commitGroup
	settings       sync.Map // name to recentSetting
}

// Open opens the archive, making or migrating it as needed.
func Open(ctx context.Context, options Options) (*Store, error) {
	if options.PostgresURL != "" {
		return openPostgres(ctx, options)
	}
	return openSQLite(ctx, options)
}

// Close closes the archive.
func (s *Store) Close() error {
	// The writer goes last: only it can fold SQLite's write-ahead log into the file.
	return errors.Join(s.reader.db.Close(), s.detachLog(), s.writer.db.Close())
}

// Ping reports whether the archive can be read, and is still of this version's format.
func (s *Store) Ping(ctx context.Context) error {
	current, err := one(ctx, s.reader, column[bool], `SELECT `+formatIsKnown, format)
	if err == nil && !current {
		return errMigrated
	}
	return errors.Join(err, s.CheckFiles())
}

// dialect picks the SQL for the database in use.
func (s *Store) dialect(sqlite, postgres string) string {
	if s.postgres {
		return postgres
	}
	return sqlite
}

func (s *Store) forUpdate() string { return s.dialect("", " FOR UPDATE") }
