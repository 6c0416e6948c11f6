package store

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

// The limit is lowered, since each file is synced to disk.
func TestABackupOfTooManyFilesIsRefused(t *testing.T) {
	backup := TarOf(SQLiteFile, "keys/a", "keys/b")
	if names, err := unpack(bytes.NewReader(backup), t.TempDir(), 3); err != nil || len(names) != 3 {
		t.Errorf("at the limit: %q, %v", names, err)
	}
	if _, err := unpack(bytes.NewReader(backup), t.TempDir(), 2); !errors.Is(err, errNoBackup) || !strings.Contains(err.Error(), "over 2 files") {
		t.Errorf("past the limit: %v", err)
	}
}

// The other tests of backups need a whole observatory, so they stand outside the package.
var ErrNoBackup = errNoBackup

func TarOf(names ...string) []byte {
	var data bytes.Buffer
	zipped := gzip.NewWriter(&data)
	out := tar.NewWriter(zipped)
	for _, name := range names {
		testbed.Check(out.WriteHeader(&tar.Header{Name: name}))
	}
	testbed.Check(errors.Join(out.Close(), zipped.Close()))
	return data.Bytes()
}
