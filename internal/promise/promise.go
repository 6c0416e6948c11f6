// Package promise holds a build to what earlier releases offered. Only tests import it.
//
// An interface is flattened into facts, one a line, and its record lies in the folder "record".
// A record only grows.
package promise

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

// Hold fails a test if a recorded fact is no longer among the facts, or if a new one is not yet
// recorded. Under PROMISE=record it adds the new ones. Nothing here removes a line.
func Hold(t testing.TB, name string, facts []string) {
	t.Helper()
	path := filepath.Join(testbed.Root(), "internal", "promise", "record", name+".txt")
	if err := hold(path, facts, os.Getenv("PROMISE") == "record"); err != nil {
		t.Errorf("record/%s.txt: %v", name, err)
	}
}

func hold(path string, facts []string, record bool) error {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	broken, added := without(recorded, facts), without(facts, recorded)
	switch {
	case len(broken) > 0:
		return errors.New("a release promised what no longer holds:" + listed("- ", broken) + listed("+ ", added))
	case len(added) == 0:
		return nil
	case !record:
		return errors.New("this is new; if it can be kept for good, run make promise:" + listed("+ ", added))
	}
	all := slices.Sorted(slices.Values(append(recorded, added...)))
	return os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o644)
}

// without returns the lines that are not among the others, sorted and each once.
func without(lines, others []string) []string {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(lines))), func(line string) bool {
		_, found := slices.BinarySearch(others, line)
		return found
	})
}

func listed(mark string, lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString("\n" + mark + line)
	}
	return text.String()
}
