package toolset

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/canon/projection"
)

// otherKey is the field of a saved list that tells of the second handshake.
const otherKey = "other_handshake"

// partContents is what a saved text says of the prompts or the resource templates.
type partContents struct {
	status  status
	entries []canon.Value
}

// readParts reads the prompts and resource templates of one view.
func (c *contents) readParts(saved canon.Value) error {
	c.parts = map[Part]partContents{}
	for _, part := range promptParts {
		switch value := saved.Get(part.Key()); {
		case value.Kind() == canon.Array && len(value.Items()) > maxTools:
			return fmt.Errorf("%w: it holds %d %ss, and the limit is %d", ErrTooLarge, len(value.Items()), part.Noun(), maxTools)
		case value.Kind() == canon.Array:
			c.parts[part] = partContents{read, value.Items()}
		case value.Text() == string(unread):
			c.parts[part] = partContents{status: unread}
		case value.Present():
			return fmt.Errorf("its %q is %s, not an array", part.Key(), value.Kind())
		}
	}
	return nil
}

// readBesideTools reads a saved list's other parts, its handshake and its second view.
func (c *contents) readBesideTools(saved canon.Value) error {
	if err := c.readParts(saved); err != nil {
		return err
	}
	named, other := saved.Get("handshake"), saved.Get(otherKey)
	if !named.Present() && !other.Present() {
		return nil
	}
	if c.handshake = Handshake(strings.Clone(named.Text())); c.handshake != Modern && c.handshake != Legacy {
		return fmt.Errorf(`its "handshake" is neither %q nor %q`, Modern, Legacy)
	}
	switch given := status(strings.Clone(other.Text())); {
	case !other.Present():
		c.otherStatus = refused
	case given == same, given == unread, given == unanswered:
		c.otherStatus = given
	case other.Get("tools").Kind() != canon.Array:
		return errors.New(`its "` + otherKey + `" is not a list with tools, "same", "unread" or "unanswered"`)
	case len(other.Get("tools").Items()) > maxTools:
		return fmt.Errorf("%w: it holds %d tools, and the limit is %d", ErrTooLarge, len(other.Get("tools").Items()), maxTools)
	default:
		c.otherStatus = read
		c.other = &contents{tools: other.Get("tools").Items(), instructions: other.Get("instructions"), instructionsKnown: true}
		return c.other.readParts(other)
	}
	return nil
}

// size is at least the length of the saved form, less the second view's.
func (c *contents) size() int {
	const framing = 200
	size := len(c.instructions.Raw()) + len(c.profile) + framing
	for _, entries := range [][]canon.Value{c.tools, c.parts[Prompts].entries, c.parts[Templates].entries} {
		for _, entry := range entries {
			size += len(entry.Raw()) + len(",")
		}
	}
	return size
}

// appendEntries writes an array, and returns entries that point into it.
func appendEntries(saved []byte, values []canon.Value) ([]byte, []Tool) {
	entries := make([]Tool, len(values))
	saved = append(saved, '[')
	for i, entry := range values {
		if i > 0 {
			saved = append(saved, ',')
		}
		start := len(saved)
		saved = entry.AppendCompact(saved)
		entry = entry.Unfolded()
		text := func(key string) string { return strings.Clone(entry.Get(key).Text()) }
		entries[i] = Tool{Name: text("name"), Title: text("title"), Description: text("description"), JSON: saved[start:len(saved):len(saved)]}
	}
	return append(saved, ']'), entries
}

// Pinned returns a saved form for people to review and keep in version control. It has only what
// Compare reads, in an order that does not depend on the server's, and no profile. The error is the
// surface fingerprint's.
func (l *List) Pinned() ([]byte, error) {
	if err := l.Fingerprints().Surface.Err; err != nil {
		return nil, err
	}
	text := []byte("{")
	if l.handshake != "" {
		text = fmt.Appendf(text, `"handshake":%q,`, l.handshake)
	}
	text = l.appendPinned(text)
	other := l.otherStatus
	switch {
	case l.other == nil:
	case l.other.statusOf(Tools) == unread:
		other = unread
	case l.other.Alike(l):
		other = same
	default:
		return append(l.other.appendPinned(append(text, `,"`+otherKey+`":{`...)), "}}"...), nil
	}
	if other != unrecorded && other != refused {
		text = fmt.Appendf(text, `,%q:%q`, otherKey, other)
	}
	return append(text, '}'), nil
}

func (l *List) appendPinned(text []byte) []byte {
	if l.InstructionsKnown() {
		text = fmt.Appendf(text, `"instructions":%s,`, l.examined().instructions)
	}
	for _, part := range [...]Part{Tools, Prompts, Templates} {
		if l.statusOf(part) == unrecorded {
			continue
		}
		if part != Tools {
			text = append(text, ',')
		}
		if text = fmt.Appendf(text, `%q:`, part.Key()); l.statusOf(part) == unread {
			text = fmt.Appendf(text, `%q`, unread)
			continue
		}
		var entries [][]byte
		for _, entry := range l.Entries(part) {
			value, _ := canon.Parse(entry.JSON)                     // it has parsed before
			readable, _ := shapeOf(part).Readable(value.Unfolded()) // and has a canonical form
			entries = append(entries, readable)
		}
		slices.SortFunc(entries, bytes.Compare) // by name, which comes first
		text = fmt.Appendf(text, "[%s]", bytes.Join(entries, []byte(",")))
	}
	return text
}

func shapeOf(part Part) *projection.Shape {
	switch part {
	case Prompts:
		return projection.Prompt
	case Templates:
		return projection.Template
	default:
		return projection.Tool
	}
}

// Project returns the fields of one tool, prompt or resource template that are fingerprinted and
// compared, as canonical JSON. Two entries differ exactly when these texts do.
func Project(part Part, entry []byte) ([]byte, error) {
	value, err := canon.Parse(entry)
	if err != nil {
		return nil, err
	}
	return project(part, value.Unfolded(), 0)
}
