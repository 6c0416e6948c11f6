package toolset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
)

// Issue is something seen at one place in a list: a defect, a harmless note, or the reason why a
// fingerprint cannot be computed.
type Issue struct {
	// Kind is a stable key, such as "missing_member" or "duplicate_name".
	Kind string `json:"kind"`
	// Path is a JSON path such as tools[2].inputSchema.properties, counting tools across pages.
	// It is the only field that can hold the server's text.
	Path string `json:"path"`
	// Message completes a sentence that starts with Path.
	Message string `json:"message"`
}

func (i *Issue) Error() string { return i.Path + " " + i.Message }

func wrongKind(path string, got canon.Value, want canon.Kind) Issue {
	if !got.Exists() {
		return Issue{"missing_member", path, "is missing"}
	}
	return Issue{"wrong_type", path, fmt.Sprintf("is %s, not %s", got.Kind(), want)}
}

// maxIssues bounds the defects, and the notes, of a list made of nothing else.
const maxIssues = 10_000

// Inspect checks the structure of every tool. A defect breaks the message schema of every
// protocol revision, so that strict clients refuse the list. A note is an oddity that some
// revision allows, or that clients commonly accept. Each is cut off at 10,000.
func (l *List) Inspect() (defects, notes []Issue) {
	e := l.examined()
	return slices.Clone(e.defects), slices.Clone(e.notes)
}

type inspector struct {
	defects, notes []Issue
	// names holds the index of the first tool of each name.
	names map[string]int
}

func (in *inspector) defect(issue Issue) {
	if len(in.defects) < maxIssues {
		in.defects = append(in.defects, issue)
	}
}

func (in *inspector) note(kind, path, message string) {
	if len(in.notes) < maxIssues {
		in.notes = append(in.notes, Issue{kind, path, message})
	}
}

// required returns a field that must be there, and whether it is of the right kind.
func (in *inspector) required(parent canon.Value, path, key string, want canon.Kind) (canon.Value, bool) {
	value := parent.Get(key)
	if value.Kind() != want {
		in.defect(wrongKind(path+"."+key, value, want))
	}
	return value, value.Kind() == want
}

// optional is required for a field that may be left out. Many serialisers write null for that.
func (in *inspector) optional(parent canon.Value, path, key string, want canon.Kind) (canon.Value, bool) {
	value := parent.Get(key)
	if value.Present() {
		return in.required(parent, path, key, want)
	}
	if value.Exists() {
		in.note("null_member", path+"."+key, "is null; leave it out, since strict clients refuse null here")
	}
	return value, false
}

func (in *inspector) tool(index int, tool canon.Value) {
	path := toolPath(index)
	if tool.Kind() != canon.Object {
		in.defect(wrongKind(path, tool, canon.Object))
		return
	}
	if name, ok := in.required(tool, path, "name", canon.String); ok {
		in.name(index, path+".name", name.Text())
	}
	in.optional(tool, path, "title", canon.String)
	in.optional(tool, path, "description", canon.String)
	if schema, ok := in.required(tool, path, "inputSchema", canon.Object); ok {
		in.inputSchema(schema, path+".inputSchema")
	}
	if schema, ok := in.optional(tool, path, "outputSchema", canon.Object); ok {
		in.outputSchema(schema, path+".outputSchema")
	}
	if annotations, ok := in.optional(tool, path, "annotations", canon.Object); ok {
		in.optional(annotations, path+".annotations", "title", canon.String)
		for _, hint := range hints {
			in.optional(annotations, path+".annotations", hint.key, canon.Bool)
		}
	}
	if key, found := tool.RepeatedKey(); found {
		in.note("repeated_key", canon.JoinPath(path, key), "is given more than once; the last value counts")
	}
}

// hints are the annotations that have a default.
var hints = [...]struct {
	key       string
	byDefault bool
}{{"readOnlyHint", false}, {"destructiveHint", true}, {"idempotentHint", false}, {"openWorldHint", true}}

func (in *inspector) name(index int, path, name string) {
	if first, seen := in.names[name]; seen {
		in.note("duplicate_name", path, "repeats the name of "+toolPath(first)+"; a client can call only one of them")
		return
	}
	in.names[name] = index
	if len(name) > 128 || !isToken(name, "_.-") {
		in.note("unusual_name", path, "is not 1 to 128 letters, digits, '_', '.' or '-'; some clients rename or refuse such a tool")
	}
}

// isToken reports whether s is not empty, and is all ASCII letters, digits and the given punctuation.
func isToken(s, punctuation string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		alphanumeric := r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9'
		return !alphanumeric && !strings.ContainsRune(punctuation, r)
	})
}

func (in *inspector) inputSchema(schema canon.Value, path string) {
	if schema.Get("type").Text() != "object" {
		message := `is not "object"`
		if !schema.Get("type").Exists() {
			message = `is missing; it must be "object"`
		}
		in.defect(Issue{"root_not_object", path + ".type", message})
	}
	in.objectSchema(schema, path)
	in.headerAnnotations(schema, path)
}

func (in *inspector) outputSchema(schema canon.Value, path string) {
	if schema.Get("type").Text() != "object" {
		in.note("output_not_object", path+".type", `is not "object", which clients before revision 2026-07-28 require`)
	}
	in.objectSchema(schema, path)
}

// objectSchema checks as deep as the protocol's message schema does. Clients pass the rest on unread.
func (in *inspector) objectSchema(schema canon.Value, path string) {
	properties, _ := in.optional(schema, path, "properties", canon.Object)
	for _, property := range properties.Fields() {
		switch property.Value.Kind() {
		case canon.Object:
		case canon.Bool:
			in.note("boolean_schema", canon.KeyPath(path+".properties", property.Key),
				"is a boolean schema, which clients before revision 2026-07-28 may refuse")
		default:
			in.defect(wrongKind(canon.KeyPath(path+".properties", property.Key), property.Value, canon.Object))
		}
	}
	required, _ := in.optional(schema, path, "required", canon.Array)
	for i, name := range required.Items() {
		if name.Kind() != canon.String {
			in.defect(wrongKind(canon.IndexPath(path+".required", i), name, canon.String))
		}
	}
}
