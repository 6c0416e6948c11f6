package toolset_test

import (
	"os"

	"github.com/mcplookout/lookout/toolset"
)

// failer is what testing.TB and rapid.T have in common.
type failer interface {
	Helper()
	Fatal(args ...any)
}

func readFile(t failer, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func parse[T string | []byte](t failer, saved T) *toolset.List {
	t.Helper()
	list, err := toolset.Parse([]byte(saved))
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func diff(t failer, before, after *toolset.List) []toolset.Change {
	t.Helper()
	changes, err := toolset.Diff(before, after)
	if err != nil {
		t.Fatal(err)
	}
	return changes
}
