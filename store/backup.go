package store

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcplookout/lookout/internal/file"
)

// KeysFolder is the ring's folder, in a data folder and in a backup alike.
const KeysFolder = "keys"

// BackupSummary says what a backup holds.
type BackupSummary struct {
	File  string `json:"file"`
	Bytes int64  `json:"bytes"`
	// Files are the paths inside it, relative to a data folder.
	Files []string `json:"files"`
}

// WriteBackup saves the archive, which may be in use, and the ring in dataDir. The file holds private
// keys, so only its owner can read it.
func WriteBackup(ctx context.Context, archive *Store, dataDir, path string) (BackupSummary, error) {
	// Beside the target: the system's temporary folder may be too small for an archive.
	scratch, err := os.MkdirTemp(filepath.Dir(path), ".lookout-backup-")
	if err != nil {
		return BackupSummary{}, fmt.Errorf("cannot write in %s: %w", filepath.Dir(path), errors.Unwrap(err))
	}
	defer os.RemoveAll(scratch)
	snapshot, err := filepath.Abs(filepath.Join(scratch, SQLiteFile))
	if err == nil {
		err = archive.Snapshot(ctx, snapshot)
	}
	if err != nil {
		return BackupSummary{}, err
	}
	summary := BackupSummary{File: path}
	err = file.Stream(path, 0o600, func(w io.Writer) (err error) {
		summary.Files, err = pack(ctx, w, snapshot, filepath.Join(dataDir, KeysFolder))
		return err
	})
	if err != nil {
		return BackupSummary{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return BackupSummary{}, err
	}
	summary.Bytes = info.Size()
	return summary, nil
}

// pack reads the ring after the snapshot, so that it has every key that the snapshot names. For the same
// reason it lists the ring's folder after reading the key document, which a rotation writes last.
func pack(ctx context.Context, w io.Writer, snapshot, ring string) (names []string, err error) {
	const document = "keys.json"
	zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // only a bad level fails
	out := tar.NewWriter(zipped)
	if err := add(ctx, out, snapshot, SQLiteFile); err != nil {
		return nil, err
	}
	if err := add(ctx, out, filepath.Join(ring, document), KeysFolder+"/"+document); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	entries, err := os.ReadDir(ring)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	names = []string{SQLiteFile}
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || strings.HasPrefix(name, ".") {
			continue // the lock, or an unfinished write
		}
		if names = append(names, KeysFolder+"/"+name); name != document {
			err = errors.Join(err, add(ctx, out, filepath.Join(ring, name), KeysFolder+"/"+name))
		}
	}
	return names, errors.Join(err, out.Close(), zipped.Close())
}

func add(ctx context.Context, out *tar.Writer, path, name string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := out.WriteHeader(&tar.Header{Name: name, Size: info.Size(), Mode: 0o600, ModTime: info.ModTime()}); err != nil {
		return err
	}
	_, err = io.Copy(out, interruptible{ctx, file})
	return err
}

type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}
