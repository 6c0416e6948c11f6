package term

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/mcplookout/lookout/client/lock"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/compat"
	"github.com/mcplookout/lookout/probe/hygiene"
	"github.com/mcplookout/lookout/toolset"
)

// Place is the file on which a server's results stand, since code scanning takes none without one.
type Place struct {
	// File is a path from the root of the checkout, or "" if there is none.
	File string
	// lines holds the line of each tool's name.
	lines map[string]int
}

// PlaceInList returns the place for a saved list, in which a tool's results stand at its name.
func PlaceInList(file string, saved []byte) Place {
	place, line, read := Place{file, map[string]int{}}, 1, 0
	for _, at := range regexp.MustCompile(`"name"\s*:\s*("(?:[^"\\]|\\.)*")`).FindAllSubmatchIndex(saved, 20_000) {
		line, read = line+bytes.Count(saved[read:at[0]], []byte("\n")), at[0]
		var name string
		if json.Unmarshal(saved[at[2]:at[3]], &name) == nil && place.lines[name] == 0 {
			place.lines[name] = line
		}
	}
	return place
}

func (p Place) of(tool string) []sarifLocation {
	return locate("", lock.Source{File: cmp.Or(p.File, "mcp-server"), Line: p.lines[tool]})
}

// serverSARIF is the report about one server.
type serverSARIF struct {
	sarifReport
	Outcome
}

func (s *serverSARIF) result(rule, title, level, tool, identity, message string) {
	s.add(title, fmt.Sprintf("%q %s", tool, identity),
		sarifResult{RuleID: rule, Level: level, Message: plainText(text.Line(message, 4*maxText)), Locations: s.Place.of(tool)})
}

// RunSARIF writes the result of `lookout check` for code scanning. What fails the command is an error.
// A check that has findings or changes of its own gives one result for each of those.
func RunSARIF(w io.Writer, run Run, o Outcome) error {
	s := serverSARIF{Outcome: o}
	for _, result := range run.Checks {
		level := "warning"
		if o.FailOn.Check(result) {
			level = "error"
		}
		id := string(result.ID)
		switch {
		case result.State != check.Failed && result.State != check.ObservedRisk:
		case ofBaseline(result.ID) && len(run.Changes) > 0:
		case result.ID == check.ToolDescriptionHygiene && len(run.Findings) > 0:
			s.hygiene(run.Findings, level)
		case result.ID == check.ClientCompatibility && len(run.Incompatible) > 0:
			s.incompatible(run.Incompatible, run.IncompatibleCount, level)
		default:
			s.result(id, lock.RuleTitle(id), level, "", string(result.Reason), result.Message)
		}
	}
	for _, note := range run.Notes {
		s.notify(note.Message, o.Place.of(""))
	}
	if o.Trouble != "" {
		cause := ""
		if list := (check.Report{Results: run.Checks}).Result(check.ToolsList); list.State == check.Unverified {
			cause = " " + list.Message
		}
		s.result("not_checked", "A server was not checked in full", "warning", "", "", run.Target+": "+o.Trouble+"."+cause)
	}
	s.changes(run.Changes, run.NotCompared)
	return s.write(w, o.Status)
}

// ComparisonSARIF does the same for `lookout diff`.
func ComparisonSARIF(w io.Writer, comparison Comparison, o Outcome) error {
	s := serverSARIF{Outcome: o}
	s.changes(comparison.Changes, comparison.NotCompared)
	return s.write(w, o.Status)
}

func (s *serverSARIF) hygiene(findings []hygiene.Finding, level string) {
	descriptions := ruleDescriptions()
	for _, f := range findings {
		s.result("hygiene/"+f.Rule, descriptions[f.Rule], level, f.Tool, withinTool(f.Path), named(f.Tool, f.Path)+": "+descriptions[f.Rule])
	}
}

func (s *serverSARIF) incompatible(findings []compat.Finding, total int, level string) {
	descriptions := map[string]string{}
	for _, rule := range compat.Rules() {
		descriptions[rule.ID] = rule.Description
	}
	for _, f := range findings {
		s.result("compatibility/"+f.Rule, descriptions[f.Rule], level, f.Tool, withinTool(f.Path),
			fmt.Sprintf("%s %s. %s %s", named(f.Tool, f.Path), f.Problem, f.Consequence(), f.Fix))
	}
	if more := total - len(findings); more > 0 {
		s.notify(text.Count(more, "more compatibility finding")+" left out.", s.Place.of(""))
	}
}

// withinTool drops a path's position in the list, which changes when another tool is added.
func withinTool(path string) string {
	if _, rest, found := strings.Cut(path, "]"); found {
		return rest
	}
	return path
}

func named(tool, path string) string {
	if tool == "" {
		return path
	}
	return text.Line(tool, maxName) + ", " + path
}

func (s *serverSARIF) changes(changes []toolset.Change, gaps []toolset.Gap) {
	var shown strings.Builder
	p := New(&shown) // one printer, for one limit on the time that word diffs take
	for _, c := range changes {
		level := "note"
		if s.FailOn.Change(c) {
			level = "error"
		}
		shown.Reset()
		p.Changes(0, []toolset.Change{c})
		s.result(string(c.Kind), lock.RuleTitle(string(c.Kind)), level, c.Tool, fmt.Sprintf("%q %q %q %s", c.Part, c.Handshake, c.Path, c.After), shown.String())
	}
	for _, gap := range gaps {
		if gap.Blocks() {
			s.result("not_compared", lock.RuleTitle("not_compared"), "warning", "", gap.String(), gap.String())
		} else {
			s.notify(gap.String(), s.Place.of(""))
		}
	}
}
