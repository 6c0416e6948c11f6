// Package toolset reads the tool list of an MCP server, fingerprints it, and says what changed
// between two lists. It does no I/O.
//
// Names, descriptions and JSON paths that come from a list were written by strangers:
// escape them before showing them to a person or a model.
package toolset

import (
	"errors"
	"sync"

	"github.com/mcplookout/lookout/internal/canon"
)

// MaxTools is the longest list that Parse reads.
const MaxTools = 5000

// ErrIncomplete is why a list that was not read to its last page has no fingerprints and no diff.
var ErrIncomplete = errors.New("the tool list is incomplete: it has further pages")

// List is a server's tools and instructions, as sent. It never changes, and is safe for concurrent use.
type List struct {
	tools        []Tool
	instructions canon.Value // missing if unknown, null if there are none
	profile      string
	incomplete   bool

	// surface is worked out once, since fingerprints, cost and every diff need it.
	surface      func() surface
	fingerprints func() Fingerprints
}

// Source is a list that has been parsed already. It is for Lookout's own packages; others call Parse.
type Source struct {
	// Tools are the elements of every page's tools array, in order.
	Tools []canon.Value
	// Instructions is the handshake's member of that name. Anything but a string means none.
	Instructions canon.Value
	// InstructionsUnknown is set when no handshake was seen.
	InstructionsUnknown bool
	// Profile is the client profile that asked for the list, or "" if unknown.
	Profile string
	// Incomplete is set when the last page was not read.
	Incomplete bool
}

// New makes a List without parsing again. It is for Lookout's own packages; others call Parse.
func New(source Source) *List {
	l := &List{tools: make([]Tool, len(source.Tools)), profile: source.Profile, incomplete: source.Incomplete}
	for i, value := range source.Tools {
		l.tools[i] = Tool{
			Name:        value.Get("name").Text(),
			Title:       value.Get("title").Text(),
			Description: value.Get("description").Text(),
			value:       value,
		}
	}
	switch {
	case source.InstructionsUnknown:
	case source.Instructions.Text() == "":
		l.instructions = canon.NullValue()
	default:
		l.instructions = source.Instructions
	}
	l.surface = sync.OnceValue(l.project)
	l.fingerprints = sync.OnceValue(l.fingerprint)
	return l
}

// Len returns the number of tools, duplicates and defective entries included.
func (l *List) Len() int { return len(l.tools) }

// Tools returns the tools in the order sent. The caller must not change the slice.
func (l *List) Tools() []Tool { return l.tools }

// Instructions returns the server's instructions, or "" if it has none or they are unknown.
func (l *List) Instructions() string { return l.instructions.Text() }

// InstructionsKnown is false for a list read from a file that says nothing of instructions.
// Diff then compares only tools.
func (l *List) InstructionsKnown() bool { return l.instructions.Exists() }

// Profile returns the client profile that asked for the list, or "" if it is unknown.
func (l *List) Profile() string { return l.profile }

// Complete reports whether the list was read to its last page.
func (l *List) Complete() bool { return !l.incomplete }

// Marshal returns the saved form: compact JSON that Parse reads back to an equal List. Tools keep
// their order and spelling, so the same replies always give the same bytes, however they were paged.
func (l *List) Marshal() []byte {
	saved := []byte{'{'}
	if l.incomplete {
		saved = append(saved, `"incomplete":true,`...)
	}
	if l.InstructionsKnown() {
		saved = append(append(append(saved, `"instructions":`...), l.instructions.Raw()...), ',')
	}
	if l.profile != "" {
		saved = append(canon.AppendString(append(saved, `"profile":`...), l.profile), ',')
	}
	saved = append(saved, `"tools":[`...)
	for i, tool := range l.tools {
		if i > 0 {
			saved = append(saved, ',')
		}
		saved = tool.value.AppendCompact(saved)
	}
	return append(saved, "]}"...)
}

// Tool is one entry of a list. A member that is absent, or is not a string, reads as "".
type Tool struct {
	Name        string
	Title       string
	Description string

	value canon.Value
}

// JSON returns the whole entry as sent, without white space.
func (t Tool) JSON() []byte { return t.value.AppendCompact(nil) }

// Value returns the parsed entry. It is for Lookout's own packages; others call JSON.
func (t Tool) Value() canon.Value { return t.value }

func toolPath(index int) string { return canon.IndexPath("tools", index) }
