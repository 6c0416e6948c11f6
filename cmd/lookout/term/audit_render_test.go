package term

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/client/lock"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/compat"
	"github.com/mcplookout/lookout/probe/hygiene"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/toolset"
)

const unruly = "a|b\n# MARK `x` ``` \x1b[2J [MARK](https://a.test) {0} <img src=MARK> @MARK"

func unrulyReport() *lock.Report {
	quoted, _ := json.Marshal(unruly)
	return &lock.Report{
		ExitStatus: 1,
		Problems:   []config.Problem{{File: "a b#c.json", Message: unruly}},
		Servers: []lock.Server{{
			Name: unruly, Message: unruly, Status: lock.Changed, Sources: []lock.Source{{File: ".mcp.json", Line: 7}, {File: "/etc/x.json", Line: 2}},
			Findings: []lock.Finding{
				{Rule: "description_changed", Effect: lock.Fails, Change: &toolset.Change{Tool: unruly, Path: "description", After: quoted}},
				{Rule: "command_changed", Effect: lock.Excepted, Exception: unruly, After: unruly},
			},
		}},
	}
}

func TestOthersTextStaysText(t *testing.T) {
	var text, markdown strings.Builder
	Audit(&text, unrulyReport())
	if strings.Contains(text.String(), "\x1b") || strings.Contains(text.String(), "\n# MARK") {
		t.Errorf("in the terminal:\n%s", &text)
	}

	if err := AuditMarkdown(&markdown, unrulyReport()); err != nil {
		t.Fatal(err)
	}
	code := regexp.MustCompile("(?m)```` .*? ````|^    .*")
	if rest := code.ReplaceAllString(markdown.String(), ""); strings.Contains(rest, "MARK") || !strings.Contains(markdown.String(), "| ```` a\\|b # MARK") {
		t.Errorf("outside code in Markdown:\n%s", rest)
	}
}

func TestOthersTextStaysTextInTheReportsOfCheckAndDiff(t *testing.T) {
	quoted, _ := json.Marshal(unruly)
	changes := []toolset.Change{{Kind: toolset.DescriptionChanged, Tool: unruly, Path: unruly, After: quoted}}
	run := Run{
		Target: unruly, Facts: &report.Facts{}, Stderr: new(unruly), Server: &check.Server{Name: unruly}, Changes: changes,
		Checks:       []check.Result{{ID: check.ToolsList, State: check.Failed, Message: unruly}, {ID: check.ToolDescriptionHygiene, State: check.ObservedRisk}, {ID: check.ClientCompatibility, State: check.ObservedRisk}},
		Incompatible: []compat.Finding{{Rule: "a", Tool: unruly, Path: unruly}},
		Notes:        []check.Note{{Message: unruly}},
		Findings:     []hygiene.Finding{{Rule: "a", Tool: unruly, Path: unruly}},
	}
	comparison, o := Comparison{Changes: changes, Sides: [2]string{unruly, unruly}}, Outcome{Status: 1, Trouble: "trouble"}
	var markdown, sarif strings.Builder
	if err := errors.Join(RunMarkdown(&markdown, run, o), ComparisonMarkdown(&markdown, comparison, o), RunSARIF(&sarif, run, o), ComparisonSARIF(&sarif, comparison, o)); err != nil {
		t.Fatal(err)
	}
	code := regexp.MustCompile("(?m)```` .*? ````|^    .*")
	if rest := code.ReplaceAllString(markdown.String(), ""); strings.Contains(rest, "MARK") || !strings.Contains(markdown.String(), "| ```` a\\|b # MARK") {
		t.Errorf("outside code in Markdown:\n%s", rest)
	}
	if text := sarif.String(); !strings.Contains(text, "MARK") || strings.Contains(text, " [MARK](") || strings.Contains(text, " {0} ") {
		t.Errorf("a link or a placeholder in:\n%s", text)
	}
}

func TestSARIFPointsAtEachConfig(t *testing.T) {
	var out strings.Builder
	if err := AuditSARIF(&out, unrulyReport(), "apps/web"); err != nil {
		t.Fatal(err)
	}
	var log sarifLog
	if err := json.Unmarshal([]byte(out.String()), &log); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, result := range log.Runs[0].Results {
		at := result.Locations[0].PhysicalLocation
		got = append(got, fmt.Sprintf("%s %s %s:%d", result.RuleID, result.Level, at.ArtifactLocation.URI, at.Region.StartLine))
		if strings.Contains(result.Message.Text, " [MARK](") || strings.Contains(result.Message.Text, " {0} ") {
			t.Errorf("a link or a placeholder in %q", result.Message.Text)
		}
	}
	want := `config_unreadable error apps/web/a%20b%23c.json:1
description_changed error apps/web/.mcp.json:7
description_changed error file:///etc/x.json:2`
	if strings.Join(got, "\n") != want {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
}

func TestMarkdownFitsAJobSummary(t *testing.T) {
	report := unrulyReport()
	for len(report.Servers) < 4000 {
		report.Servers = append(report.Servers, report.Servers...)
	}
	var out strings.Builder
	if err := AuditMarkdown(&out, report); err != nil || out.Len() > 1<<20 || !strings.HasSuffix(out.String(), "has all of it.\n") {
		t.Errorf("%d bytes, %v", out.Len(), err)
	}
}
