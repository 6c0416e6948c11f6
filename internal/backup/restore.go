package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/mcplookout/lookout/internal/atomicfile"
	"github.com/mcplookout/lookout/internal/store"
)

// Restore unpacks a backup into a data folder that has no archive and no ring. Nothing appears
// there until the whole backup has been read and its checksum holds.
func Restore(ctx context.Context, file, dataDir string) (Summary, error) {
	// SQLite would replay an old write-ahead log into the restored file.
	for _, name := range []string{store.SQLiteFile, store.SQLiteFile + "-wal", KeysFolder} {
		if _, err := os.Lstat(filepath.Join(dataDir, name)); err == nil {
			return Summary{}, fmt.Errorf("%s already holds %s; move the folder away, or restore into another with --data", dataDir, name)
		}
	}
	in, err := os.Open(file)
	if err != nil {
		return Summary{}, err
	}
	defer in.Close()
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return Summary{}, err
	}
	scratch, err := os.MkdirTemp(dataDir, ".restore-")
	if err != nil {
		return Summary{}, err
	}
	defer os.RemoveAll(scratch)

	summary := Summary{File: file}
	if summary.Files, err = unpack(interruptible{ctx, in}, scratch); err != nil {
		return Summary{}, fmt.Errorf("restoring %s: %w", file, err)
	}
	if err := store.CheckSnapshot(ctx, filepath.Join(scratch, store.SQLiteFile)); err != nil {
		return Summary{}, fmt.Errorf("restoring %s: %w", file, err)
	}
	if summary.Bytes, err = in.Seek(0, io.SeekEnd); err != nil {
		summary.Bytes = 0 // a pipe
	}
	// The ring goes first, so that the archive is never there without it.
	for _, name := range []string{KeysFolder, store.SQLiteFile} {
		if err := os.Rename(filepath.Join(scratch, name), filepath.Join(dataDir, name)); err != nil {
			return Summary{}, err
		}
	}
	return summary, nil
}

var errNoBackup = errors.New("it is not a whole, undamaged file from 'lookout backup'")

func unpack(from io.Reader, dir string) (names []string, err error) {
	if err := os.Mkdir(filepath.Join(dir, KeysFolder), 0o700); err != nil {
		return nil, err
	}
	unzipped, err := gzip.NewReader(from)
	if err != nil {
		return nil, errNoBackup
	}
	in := tar.NewReader(blamed{unzipped})
	for {
		entry, err := in.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil || entry.Typeflag != tar.TypeReg || !belongs(entry.Name) {
			return nil, errNoBackup
		}
		err = atomicfile.Stream(filepath.Join(dir, filepath.FromSlash(entry.Name)), 0o600, func(w io.Writer) error {
			_, err := io.Copy(w, in)
			return err
		})
		if errors.Is(err, errNoBackup) {
			return nil, errNoBackup
		} else if err != nil {
			return nil, err
		}
		names = append(names, entry.Name)
	}
	// The checksum follows the last entry.
	if _, err := io.Copy(io.Discard, unzipped); err != nil || !slices.Contains(names, store.SQLiteFile) {
		return nil, errNoBackup
	}
	return names, nil
}

func belongs(name string) bool {
	_, err := filepath.Localize(name)
	return err == nil && (name == store.SQLiteFile || path.Dir(name) == KeysFolder)
}

// blamed tells a failure to read the backup from a failure to write what it holds.
type blamed struct{ io.Reader }

func (r blamed) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = errors.Join(errNoBackup, err)
	}
	return n, err
}
