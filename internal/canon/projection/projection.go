// Package projection writes the part of a tool, prompt or resource template that a model is shown.
package projection

import (
	"slices"

	"github.com/mcplookout/lookout/internal/canon"
)

// Shape holds the fields of an entry that a model is shown, in two orders. Fingerprints rest on the
// first and lock files on the second, so neither may change.
type Shape struct{ canonical, readable []string }

// The shapes.
var (
	Tool     = newShape("name", "title", "description", "annotations", "inputSchema", "outputSchema")
	Prompt   = newShape("name", "title", "description", "arguments")
	Template = newShape("name", "title", "description", "uriTemplate", "mimeType")
)

func newShape(readable ...string) *Shape {
	return &Shape{slices.Sorted(slices.Values(readable)), readable}
}

// Fields returns the fields, name first.
func (s *Shape) Fields() []string { return s.readable }

// Canonical returns an entry's projection as canonical JSON. With an error, it names the field that has no canonical form.
func (s *Shape) Canonical(entry canon.Value) (text []byte, faulty string, err error) {
	return project(entry, s.canonical)
}

// Readable returns an entry's projection with the name first, for people to review.
func (s *Shape) Readable(entry canon.Value) ([]byte, error) {
	text, _, err := project(entry, s.readable)
	return text, err
}

// AppendSchema appends a schema's canonical form, with the arrays that are sets sorted.
func AppendSchema(dst []byte, schema canon.Value) ([]byte, error) {
	return schema.AppendCanonical(dst, "required", "enum", "type")
}

func project(tool canon.Value, fields []string) (text []byte, faulty string, err error) {
	text = append(make([]byte, 0, len(tool.Raw())), '{')
	for _, field := range fields {
		value := tool.Get(field)
		if !value.Present() {
			continue
		}
		if len(text) > 1 {
			text = append(text, ',')
		}
		text = append(canon.AppendString(text, field), ':')
		if field == "inputSchema" || field == "outputSchema" {
			text, err = AppendSchema(text, value)
		} else {
			text, err = value.AppendCanonical(text)
		}
		if err != nil {
			return nil, field, err
		}
	}
	return append(text, '}'), "", nil
}
