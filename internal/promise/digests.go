package promise

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"testing"
)

// Digests returns a fact for each file, which any edit of it breaks.
func Digests(t testing.TB, files fs.FS) (facts []string) {
	t.Helper()
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		facts = append(facts, fmt.Sprintf("%s %x", path, sha256.Sum256(content)))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return facts
}
