package check

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe/hygiene"
	"github.com/mcplookout/lookout/probe/internal/wire"
	"github.com/mcplookout/lookout/toolset"
)

func TestFileAndCodeAgreeOnIDs(t *testing.T) {
	var inFile, inCode []string
	for _, c := range suite.Defined().Checks {
		if inFile = append(inFile, c.ID); c.Title == "" || c.VerifiedWhen == "" || c.Limits == "" || c.Remedy == "" {
			t.Errorf("%s is not fully defined", c.ID)
		}
	}
	for _, c := range table {
		inCode = append(inCode, string(c.id))
	}
	if diff := cmp.Diff(inFile, inCode); diff != "" {
		t.Errorf("%d checks (-file +code):\n%s", len(inCode), diff)
	}
}

// The probe's tests also hold each result that they see against the file.
func TestFileAndCodeAgreeOnReasons(t *testing.T) {
	var inCode, defined, used []string
	constant := regexp.MustCompile(`(?m)^\t\w+ +(?:Reason|Failure|CertificateProblem) += "(\w+)"`)
	for _, path := range []string{"reason.go", "../observation/exchange.go", "../observation/tls.go"} {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range constant.FindAllSubmatch(source, -1) {
			inCode = append(inCode, string(match[1]))
		}
	}
	for _, meaning := range suite.Defined().Reasons {
		defined = append(defined, meaning.Reason)
	}
	for _, c := range suite.Defined().Checks {
		used = append(used, c.Reasons...)
		for _, group := range c.ReasonGroups {
			used = append(used, suite.Defined().ReasonGroups[group]...)
		}
	}
	slices.Sort(defined)
	for name, reasons := range map[string][]string{"the code": inCode, "the checks' lists": used} {
		slices.Sort(reasons)
		if diff := cmp.Diff(defined, slices.Compact(reasons)); diff != "" {
			t.Errorf("reasons (-defined +in %s):\n%s", name, diff)
		}
	}
}

func TestFileAndCodeAgreeOnLimits(t *testing.T) {
	if depth := suite.Defined().Budget.Depth; depth != canon.MaxDepth {
		t.Errorf("depth %d", depth)
	}
	for tools, want := range map[int]error{suite.Defined().Budget.Tools: nil, suite.Defined().Budget.Tools + 1: toolset.ErrTooLarge} {
		if _, err := toolset.Parse([]byte("[" + strings.Repeat("{},", tools-1) + "{}]")); !errors.Is(err, want) {
			t.Errorf("%d tools: got %v, want %v", tools, err, want)
		}
	}
	if diff := cmp.Diff(suite.Defined().Revisions, append([]string{wire.Modern}, wire.LegacyRevisions()...)); diff != "" {
		t.Error(diff)
	}
}

func TestDocsAreCurrent(t *testing.T) {
	testbed.GeneratedPage(t, "checks.md", "Checks", renderDocs(suite.Defined()))
}

func renderDocs(d *suite.Definition) string {
	var b strings.Builder
	p := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	code := func(reason string) string { return "`" + reason + "`" }
	p("Every run has a result for each of the %d checks of suite %s. Results are never counted up or combined. [The probe](probe.md) describes what is sent.\n", len(d.Checks), d.Version)
	p("| State | Meaning |\n|---|---|")
	for _, state := range d.States {
		p("| `%s` | %s |", state.State, state.Text)
	}
	p("\nA result that is not `VERIFIED` has a [reason](#reasons), which is a stable key, and with it an `execution`. The `message` is for people and may be reworded.")
	p("\nRunning out of [budget](limits.md) gives `UNVERIFIED`, never `FAILED`.")
	p("\n## The checks")
	for _, c := range d.Checks {
		p("\n### `%s`\n\n- **Verified when:** %s\n- **Limits:** %s\n- **Remedy:** %s", c.ID, c.VerifiedWhen, c.Limits, c.Remedy)
		groups := ""
		if len(c.ReasonGroups) > 0 {
			groups = "; groups: " + strings.Join(c.ReasonGroups, ", ")
		}
		p("- **Reasons:** %s%s", enumerate(c.Reasons, len(c.Reasons), ", ", code), groups)
	}
	p("\n## Reasons\n\n| Reason | State | Execution | Group | Meaning |\n|---|---|---|---|---|")
	for _, m := range d.Reasons {
		group := ""
		for name, members := range d.ReasonGroups {
			if slices.Contains(members, m.Reason) {
				group = name
			}
		}
		p("| %s | `%s` | %s | %s | %s |", code(m.Reason), m.State, m.Execution, group, m.Text)
	}
	p("\n## Hygiene rules\n\n| Rule | Signal |\n|---|---|")
	for _, rule := range hygiene.Rules() {
		p("| `%s` | %s |", rule.ID, rule.Description)
	}
	return b.String()
}
