package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/mcplookout/lookout/internal/fsck"
	"github.com/mcplookout/lookout/internal/store"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/observatory"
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
		testbed.Must(Write(t.Context(), s.Archive, s.Dir, file))
		if left := testbed.Must(os.ReadDir(filepath.Dir(file))); len(left) != 1 {
			t.Errorf("left behind: %v", left)
		}
		if mode := testbed.Must(os.Stat(file)).Mode(); mode&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("the backup has mode %v", mode)
		}
		testbed.Must(Restore(t.Context(), file, dir))
		restored := observatory.NewStation(t, store.Options{Dir: dir})
		report := testbed.Must(fsck.Run(t.Context(), restored.Archive, restored.Ring, func(_, _ int64) {}))
		if !report.Sound || len(report.Notes) > 0 || report.Checked.Runs < 3 {
			t.Errorf("%+v", report)
		}
		if _, err := Restore(t.Context(), file, dir); err == nil || !strings.Contains(err.Error(), "already holds") {
			t.Errorf("restoring over an archive: %v", err)
		}
	}
}

func TestADamagedBackupRestoresNothing(t *testing.T) {
	s := observatory.NewStation(t, store.Options{})
	file := filepath.Join(t.TempDir(), "backup")
	testbed.Must(Write(t.Context(), s.Archive, s.Dir, file))
	whole := testbed.Must(os.ReadFile(file))
	flipped := func(at int) []byte {
		data := bytes.Clone(whole)
		data[at] ^= 0x10
		return data
	}
	for name, data := range map[string][]byte{
		"empty":          nil,
		"cut short":      whole[:len(whole)/2],
		"a flipped bit":  flipped(len(whole) / 2),
		"a bad checksum": flipped(len(whole) - 6),
		"no archive":     tarOf("keys/keys.json"),
		"a way out":      tarOf(store.SQLiteFile, "keys/../../out"),
	} {
		dir := t.TempDir()
		testbed.Check(os.WriteFile(file, data, 0o600))
		_, err := Restore(t.Context(), file, dir)
		if left := testbed.Must(os.ReadDir(dir)); !errors.Is(err, errNoBackup) || len(left) > 0 {
			t.Errorf("%s: %v, leaving %v", name, err, left)
		}
	}
}

func tarOf(names ...string) []byte {
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	out := tar.NewWriter(zipped)
	for _, name := range names {
		testbed.Check(out.WriteHeader(&tar.Header{Name: name}))
	}
	testbed.Check(errors.Join(out.Close(), zipped.Close()))
	return data.Bytes()
}
