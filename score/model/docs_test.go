package model

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

func TestTheManualHasTheModelsFigures(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join(testbed.Root(), "docs", "scores.md"))
	if err != nil {
		t.Fatal(err)
	}
	method := Describe()
	var wanted []string
	for _, c := range method.Grade.Components {
		wanted = append(wanted, fmt.Sprintf("| %s | %d%% | %d%% |", c.Name, c.PercentX402, c.PercentMCP))
	}
	for _, c := range method.Grade.Caps {
		wanted = append(wanted, fmt.Sprintf("| `%s` | %d |", c.ID, c.Limit))
	}
	for _, d := range method.Trust.Dimensions {
		wanted = append(wanted, fmt.Sprintf("| `%s` | %d%% |", d.ID, d.Percent))
	}
	for _, s := range method.Trust.States {
		wanted = append(wanted, fmt.Sprint(s.State, " ", s.Value))
	}
	for _, text := range wanted {
		if !strings.Contains(string(manual), text) {
			t.Errorf("docs/scores.md lacks %q", text)
		}
	}
}
