package store

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/mcplookout/lookout/internal/file"
)

// RestoreBackup unpacks a backup into a data folder that has no archive and no ring. Nothing appears
// there until the whole backup has been read and its checksum holds.
func RestoreBackup(ctx context.Context, file, dataDir string) (BackupSummary, error) {
	// SQLite would replay an old write-ahead log into the restored file.
	for _, name := range []string{SQLiteFile, SQLiteFile + "-wal", KeysFolder} {
		if _, err := os.Lstat(filepath.Join(dataDir, name)); err == nil {
			return BackupSummary{}, fmt.Errorf("%s already holds %s; move the folder away, or restore into another with --data", dataDir, name)
		}
	}
	in, err := os.Open(file)
	if err != nil {
		return BackupSummary{}, err
	}
	defer in.Close()
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return BackupSummary{}, err
	}
	scratch, err := os.MkdirTemp(dataDir, ".restore-")
	if err != nil {
		return BackupSummary{}, err
	}
	defer os.RemoveAll(scratch)

	summary := BackupSummary{File: file}
	if summary.Files, err = unpack(interruptible{ctx, in}, scratch, maxFiles); err != nil {
		return BackupSummary{}, fmt.Errorf("restoring %s: %w", file, cmp.Or(ctx.Err(), err))
	}
	if err := checkSnapshot(ctx, filepath.Join(scratch, SQLiteFile)); err != nil {
		return BackupSummary{}, fmt.Errorf("restoring %s: %w", file, err)
	}
	if summary.Bytes, err = in.Seek(0, io.SeekEnd); err != nil {
		summary.Bytes = 0 // a pipe
	}
	// The ring goes first, so that the archive is never there without it.
	for _, name := range []string{KeysFolder, SQLiteFile} {
		if err := os.Rename(filepath.Join(scratch, name), filepath.Join(dataDir, name)); err != nil {
			return BackupSummary{}, err
		}
	}
	return summary, nil
}

var errNoBackup = errors.New("it is not a whole, undamaged file from 'lookout backup'")

const (
	// An archive is mostly compressed already, so only a small one shrinks much.
	maxExpansion, expansionSlack = 100, 64 << 20
	maxFiles                     = 10_000
	maxKeyFile                   = 16 << 20
)

var errExpands = fmt.Errorf("it expands over %d times, which no backup does", maxExpansion)

func unpack(from io.Reader, dir string, mostFiles int) (names []string, err error) {
	if err := os.Mkdir(filepath.Join(dir, KeysFolder), 0o700); err != nil {
		return nil, err
	}
	source := &meter{Reader: from}
	unzipped, err := gzip.NewReader(source)
	if err != nil {
		return nil, errNoBackup
	}
	// Both layers can expand: tar does for a sparse file.
	stream := &expanding{from: unzipped, source: source}
	in := tar.NewReader(stream)
	content := &expanding{from: in, source: source}
	for {
		entry, err := in.Next()
		switch {
		case errors.Is(err, io.EOF):
			// The checksum follows the last entry.
			if _, err = io.Copy(io.Discard, stream); err == nil && !slices.Contains(names, SQLiteFile) {
				err = errNoBackup
			}
			return names, err
		case errors.Is(err, errExpands):
			return nil, err
		case err != nil || entry.Typeflag != tar.TypeReg || slices.Contains(names, entry.Name):
			return nil, errNoBackup
		case !belongs(entry.Name):
			return nil, fmt.Errorf("%w, or is from a newer version: it holds %+.80q", errNoBackup, entry.Name)
		case len(names) == mostFiles || entry.Name != SQLiteFile && entry.Size > maxKeyFile:
			return nil, fmt.Errorf("%w: it holds over %d files, or a key file of over %d MiB", errNoBackup, mostFiles, maxKeyFile>>20)
		}
		err = file.Stream(filepath.Join(dir, filepath.FromSlash(entry.Name)), 0o600, func(w io.Writer) error {
			_, err := io.Copy(w, content)
			return err
		})
		for _, ofTheBackup := range []error{errExpands, errNoBackup} {
			if errors.Is(err, ofTheBackup) {
				return nil, ofTheBackup
			}
		}
		if err != nil {
			return nil, err
		}
		names = append(names, entry.Name)
	}
}

func belongs(name string) bool {
	_, err := filepath.Localize(name)
	return err == nil && (name == SQLiteFile || path.Dir(name) == KeysFolder)
}

// meter counts the bytes that are read.
type meter struct {
	io.Reader
	read int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.read += int64(n)
	return n, err
}

// expanding reads what a source unpacks to. Its errors tell a failure to read the backup from a
// failure to write what it holds.
type expanding struct {
	from   io.Reader
	source *meter
	read   int64
}

func (e *expanding) Read(p []byte) (int, error) {
	n, err := e.from.Read(p)
	switch e.read += int64(n); {
	case errors.Is(err, errExpands) || e.read > expansionSlack+maxExpansion*e.source.read:
		return n, errExpands
	case err != nil && !errors.Is(err, io.EOF):
		return n, errNoBackup
	}
	return n, err
}
