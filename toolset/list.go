// Package toolset reads the tool list of an MCP server, fingerprints it, and says what changed
// between two lists. It does no I/O.
//
// Names, descriptions and JSON paths that come from a list are untrusted text:
// escape them before showing them to a person or a model.
package toolset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/mcplookout/lookout/internal/canon"
)

// ErrIncomplete is why a list that was not read to its last page has no fingerprints and no diff.
var ErrIncomplete = errors.New("the tool list is incomplete: it has further pages")

// ErrPromptsUnknown is why a list has no prompts fingerprint.
var ErrPromptsUnknown = errors.New("the list does not hold all of the server's prompts and resource templates")

// List is a server's tools, instructions, prompts and resource templates, as sent. Its methods tell
// of one handshake, and Views gives the other. It never changes, and is safe for
// concurrent use.
type List struct {
	// A list keeps text alone, and parses one tool at a time: a tree can take many times the memory.
	saved        []byte
	tools        []Tool
	instructions canon.Value // missing if unknown, null if there are none
	profile      string
	incomplete   bool
	parts        map[Part]heldPart

	handshake Handshake
	// revision is the protocol revision that the saved text shows, if any.
	revision string
	// other is the view under the other handshake. If it is nil, otherStatus says why.
	other       *List
	otherStatus status

	examined func() *examination
}

// Tool is one entry of a list: a tool, or from Entries a prompt or resource template.
type Tool struct {
	// A field that is absent, or is not a string, reads as "".
	Name, Title, Description string
	// JSON is the whole entry as sent, without white space. In a list with defects it may be no object.
	JSON json.RawMessage
}

// heldPart is a list's prompts or resource templates.
type heldPart struct {
	status  status
	entries []Tool
}

// newList copies what it keeps, so that the parsed text and its tree can be collected.
func newList(c contents) *List {
	l := &List{profile: strings.Clone(c.profile), incomplete: c.incomplete, handshake: c.handshake, otherStatus: c.otherStatus, parts: map[Part]heldPart{}}
	l.examined = sync.OnceValue(l.examine)
	if l.revision = strings.Clone(c.revision); c.handshake == Modern {
		l.revision = string(Modern)
	}
	var other []byte
	switch {
	case c.other != nil:
		second := *c.other
		second.handshake = "" // its place in the saved form says which
		l.other = newList(second)
		other = l.other.saved
	case c.otherStatus != unrecorded && c.otherStatus != refused:
		other = canon.AppendString(nil, string(c.otherStatus))
	}

	saved := append(make([]byte, 0, c.size()+len(other)), '{')
	if c.handshake != "" {
		saved = fmt.Appendf(saved, `"handshake":%q,`, c.handshake)
	}
	if c.incomplete {
		saved = append(saved, `"incomplete":true,`...)
	}
	if c.instructionsKnown {
		if l.instructions = canon.NullValue(); c.instructions.Text() != "" {
			l.instructions, _ = canon.Parse([]byte(c.instructions.Raw())) // it has parsed before
		}
		saved = append(append(append(saved, `"instructions":`...), l.instructions.Raw()...), ',')
	}
	if c.profile != "" {
		saved = append(canon.AppendString(append(saved, `"profile":`...), c.profile), ',')
	}
	saved, l.tools = appendEntries(append(saved, `"tools":`...), c.tools)
	for _, part := range promptParts {
		held := heldPart{status: c.parts[part].status}
		if held.status == read {
			saved, held.entries = appendEntries(fmt.Appendf(saved, `,%q:`, part.Key()), c.parts[part].entries)
		}
		if held.status == unread {
			saved = fmt.Appendf(saved, `,%q:%q`, part.Key(), unread)
		}
		l.parts[part] = held
	}
	if other != nil {
		saved = append(append(saved, `,"`+otherKey+`":`...), other...)
	}
	saved = append(saved, '}')
	l.saved = saved

	if c.otherStatus == same {
		l.other = new(*l) // it shares the examination too
	}
	if l.other != nil {
		l.other.handshake, l.other.profile, l.other.otherStatus, l.other.revision = c.handshake.other(), l.profile, unrecorded, ""
	}
	return l
}

// Len returns the number of tools, duplicates and defective entries included.
func (l *List) Len() int { return len(l.tools) }

// Tools returns the tools in the order sent. The caller must change neither the slice nor their JSON.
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

// Marshal returns the saved form: compact JSON that Unmarshal and Parse read back. Tools keep
// their order and spelling, so the same replies always give the same bytes, however they were paged.
func (l *List) Marshal() []byte { return bytes.Clone(l.saved) }

func toolPath(index int) string { return canon.IndexPath("tools", index) }
