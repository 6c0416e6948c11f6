// Package compat predicts what real clients and models' APIs refuse of a server, its tool list or a
// tool. It is pure, and fetches no schema. rules.go says who refuses what, and how that is known;
// e2e/compat holds the predictions against the clients themselves.
package compat

import (
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/toolset"
)

// Limits on what one list can cost.
const (
	maxFindingsOfRule = 25
	maxFaultsOfSchema = 50
	// MaxPattern and MaxPatterns bound the bytes of one pattern, and of all that differ.
	MaxPattern  = 2048
	MaxPatterns = 128 << 10
	maxName     = 256
	maxPath     = 1024
)

// Server is what a run, or a saved list, shows.
type Server struct {
	List *toolset.List
	// Stdio servers have no HTTP headers.
	Stdio bool
	// Legacy are the replies after initialize, and Modern those under 2026-07-28. A saved list lacks most.
	Legacy, Modern Replies
}

// Replies are the results under one handshake.
type Replies struct {
	Handshake canon.Value
	Pages     []canon.Value
	// StuckOnEmptyCursor says that asking for the page "" drew an error, or the same cursor.
	StuckOnEmptyCursor bool
}

// Report is what clients would refuse.
type Report struct {
	// Findings holds the first of each rule, in the order of the rules. Count is that of all.
	Findings []Finding
	Count    int
	// Partial says that some patterns were over the limits, and were not compiled.
	Partial bool
}

// Scan applies every rule.
func Scan(server Server) Report {
	s := newScanner(server.Stdio)
	s.modern = speakModern.when(len(server.Modern.Pages) > 0 || slices.Contains(server.List.Handshakes(), toolset.Modern))
	s.handshakes(server)
	s.pages(server)
	s.views(server.List)
	return Report{Findings: slices.Concat(s.found[:]...), Count: s.count, Partial: s.partial}
}

func newScanner(stdio bool) *scanner {
	return &scanner{stdio: stdio, valid: map[verdictKey]bool{}, patterns: map[patternKey]bool{}}
}

// views judges each client by the tools that it is shown.
func (s *scanner) views(list *toolset.List) {
	views := list.Views()
	switch {
	case len(views) == 1 && views[0].Handshake() == toolset.Modern:
		s.tools(views[0], s.modern|everyone&^tested, "tools") // what the older clients are shown, if anything, was not seen
	case len(views) == 1 || slices.EqualFunc(views[0].Tools(), views[1].Tools(), sameJSON):
		s.tools(views[0], everyone, "tools")
	default:
		readers := map[toolset.Handshake]set{toolset.Modern: s.modern, toolset.Legacy: everyone &^ s.modern}
		s.tools(views[0], readers[views[0].Handshake()], "tools")
		s.tools(views[1], readers[views[1].Handshake()], string(views[1].Handshake())+".tools")
	}
}

func sameJSON(a, b toolset.Tool) bool { return string(a.JSON) == string(b.JSON) }

type scanner struct {
	stdio bool
	// modern are the clients that speak 2026-07-28 to this server, and readers those that are shown the part at hand.
	modern, readers set
	// tool is the name of the one at hand.
	tool string
	// outputsUnread says that OpenCode lists again without output schemas, and so compiles none.
	outputsUnread bool
	// counts, if set, sees every refusal, and gives those of its clients that make a finding.
	counts func(tool string, effect Effect, who set) set

	found   [len(rules)][]Finding
	count   int
	partial bool

	valid        map[verdictKey]bool
	patterns     map[patternKey]bool
	patternBytes int
}

// add records that some clients refuse a place. Its path is spelled only if the finding is kept.
func (s *scanner) add(id ruleID, who set, path func() string, problem string) {
	rule := &rules[id]
	if s.counts != nil {
		var counted set
		for _, r := range rule.rows {
			counted |= s.counts(cut(s.tool, maxName), r.effect, r.who&who&s.readers)
		}
		who = counted
	}
	if !slices.ContainsFunc(rule.rows, func(r row) bool { return r.who&who&s.readers != 0 }) {
		return
	}
	if s.count++; len(s.found[id]) == maxFindingsOfRule {
		return
	}
	finding := Finding{Rule: rule.ID, Tool: cut(s.tool, maxName), Path: cut(path(), maxPath), Problem: problem, Fix: rule.Fix}
	for _, evidence := range rule.evidenceOf(who & s.readers) {
		finding.Refusals = append(finding.Refusals, evidence.Refusal)
	}
	s.found[id] = append(s.found[id], finding)
}

func at(path string) func() string { return func() string { return path } }

// cut also copies, so that a finding keeps no list alive.
func cut(text string, most int) string {
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	return strings.Clone(text)
}

func (s *scanner) tools(list *toolset.List, readers set, path string) {
	s.readers, s.outputsUnread = readers, false
	names := nameIndex{}
	var outputs []compileFault
	for i, tool := range list.Tools() {
		entry, _ := canon.Parse(tool.JSON) // it has parsed before
		entry, s.tool = entry.Unfolded(), tool.Name
		here := canon.IndexPath(path, i)
		dropped := s.fields(entry, here)
		if schema := entry.Get("inputSchema"); schema.Kind() == canon.Object {
			dropped |= s.input(rootOf(schema, here+".inputSchema"))
		}
		if schema := entry.Get("outputSchema"); schema.Kind() == canon.Object && len(outputs) < len(rules)*maxFindingsOfRule {
			outputs = append(outputs, s.compile(rootOf(schema, here+".outputSchema"))...)
		}
		if entry.Get("name").Kind() == canon.String {
			s.name(names, here, dropped)
		}
	}
	s.outputs(outputs)
}
