// Package testbed holds what tests share: loopback servers, databases and the public test data.
package testbed

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Data returns the path of a file or folder of the public test data, which
// lies in ../shared/data beside the checkout.
func Data(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "..", "shared", "data", filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		Missing(t, "the public test data (../shared/data/"+name+")")
	}
	return path
}

// Root returns the top folder of the checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Missing skips a test whose prerequisite is absent, or fails it under CI=true.
func Missing(t testing.TB, prerequisite string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("missing prerequisite: %s", prerequisite)
	}
	t.Skipf("missing prerequisite: %s", prerequisite)
}
