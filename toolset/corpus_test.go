package toolset_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/toolset"
)

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func parse[T string | []byte](t testing.TB, saved T) *toolset.List {
	t.Helper()
	list, err := toolset.Parse([]byte(saved))
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestRealListsGiveTheIndependentFingerprints(t *testing.T) {
	rows := strings.Split(strings.TrimSpace(string(readFile(t, testbed.Data(t, "tools/fingerprints.tsv")))), "\n")[1:]
	if len(rows) != 853 {
		t.Fatalf("%d lists, want 853", len(rows))
	}
	defective := 0
	for _, row := range rows {
		file, want, _ := strings.Cut(row, "\t")
		list := parse(t, readFile(t, filepath.Join(testbed.Data(t, "tools/lists"), file)))
		prints := list.Fingerprints()
		if got := prints.Toolset.Digest + "\t" + prints.Schema.Digest + "\t" + prints.Surface.Digest; got != want {
			t.Errorf("%s: got %v, want %s", file, prints, want)
		}
		if parse(t, list.Marshal()).Fingerprints() != prints {
			t.Errorf("%s: saving the list changed its fingerprints", file)
		}
		if defects, _ := list.Inspect(); len(defects) > 0 {
			defective++
			t.Log(file, defects[0])
		}
	}
	// Four lack the root type, and one has properties that are not schemas.
	if defective != 5 {
		t.Errorf("%d lists have defects, want 5", defective)
	}
}
