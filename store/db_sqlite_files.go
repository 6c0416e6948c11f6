package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// ErrFileGone is returned once a SQLite file is no longer where it was opened.
var ErrFileGone = errors.New("was deleted, moved or replaced while it was open")

// noteFiles remembers which files are open. SQLite would go on writing to them, and report
// success, after they have lost their names.
func (s *database) noteFiles(path string) {
	s.files = map[string]fs.FileInfo{}
	for _, name := range []string{path, path + "-wal"} {
		if info, err := os.Stat(name); err == nil {
			s.files[name] = info
		}
	}
}

// CheckFiles gives ErrFileGone if the archive must be opened anew. It costs no query.
func (s *database) CheckFiles() error {
	for name, opened := range s.files {
		if info, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(opened, info) {
			return fmt.Errorf("%s %w", name, ErrFileGone)
		}
	}
	return nil
}

// detachLog folds the write-ahead log into the file that it belongs to, which SQLite does not do
// for one that has moved. Left as it is, the log would be missing from that file, and would be
// applied to whatever has taken its place.
func (s *database) detachLog() error {
	if s.CheckFiles() == nil || s.writer.db.Stats().OpenConnections == 0 {
		return nil
	}
	_, err := s.writer.db.ExecContext(context.Background(), `PRAGMA wal_checkpoint(TRUNCATE)`)
	return err
}
