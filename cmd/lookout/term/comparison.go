package term

import "github.com/mcplookout/lookout/toolset"

// Comparison is the result of `lookout diff`, and its JSON.
type Comparison struct {
	Changes []toolset.Change `json:"changes"`
	// InstructionsCompared is false when a file has no record of the server's instructions.
	InstructionsCompared bool `json:"instructions_compared"`
}

// Comparison prints the result of `lookout diff`.
func (p *Printer) Comparison(comparison Comparison) {
	if len(comparison.Changes) == 0 {
		p.Line(0, Plain.Of("No changes."))
	}
	p.Changes(0, comparison.Changes)
	if !comparison.InstructionsCompared {
		p.Gap()
		p.Line(0, Faint.Of("Only tools were compared: a file has no record of the server's instructions."))
	}
}
