package testbed

import (
	"os"
	"path/filepath"
	"testing"
)

// UpdatingDocs reports whether make docs is running.
func UpdatingDocs() bool { return os.Getenv("UPDATE_DOCS") == "true" }

// GeneratedPage holds a page of docs/reference to what the code says, or under make docs writes it.
func GeneratedPage(t testing.TB, name, title, body string) {
	t.Helper()
	path := filepath.Join(Root(), "docs", "reference", name)
	want := "# " + title + "\n\n<!-- Generated from the code by make docs. -->\n\n" + body
	if UpdatingDocs() {
		Check(os.WriteFile(path, []byte(want), 0o644))
	}
	if got, _ := os.ReadFile(path); string(got) != want {
		t.Errorf("docs/reference/%s is out of date; run make docs", name)
	}
}
