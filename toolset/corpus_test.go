package toolset_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/toolset"
)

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

func TestRealPairsDifferExactlyWhenTheirSurfacesDo(t *testing.T) {
	folders, err := filepath.Glob(filepath.Join(testbed.Data(t, "tools/pairs"), "*"))
	if err != nil || len(folders) != 91 {
		t.Fatalf("%d pairs, want 91 (%v)", len(folders), err)
	}
	for _, folder := range folders {
		before := parse(t, readFile(t, filepath.Join(folder, "before.json")))
		after := parse(t, readFile(t, filepath.Join(folder, "after.json")))
		for _, lists := range [][2]*toolset.List{{before, after}, {after, before}, {after, after}} {
			changes := diff(t, lists[0], lists[1])
			if same := lists[0].Fingerprints().Surface == lists[1].Fingerprints().Surface; same != (len(changes) == 0) {
				t.Errorf("%s: same surface is %t, with %d changes", filepath.Base(folder), same, len(changes))
			}
			for _, change := range changes {
				if strings.Contains(change.Summary, "too ") {
					t.Errorf("%s: a real pair met a limit: %s", filepath.Base(folder), change.Summary)
				}
			}
		}
	}
}
