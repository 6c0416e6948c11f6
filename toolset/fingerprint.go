package toolset

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
)

// Fingerprint is a digest, or the reason why there is none.
type Fingerprint struct {
	// Digest is "sha256:" and 64 hex digits, or "" if Err is set.
	Digest string
	// Err is ErrIncomplete, ErrPromptsUnknown, or an *Issue for the part of the list that cannot be fingerprinted.
	Err error
}

// Fingerprints are the digests of one view of a list. None depends on the order of the entries.
type Fingerprints struct {
	// Toolset covers the names.
	Toolset Fingerprint
	// Schema covers the names and input schemas.
	Schema Fingerprint
	// Surface covers all that a model is shown: also titles, descriptions, output schemas,
	// annotations and the server's instructions.
	Surface Fingerprint
	// Prompts covers the prompts and resource templates, which the other three leave out.
	Prompts Fingerprint
}

// Fingerprints returns the digests. Each can fail alone.
func (l *List) Fingerprints() Fingerprints { return l.examined().fingerprints }

// digestOfArray digests an array between two texts, without a copy of the whole.
func digestOfArray(before []byte, elements [][]byte, after string) Fingerprint {
	comma := []byte(",")
	parts := append(make([][]byte, 0, 2*len(elements)+3), before, []byte("["))
	for i, element := range elements {
		if i > 0 {
			parts = append(parts, comma)
		}
		parts = append(parts, element)
	}
	return Fingerprint{Digest: canon.Digest(append(parts, []byte("]"+after))...)}
}

// byName is an array of one element for each tool, sorted by the tools' names as sent.
type byName struct {
	elements []namedText
	// err is the first reason why a tool has no element.
	err error
}

type namedText struct {
	name string
	text []byte
}

func (a *byName) add(index int, tool canon.Value, element func(int, canon.Value) ([]byte, error)) {
	switch name := tool.Get("name"); {
	case a.err != nil:
	case tool.Kind() != canon.Object:
		a.err = new(wrongKind(toolPath(index), tool, canon.Object))
	case name.Kind() != canon.String:
		a.err = new(wrongKind(toolPath(index)+".name", name, canon.String))
	default:
		var text []byte
		text, a.err = element(index, tool)
		a.elements = append(a.elements, namedText{strings.Clone(name.Text()), text})
	}
}

func (a *byName) fingerprint() Fingerprint {
	if a.err != nil {
		return Fingerprint{Err: a.err}
	}
	slices.SortFunc(a.elements, func(a, b namedText) int {
		return cmp.Or(canon.CompareUTF16(a.name, b.name), canon.CompareUTF16(a.text, b.text))
	})
	texts := make([][]byte, len(a.elements))
	for i, e := range a.elements {
		texts[i] = e.text
	}
	return digestOfArray(nil, texts, "")
}

func nameElement(index int, tool canon.Value) ([]byte, error) {
	return appendRequired(nil, index, tool, "name")
}

func schemaElement(index int, tool canon.Value) ([]byte, error) {
	size := len(tool.Get("inputSchema").Raw()) + len(tool.Get("name").Raw()) + len(`{"inputSchema":,"name":}`)
	text, err := appendRequired(append(make([]byte, 0, size), `{"inputSchema":`...), index, tool, "inputSchema")
	if err != nil {
		return nil, err
	}
	text, err = appendRequired(append(text, `,"name":`...), index, tool, "name")
	return append(text, '}'), err
}

func appendRequired(dst []byte, index int, tool canon.Value, key string) ([]byte, error) {
	value := tool.Get(key)
	if !value.Present() {
		return nil, new(wrongKind(toolPath(index)+"."+key, value, canon.Object))
	}
	dst, err := value.AppendCanonical(dst)
	if err != nil {
		return nil, notCanonical(toolPath(index)+"."+key, err)
	}
	return dst, nil
}

func notCanonical(path string, err error) error {
	refusal, ok := errors.AsType[*canon.Error](err)
	if !ok {
		return err
	}
	return &Issue{
		Kind:    string(refusal.Reason),
		Path:    canon.JoinPath(path, refusal.Path),
		Message: "holds " + refusal.Reason.Describe(),
	}
}

// projected is the canonical text of a part's entries.
type projected struct {
	// texts is in the order sent, with nil for an entry that has no canonical text.
	texts [][]byte
	// err is the first reason why something has no canonical text.
	err error
}

func (p *projected) add(part Part, index int, entry canon.Value) {
	text, err := project(part, entry, index)
	p.texts, p.err = append(p.texts, text), cmp.Or(p.err, err)
}

func (p projected) sorted() [][]byte { return slices.SortedFunc(slices.Values(p.texts), bytes.Compare) }

func project(part Part, entry canon.Value, index int) ([]byte, error) {
	if entry.Kind() != canon.Object {
		return nil, new(wrongKind(canon.IndexPath(part.Key(), index), entry, canon.Object))
	}
	text, faulty, err := shapeOf(part).Canonical(entry)
	if err != nil {
		return nil, notCanonical(canon.IndexPath(part.Key(), index)+"."+faulty, err)
	}
	return text, nil
}

func surfaceFingerprint(instructions []byte, tools projected) Fingerprint {
	if tools.err != nil {
		return Fingerprint{Err: tools.err}
	}
	return digestOfArray(slices.Concat([]byte(`{"instructions":`), instructions, []byte(`,"tools":`)), tools.sorted(), "}")
}

func (l *List) promptsFingerprint(prompts, templates projected) Fingerprint {
	if !l.Known(Prompts) || !l.Known(Templates) {
		return Fingerprint{Err: ErrPromptsUnknown}
	}
	if err := cmp.Or(prompts.err, templates.err); err != nil {
		return Fingerprint{Err: err}
	}
	before := slices.Concat([]byte(`{"prompts":[`), bytes.Join(prompts.sorted(), []byte(",")), []byte(`],"resourceTemplates":`))
	return digestOfArray(before, templates.sorted(), "}")
}
