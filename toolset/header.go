package toolset

import (
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
)

// headerKeyword marks a parameter that clients mirror into an HTTP header.
const headerKeyword = "x-mcp-header"

// headerAnnotations notes the first use of x-mcp-header that makes clients drop the tool.
// It is no defect: only revision 2026-07-28 over HTTP gives the keyword a meaning.
func (in *inspector) headerAnnotations(schema canon.Value, path string) {
	if !strings.Contains(schema.Raw(), headerKeyword) {
		return
	}
	if where, fault := headerFault(schema, true, map[string]bool{}); fault != "" {
		in.note("invalid_header_annotation", canon.JoinPath(path, where),
			fault+"; HTTP clients of revision 2026-07-28 drop this tool")
	}
}

// headerFault searches a schema, which is direct if only "properties" keys lead to it.
func headerFault(schema canon.Value, direct bool, taken map[string]bool) (path, fault string) {
	if header := schema.Get(headerKeyword); header.Exists() {
		name := strings.ToLower(header.Text())
		switch {
		case !direct:
			return headerKeyword, "is not on a plain property"
		case !isToken(header.Text(), "!#$%&'*+-.^_`|~"):
			return headerKeyword, "is not an HTTP token"
		case taken[name]:
			return headerKeyword, "repeats a header name"
		case !mirrorable(schema.Get("type")):
			return headerKeyword, "is on a parameter that is not a string, an integer or a boolean"
		}
		taken[name] = true
	}
	for _, m := range schema.Fields() {
		for step, sub := range subschemas(m.Key, m.Value) {
			if path, fault := headerFault(sub, direct && m.Key == "properties", taken); fault != "" {
				return canon.JoinPath(step, path), fault
			}
		}
	}
	return "", ""
}

func mirrorable(types canon.Value) bool {
	for _, name := range append(types.Strings(), types.Text()) {
		if name == "number" || name == "object" || name == "array" {
			return false
		}
	}
	return true
}

// subschemas yields the schemas that one keyword holds, each with its path from the keyword on.
func subschemas(keyword string, value canon.Value) func(yield func(string, canon.Value) bool) {
	return func(yield func(string, canon.Value) bool) {
		switch keyword {
		case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
			for _, m := range value.Fields() {
				if !yield(canon.KeyPath(keyword, m.Key), m.Value) {
					return
				}
			}
		case "items", "prefixItems", "additionalItems", "contains", "additionalProperties",
			"anyOf", "oneOf", "allOf", "not", "if", "then", "else":
			if value.Kind() == canon.Object && !yield(keyword, value) {
				return
			}
			for i, item := range value.Items() {
				if !yield(canon.IndexPath(keyword, i), item) {
					return
				}
			}
		}
	}
}
