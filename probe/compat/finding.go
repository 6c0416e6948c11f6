package compat

import (
	"slices"
	"strings"
)

// Finding is one place that some client refuses.
type Finding struct {
	Rule string `json:"rule"`
	// Tool and Path are untrusted text. Tool is empty if the finding is about the server or the whole list.
	Tool string `json:"tool,omitempty"`
	Path string `json:"path"`
	// Problem completes a sentence that starts with Path.
	Problem  string    `json:"problem"`
	Refusals []Refusal `json:"refused_by"`
	Fix      string    `json:"fix"`
}

// Refusal is what one client does.
type Refusal struct {
	Client Client `json:"client"`
	Effect Effect `json:"effect"`
	// Ran is false if the evidence is the client's docs or source, or a public report.
	Ran bool `json:"ran"`
}

// Effect is what is lost.
type Effect string

// The effects.
const (
	NoConnection   Effect = "no_connection"
	ListLost       Effect = "list_lost"
	ToolDropped    Effect = "tool_dropped"
	NamesakeHidden Effect = "namesake_hidden"
	RequestRefused Effect = "request_refused"
)

// Meaning says it in words that follow "in this client,".
func (e Effect) Meaning() string {
	switch e {
	case NoConnection:
		return "the connection fails"
	case ListLost:
		return "all tools are lost"
	case ToolDropped:
		return "the tool is dropped"
	case NamesakeHidden:
		return "one of the two tools is dropped"
	case RequestRefused:
		return "every request that offers the tool fails"
	}
	return string(e)
}

// Consequence says who refuses the finding, and what happens there.
func (f Finding) Consequence() string {
	var sentences []string
	for rest := f.Refusals; len(rest) > 0; {
		head := rest[0]
		var names []string
		rest = slices.DeleteFunc(slices.Clone(rest), func(r Refusal) bool {
			alike := r.Effect == head.Effect && r.Ran == head.Ran
			if alike {
				names = append(names, r.Client.Name())
			}
			return alike
		})
		who := names[len(names)-1]
		if len(names) > 1 {
			who = strings.Join(names[:len(names)-1], ", ") + " and " + who
		}
		if !head.Ran {
			who += " (not run)"
		}
		sentences = append(sentences, "In "+who+", "+head.Effect.Meaning()+".")
	}
	return strings.Join(sentences, " ")
}
