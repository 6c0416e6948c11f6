package term

import (
	"cmp"

	"github.com/mcplookout/lookout/probe/check"
)

// shortMessage is the length up to which repeating a message is easier to read than referring to it.
const shortMessage = 40

// State returns a check's state in its style.
func State(state check.State) Span {
	style := Faint
	switch state {
	case check.Verified:
		style = Good
	case check.Failed:
		style = Bad
	case check.ObservedRisk:
		style = Warning
	case check.Unverified:
	}
	return style.Of(string(state))
}

// Checks prints one row for each result: its id, state and message. It adds nothing up.
func (p *Printer) Checks(results []check.Result) {
	rows := make([][]Span, len(results))
	firstWith := map[string]check.ID{}
	for i, result := range results {
		id, message := Plain.Of(string(result.ID)), Faint.Of(result.Message)
		switch {
		case result.State == check.Failed || result.State == check.ObservedRisk:
			id.Style, message.Style = Strong, Plain
		case p.width == 0 || result.Message == "":
		case i > 0 && result.Message == results[i-1].Message:
			message.Text = "As above."
		case firstWith[result.Message] != "" && len(result.Message) > shortMessage:
			message.Text = "As for " + string(firstWith[result.Message]) + "."
		}
		firstWith[result.Message] = cmp.Or(firstWith[result.Message], result.ID)
		rows[i] = []Span{id, State(result.State), message}
	}
	p.Table(rows...)
}

// notes prints a section of harmless oddities, if there are any.
func (p *Printer) notes(notes []check.Note) {
	if len(notes) > 0 {
		p.Heading("Notes")
	}
	for _, note := range notes {
		p.Hanging([]Span{Faint.Of("  - ")}, Plain.Of(note.Message))
	}
}
