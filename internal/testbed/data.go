// Package testbed holds what tests share: loopback servers, databases and the public test data.
package testbed

import (
	"os"
	"path/filepath"
	"testing"
)

// Data returns the path of a file or folder of the public test data, which
// lies in ../shared/data beside the checkout. A CI machine that is known to
// lack it sets WITHOUT_TEST_DATA=true, and the test is skipped there too.
func Data(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "..", "shared", "data", filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		if os.Getenv("WITHOUT_TEST_DATA") == "true" {
			t.Skip("WITHOUT_TEST_DATA is set, and this test needs ../shared/data/" + name)
		}
		Missing(t, "the public test data (../shared/data/"+name+")")
	}
	return path
}

// startDir is the folder of the package under test, noted before any test can leave it.
var startDir, _ = os.Getwd()

// Root returns the top folder of the checkout. It does not ask runtime.Caller, whose paths
// -trimpath removes.
func Root() string {
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "checks.json")); err == nil {
			return dir
		}
	}
	panic("testbed: " + startDir + " is outside the checkout")
}

// Missing skips a test whose prerequisite is absent, or fails it under CI=true.
func Missing(t testing.TB, prerequisite string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("missing prerequisite: %s", prerequisite)
	}
	t.Skipf("missing prerequisite: %s", prerequisite)
}

// Slow skips a test that takes too long for CI, unless make test-all runs it.
func Slow(t testing.TB) {
	t.Helper()
	if !All() {
		t.Skip("slow: make test-all runs it")
	}
}

// All reports whether make test-all is running.
func All() bool { return os.Getenv("TEST_ALL") == "true" }
