package store_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/fsck"
)

func TestABackupOfABusyArchiveRestoresSound(t *testing.T) {
	s := observatory.NewStation(t, store.Options{})
	s.Grow(3)
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		for range 10 {
			s.Rotate()
			s.Grow(2)
		}
	})
	for range 3 {
		file, dir := filepath.Join(t.TempDir(), "my backup #1.tar.gz"), filepath.Join(t.TempDir(), "data")
		testbed.Must(store.WriteBackup(t.Context(), s.Archive, s.Dir, file))
		if left := testbed.Must(os.ReadDir(filepath.Dir(file))); len(left) != 1 {
			t.Errorf("left behind: %v", left)
		}
		if mode := testbed.Must(os.Stat(file)).Mode(); mode&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("the backup has mode %v", mode)
		}
		testbed.Must(store.RestoreBackup(t.Context(), file, dir))
		restored := observatory.NewStation(t, store.Options{Dir: dir})
		report := testbed.Must(fsck.Run(t.Context(), restored.Archive, restored.Ring, func(_, _ int64) {}))
		if !report.Sound || len(report.Notes) > 0 || report.Checked.Runs < 3 {
			t.Errorf("%+v", report)
		}
		if _, err := store.RestoreBackup(t.Context(), file, dir); err == nil || !strings.Contains(err.Error(), "already holds") {
			t.Errorf("restoring over an archive: %v", err)
		}
	}
}

func TestADamagedBackupRestoresNothing(t *testing.T) {
	s := observatory.NewStation(t, store.Options{})
	file := filepath.Join(t.TempDir(), "backup")
	testbed.Must(store.WriteBackup(t.Context(), s.Archive, s.Dir, file))
	whole := testbed.Must(os.ReadFile(file))
	flipped := func(at int) []byte {
		data := bytes.Clone(whole)
		data[at] ^= 0x10
		return data
	}
	// Some bits of a compressed stream can flip without changing what it holds.
	middle := len(whole) / 2
	for intact(flipped(middle)) {
		middle++
	}
	for name, data := range map[string][]byte{
		"empty":          nil,
		"cut short":      whole[:len(whole)/2],
		"a flipped bit":  flipped(middle),
		"a bad checksum": flipped(len(whole) - 6),
		"no archive":     store.TarOf("keys/keys.json"),
		"a way out":      store.TarOf(store.SQLiteFile, "keys/../../out"),
	} {
		dir := t.TempDir()
		testbed.Check(os.WriteFile(file, data, 0o600))
		_, err := store.RestoreBackup(t.Context(), file, dir)
		if left := testbed.Must(os.ReadDir(dir)); !errors.Is(err, store.ErrNoBackup) || len(left) > 0 {
			t.Errorf("%s: %v, leaving %v", name, err, left)
		}
	}
}

func intact(zipped []byte) bool {
	_, err := io.Copy(io.Discard, testbed.Must(gzip.NewReader(bytes.NewReader(zipped))))
	return err == nil
}
