// Package projection writes the part of a tool that a model is shown.
package projection

import (
	"github.com/mcplookout/lookout/internal/canon"
)

// A tool's members that a model is shown, in two orders. Fingerprints rest on the first and lock
// files on the second, so neither may change.
var (
	canonical = [...]string{"annotations", "description", "inputSchema", "name", "outputSchema", "title"}
	readable  = [len(canonical)]string{"name", "title", "description", "annotations", "inputSchema", "outputSchema"}
)

// Canonical returns a tool's projection as canonical JSON. With an error, it names the member that has no canonical form.
func Canonical(tool canon.Value) (text []byte, faulty string, err error) {
	return project(tool, canonical[:])
}

// Readable returns a tool's projection with the name first, for people to review.
func Readable(tool canon.Value) ([]byte, error) {
	text, _, err := project(tool, readable[:])
	return text, err
}

// AppendSchema appends a schema's canonical form, with the arrays that are sets sorted.
func AppendSchema(dst []byte, schema canon.Value) ([]byte, error) {
	return schema.AppendCanonical(dst, "required", "enum", "type")
}

func project(tool canon.Value, members []string) (text []byte, faulty string, err error) {
	text = append(make([]byte, 0, len(tool.Raw())), '{')
	for _, member := range members {
		value := tool.Get(member)
		if !value.Present() {
			continue
		}
		if len(text) > 1 {
			text = append(text, ',')
		}
		text = append(canon.AppendString(text, member), ':')
		if member == "inputSchema" || member == "outputSchema" {
			text, err = AppendSchema(text, value)
		} else {
			text, err = value.AppendCanonical(text)
		}
		if err != nil {
			return nil, member, err
		}
	}
	return append(text, '}'), "", nil
}
