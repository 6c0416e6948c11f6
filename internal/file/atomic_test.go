package file

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestAFailedWriteLeavesTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	if err := Write(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := Stream(path, 0o600, func(w io.Writer) error {
		_, _ = io.WriteString(w, "half")
		return io.ErrUnexpectedEOF
	})
	data, _ := os.ReadFile(path)
	entries, _ := os.ReadDir(dir)
	if !errors.Is(err, io.ErrUnexpectedEOF) || string(data) != "old" || len(entries) != 1 {
		t.Errorf("error %v, content %q, %d files", err, data, len(entries))
	}
	if Write(dir, nil, 0o600) == nil {
		t.Error("a folder was replaced")
	}
}
