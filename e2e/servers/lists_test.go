package servers

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/toolset"
)

func TestARealListFailsOnlyIfTheOfficialClientRefusesIt(t *testing.T) {
	t.Parallel()
	folder := testbed.Data(t, "tools/lists")
	cmd := harness.Node(t, "testdata/refused.js", folder)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	refused, files, failed := strings.Fields(string(out)), testbed.Must(os.ReadDir(folder)), 0
	for _, file := range files {
		defects, notes := testbed.Must(toolset.Parse(testbed.Must(os.ReadFile(filepath.Join(folder, file.Name()))))).Inspect()
		switch isRefused := slices.Contains(refused, file.Name()); {
		case len(defects) > 0 && !isRefused:
			t.Errorf("%s: the client accepts %v", file.Name(), defects)
		case len(defects) > 0:
			failed++
		case isRefused && len(notes) == 0:
			t.Errorf("%s: the client refuses it, and there is not even a note", file.Name())
		}
	}
	t.Logf("of %d lists, the client refuses %d, and %d fail", len(files), len(refused), failed)
	if failed == 0 {
		t.Error("no list was defective, so this shows nothing")
	}
}
