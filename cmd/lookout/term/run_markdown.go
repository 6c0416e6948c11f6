package term

import (
	"io"

	"github.com/mcplookout/lookout/probe/check"
)

// maxDetails leaves room for what follows the details.
const maxDetails = maxMarkdown / 2

// RunMarkdown writes the result of `lookout check` for a job summary or a comment, with what needs reading first.
func RunMarkdown(w io.Writer, run Run, o Outcome) error {
	var m markdown
	m.paragraph("## Lookout check of %s", code(run.Target, maxText))
	m.paragraph("**%s**", o.reasons(run.Checks, run.Changes))
	if details := captured(func(p *Printer) { p.runDetails(run) }); details != "" {
		m.block(details, "", maxDetails)
	}
	m.table("Check", "State", "Message")
	for _, result := range run.Checks {
		state := string(result.State)
		if result.State == check.Failed || result.State == check.ObservedRisk {
			state = "**" + state + "**"
		}
		m.row("`"+string(result.ID)+"`", state, cell(result.Message, 4*maxText))
	}
	m.block(captured(func(p *Printer) { p.runFacts(run); p.fingerprints(run.Fingerprints) }), "", maxDetails)
	return m.write(w)
}

// ComparisonMarkdown does the same for `lookout diff`.
func ComparisonMarkdown(w io.Writer, comparison Comparison, o Outcome) error {
	var m markdown
	m.paragraph("## Lookout diff of %s and %s", code(comparison.Sides[0], maxText), code(comparison.Sides[1], maxText))
	m.paragraph("**%s**", o.reasons(nil, comparison.Changes))
	m.block(captured(func(p *Printer) { p.Comparison(comparison) }), "", maxDetails)
	return m.write(w)
}
