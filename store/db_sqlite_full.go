package store

import (
	"context"
	"database/sql"
	"errors"
)

// openOnFullDisk opens a SQLite archive without writing a byte. The usual way fails there for want of the
// shared index of the write-ahead log, which SQLite then builds in memory.
func openOnFullDisk(ctx context.Context, options Options, path string) (*Store, error) {
	db, err := sql.Open("sqlite", sqliteURI(path, "mode=ro&readonly_shm=1&_pragma=cache_size(-4096)"))
	if err != nil {
		return nil, err
	}
	shared := &pool{db: db, cache: true}
	s := newStore(&database{writer: shared, reader: shared, options: options})
	if err = s.checkFormat(ctx, shared); err == nil && options.Access != Copy {
		var stored int
		if stored, err = one(ctx, shared, column[int], `SELECT max(version_id) FROM `+versionTable); err == nil && stored < format {
			err = errors.New("until it is migrated, the archive can only be backed up")
		}
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}
