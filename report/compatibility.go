package report

import (
	"strings"

	"github.com/mcplookout/lookout/probe/compat"
)

// Incompatibility is a place that some client or model API refuses.
type Incompatibility struct {
	Rule     string           `json:"rule"`
	Tool     string           `json:"untrusted_tool,omitempty"`
	Path     string           `json:"untrusted_path"`
	Problem  string           `json:"problem"`
	Refusals []compat.Refusal `json:"refused_by"`
	Fix      string           `json:"fix"`
}

// Consequence says who refuses it, and what happens there.
func (i Incompatibility) Consequence() string {
	return compat.Finding{Refusals: i.Refusals}.Consequence()
}

func (v *Views) incompatibilities(found []compat.Finding) (shown []Incompatibility) {
	const mostForAgents = 5
	s := v.screen()
	for _, f := range first(found, v.either(mostForAgents, len(found))) {
		path := f.Path
		// A key that is no plain word may be a piece of text that hygiene withholds elsewhere.
		if plain, _, quoted := strings.Cut(path, `["`); quoted && v.audience == Agents {
			path = plain + "[…]"
		}
		if flagged := scanWords(strings.NewReplacer("_", " ", "-", " ").Replace(path)); s.hides("", flagged) {
			path = withheld(flagged)
		}
		tool := f.Tool
		if tool != "" {
			tool = s.name("", tool, maxName)
		}
		shown = append(shown, Incompatibility{f.Rule, tool, oneLine(path, maxPath), f.Problem, f.Refusals, f.Fix})
	}
	return shown
}
