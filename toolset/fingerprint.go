package toolset

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/mcplookout/lookout/internal/canon"
)

// Fingerprint is a digest, or the reason why there is none.
type Fingerprint struct {
	// Digest is "sha256:" and 64 hex digits, or "" if Err is set.
	Digest string
	// Err is ErrIncomplete, or an *Issue for the part of the list that cannot be fingerprinted.
	Err error
}

// Fingerprints are the three digests of a list. None depends on the order of the tools.
type Fingerprints struct {
	// Toolset covers the names.
	Toolset Fingerprint
	// Schema covers the names and input schemas.
	Schema Fingerprint
	// Surface covers all that a model is shown: also titles, descriptions, output schemas,
	// annotations and the server's instructions.
	Surface Fingerprint
}

// Fingerprints returns the three digests. Each can fail alone.
func (l *List) Fingerprints() Fingerprints { return l.fingerprints() }

func (l *List) fingerprint() Fingerprints {
	if l.incomplete {
		none := Fingerprint{Err: ErrIncomplete}
		return Fingerprints{none, none, none}
	}
	return Fingerprints{digest(l.namesText()), digest(l.schemasText()), digest(l.surface().text())}
}

func digest(text []byte, err error) Fingerprint {
	if err != nil {
		return Fingerprint{Err: err}
	}
	return Fingerprint{Digest: canon.Digest(text)}
}

// namedText is the canonical text of one array element, and the name as sent that it is sorted by.
type namedText struct {
	name string
	text []byte
}

func (l *List) namesText() ([]byte, error) {
	return l.sortedByName(func(i int) ([]byte, error) { return l.appendRequired(nil, i, "name") })
}

func (l *List) schemasText() ([]byte, error) {
	return l.sortedByName(func(i int) ([]byte, error) {
		text := append(make([]byte, 0, len(l.tools[i].value.Raw())), `{"inputSchema":`...)
		text, err := l.appendRequired(text, i, "inputSchema")
		if err != nil {
			return nil, err
		}
		text, err = l.appendRequired(append(text, `,"name":`...), i, "name")
		return append(text, '}'), err
	})
}

// sortedByName makes an array of one element for each tool.
func (l *List) sortedByName(element func(index int) ([]byte, error)) ([]byte, error) {
	elements := make([]namedText, len(l.tools))
	for i, tool := range l.tools {
		if tool.value.Kind() != canon.Object {
			return nil, new(wrongKind(toolPath(i), tool.value, canon.Object))
		}
		if name := tool.value.Get("name"); name.Kind() != canon.String {
			return nil, new(wrongKind(toolPath(i)+".name", name, canon.String))
		}
		text, err := element(i)
		if err != nil {
			return nil, err
		}
		elements[i] = namedText{tool.Name, text}
	}
	slices.SortFunc(elements, func(a, b namedText) int {
		if order := canon.CompareUTF16(a.name, b.name); order != 0 {
			return order
		}
		return canon.CompareUTF16(string(a.text), string(b.text))
	})
	texts := make([][]byte, len(elements))
	for i, e := range elements {
		texts[i] = e.text
	}
	return slices.Concat([]byte("["), bytes.Join(texts, []byte(",")), []byte("]")), nil
}

func (l *List) appendRequired(dst []byte, index int, key string) ([]byte, error) {
	value := l.tools[index].value.Get(key)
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

// surface is the canonical text of what a model is shown.
type surface struct {
	instructions []byte
	// tools is in the order sent, with nil for a tool that has no canonical text.
	tools [][]byte
	// err is the first reason why a part has no canonical text.
	err error
}

func (l *List) project() surface {
	s := surface{tools: make([][]byte, len(l.tools))}
	var err error
	if s.instructions, err = l.instructions.AppendCanonical(nil); err != nil {
		s.err = notCanonical("instructions", err)
	}
	for i, tool := range l.tools {
		s.tools[i], err = projectTool(tool.value, i)
		s.err = cmp.Or(s.err, err)
	}
	return s
}

func projectTool(tool canon.Value, index int) ([]byte, error) {
	if tool.Kind() != canon.Object {
		return nil, new(wrongKind(toolPath(index), tool, canon.Object))
	}
	text := append(make([]byte, 0, len(tool.Raw())), '{')
	// The keys are in canonical order.
	for _, key := range [...]string{"annotations", "description", "inputSchema", "name", "outputSchema", "title"} {
		value := tool.Get(key)
		if !value.Present() {
			continue
		}
		if len(text) > 1 {
			text = append(text, ',')
		}
		var sets []string
		if key == "inputSchema" || key == "outputSchema" {
			sets = []string{"required", "enum", "type"}
		}
		var err error
		if text, err = value.AppendCanonical(append(canon.AppendString(text, key), ':'), sets...); err != nil {
			return nil, notCanonical(toolPath(index)+"."+key, err)
		}
	}
	return append(text, '}'), nil
}

func (s surface) text() ([]byte, error) {
	if s.err != nil {
		return nil, s.err
	}
	tools := bytes.Join(slices.SortedFunc(slices.Values(s.tools), bytes.Compare), []byte(","))
	return slices.Concat([]byte(`{"instructions":`), s.instructions, []byte(`,"tools":[`), tools, []byte("]}")), nil
}
