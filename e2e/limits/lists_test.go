package limits

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/costly"
)

func listsFile(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "list.json")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// With a baseline, check does all that diff does, and more.
func TestTheCostliestListsAreCheckedAndCompared(t *testing.T) {
	testbed.Slow(t)
	formats := map[string][]string{"wide object": {"--json"}, "control characters": nil, "nested containers": {"--json"}, "reference cycles": nil}
	for _, shape := range costly.Shapes() {
		format, usually := formats[shape.Name]
		if !usually && !testbed.All() {
			continue
		}
		t.Run(shape.Name, func(t *testing.T) {
			t.Parallel()
			before, after := shape.Lists(100)
			saved := filepath.Join(t.TempDir(), "saved.json")
			out := capped(t).Exits(1, slices.Concat([]string{"check", listsFile(t, after), "--baseline", listsFile(t, before), "--save", saved}, format)...)
			if !strings.Contains(out, "The whole list was read and is valid") || !strings.Contains(out, "What a model is shown differs") {
				t.Errorf("got %.3000s", out)
			}
			if info, err := os.Stat(saved); err != nil || info.Size() > 16<<20 {
				t.Errorf("no list was saved that can be read again: %v", err)
			}
		})
	}
}

func TestAListBeyondALimitIsRefused(t *testing.T) {
	tools := func(n int, more string) string {
		return `{"tools":[` + strings.Repeat(`{"name":"t","inputSchema":{"type":"object"}},`, n-1) + `{"name":"t","inputSchema":{"type":"object"` + more + `}}]}`
	}
	padded := func(size int) string { return tools(1, "") + strings.Repeat(" ", size-len(tools(1, ""))) }
	nested := func(levels int) string {
		return tools(1, `,"default":`+strings.Repeat("[", levels-4)+strings.Repeat("]", levels-4))
	}
	values := func(n int) string { return tools(1, `,"default":[`+strings.Repeat("0,", n-8)+"0]") }
	for refusal, c := range map[string]struct {
		build func(int) string
		limit int
	}{
		"larger than the limit of 16 MiB":             {padded, 16 << 20},
		"5001 tools, and the limit is 5000":           {func(n int) string { return tools(n, "") }, 5000},
		"deeper than Lookout's limit of 128":          {nested, 128},
		"more values than Lookout's limit of 1000000": {values, 1_000_000},
	} {
		t.Run(refusal, func(t *testing.T) {
			t.Parallel()
			lookout := capped(t)
			within, beyond := listsFile(t, []byte(c.build(c.limit))), listsFile(t, []byte(c.build(c.limit+1)))
			lookout.Run("check", within)
			for _, args := range [][]string{{"check", beyond}, {"check", within, "--baseline", beyond}, {"diff", beyond, within}} {
				cmd := lookout.Command(args...)
				out, _ := cmd.CombinedOutput()
				if cmd.ProcessState.ExitCode() != 2 || !bytes.Contains(out, []byte(refusal)) || bytes.Contains(out, []byte("FAILED")) {
					t.Errorf("%v: %v: %.1000s", args, cmd.ProcessState, out)
				}
			}
		})
	}
}

// listsEndless reads as spaces without end.
type listsEndless struct{}

func (listsEndless) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte(" "), len(p))), nil
}

func TestEndlessStandardInputIsRefused(t *testing.T) {
	t.Parallel()
	cmd := capped(t).Command("check", "-")
	cmd.Stdin = io.MultiReader(strings.NewReader("["), listsEndless{})
	if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !bytes.Contains(out, []byte("standard input: it is larger than the limit of 16 MiB")) {
		t.Errorf("%v: %s", cmd.ProcessState, out)
	}
}
