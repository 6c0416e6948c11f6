package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// e2e/install builds a tar.gz for real; it has no Windows binary to put in a zip.
func TestZipHoldsTheFilesWhateverTheirOrder(t *testing.T) {
	files := []file{{"lookout.exe", 0o755, []byte("binary")}, {"docs/install.md", 0o644, []byte("page")}}
	date := time.Date(2026, 1, 2, 3, 4, 6, 0, time.UTC)
	packed, err := packZip("top", files, date)
	if err != nil {
		t.Fatal(err)
	}
	if again, _ := packZip("top", []file{files[1], files[0]}, date); !bytes.Equal(again, packed) {
		t.Error("the order of the files changed the archive")
	}
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range files {
		content, err := fs.ReadFile(archive, "top/"+f.name)
		if err != nil {
			t.Fatal(err)
		}
		if info, _ := fs.Stat(archive, "top/"+f.name); !bytes.Equal(content, f.content) || info.Mode() != f.mode || !info.ModTime().Equal(date) {
			t.Errorf("%s came back as %q, %v", f.name, content, info)
		}
	}
}

func TestLicencesOfLinkedPackagesOnly(t *testing.T) {
	dir := t.TempDir()
	want := []string{"COPYING.LESSER", "LICENSE-3RD-PARTY.md", "NOTICE", "SQLITE-LICENSE", "a/License.txt", "a/b/PATENTS"}
	for _, name := range append([]string{"README.md", "license.go", "a/b/b.go", "unlinked/LICENSE"}, want...) {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := module{dir: dir, packageDirs: []string{filepath.Join(dir, "a", "b"), dir}}.licenceFiles()
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
