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
	"strings"
	"sync"

	"github.com/mcplookout/lookout/internal/canon"
)

// ErrIncomplete is why a list that was not read to its last page has no fingerprints and no diff.
var ErrIncomplete = errors.New("the tool list is incomplete: it has further pages")

// List is a server's tools and instructions, as sent. It never changes, and is safe
// for concurrent use.
type List struct {
	// A list keeps text alone, and parses one tool at a time: a tree can take many times the memory.
	saved        []byte
	tools        []Tool
	instructions canon.Value // missing if unknown, null if there are none
	profile      string
	incomplete   bool

	examined func() *examination
}

// Tool is one entry of a list.
type Tool struct {
	// A field that is absent, or is not a string, reads as "".
	Name, Title, Description string
	// JSON is the whole entry as sent, without white space. In a list with defects it may be no object.
	JSON json.RawMessage
}

// newList copies what it keeps, so that the parsed text and its tree can be collected.
func newList(c contents) *List {
	l := &List{tools: make([]Tool, len(c.tools)), profile: strings.Clone(c.profile), incomplete: c.incomplete}
	size := len(c.instructions.Raw()) + len(c.profile) + len(`{"incomplete":true,"instructions":null,"profile":"","tools":[]}`)
	for _, entry := range c.tools {
		size += len(entry.Raw()) + len(",")
	}
	saved := append(make([]byte, 0, size), '{')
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
	saved = append(saved, `"tools":[`...)
	for i, entry := range c.tools {
		if i > 0 {
			saved = append(saved, ',')
		}
		start := len(saved)
		saved = entry.AppendCompact(saved)
		entry = entry.Unfolded()
		text := func(key string) string { return strings.Clone(entry.Get(key).Text()) }
		l.tools[i] = Tool{Name: text("name"), Title: text("title"), Description: text("description"), JSON: saved[start:len(saved):len(saved)]}
	}
	saved = append(saved, "]}"...)
	l.saved, l.examined = saved, sync.OnceValue(l.examine)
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
