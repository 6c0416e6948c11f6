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
	"slices"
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
	// The ring comes second, so that it has every key that the snapshot names.
	ring, err := readRing(filepath.Join(dataDir, KeysFolder))
	if err != nil {
		return BackupSummary{}, fmt.Errorf("reading the key ring: %w", err)
	}

	summary := BackupSummary{File: path, Files: []string{SQLiteFile}}
	err = file.Stream(path, 0o600, func(w io.Writer) error {
		zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // only a bad level fails
		out := tar.NewWriter(zipped)
		if err := add(ctx, out, snapshot, SQLiteFile); err != nil {
			return err
		}
		for _, file := range ring {
			name := KeysFolder + "/" + file.name
			if err := out.WriteHeader(header(name, int64(len(file.data)), file.info)); err != nil {
				return err
			}
			if _, err := out.Write(file.data); err != nil {
				return err
			}
			summary.Files = append(summary.Files, name)
		}
		return errors.Join(out.Close(), zipped.Close())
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

type ringFile struct {
	name string
	data []byte
	info fs.FileInfo
}

// readRing reads the folder again if a rotation added a file meanwhile.
func readRing(dir string) ([]ringFile, error) {
	for {
		names, err := ringNames(dir)
		if err != nil {
			return nil, err
		}
		files := make([]ringFile, len(names))
		for i, name := range names {
			files[i].name = name
			if files[i].info, err = os.Stat(filepath.Join(dir, name)); err == nil {
				files[i].data, err = os.ReadFile(filepath.Join(dir, name))
			}
			if err != nil {
				return nil, err
			}
		}
		if again, err := ringNames(dir); err != nil || slices.Equal(again, names) {
			return files, err
		}
	}
}

// ringNames leaves out the lock and unfinished writes, whose names start with a dot.
func ringNames(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names, err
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
	if err := out.WriteHeader(header(name, info.Size(), info)); err != nil {
		return err
	}
	_, err = io.Copy(out, interruptible{ctx, file})
	return err
}

func header(name string, size int64, info fs.FileInfo) *tar.Header {
	return &tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: info.ModTime()}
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
