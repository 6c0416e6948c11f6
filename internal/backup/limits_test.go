package backup

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/store"
)

// The limit is lowered, since each file is synced to disk.
func TestABackupOfTooManyFilesIsRefused(t *testing.T) {
	backup := tarOf(store.SQLiteFile, "keys/a", "keys/b")
	if names, err := unpack(bytes.NewReader(backup), t.TempDir(), 3); err != nil || len(names) != 3 {
		t.Errorf("at the limit: %q, %v", names, err)
	}
	if _, err := unpack(bytes.NewReader(backup), t.TempDir(), 2); !errors.Is(err, errNoBackup) || !strings.Contains(err.Error(), "over 2 files") {
		t.Errorf("past the limit: %v", err)
	}
}
