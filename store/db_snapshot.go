package store

import (
	"context"
	"errors"
	"fmt"
)

// Snapshot writes a SQLite archive, as it is at one moment, to a new file. Writers go on meanwhile.
func (s *Store) Snapshot(ctx context.Context, path string) error {
	if s.postgres {
		return errors.New("this archive is in PostgreSQL; back it up with pg_dump, and then copy the keys folder")
	}
	if _, err := s.reader.db.ExecContext(ctx, `VACUUM INTO $1`, path); err != nil {
		return fmt.Errorf("copying the archive: %w", err)
	}
	return nil
}
