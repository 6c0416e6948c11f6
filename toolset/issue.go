package toolset

import (
	"fmt"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/canon/message"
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

// Inspect is InspectUnder the revision that the list's text shows, and else under 2025-11-25.
func (l *List) Inspect() (defects, notes []Issue) { return l.InspectUnder(l.revision) }

// InspectUnder checks the structure of every tool. A defect breaks the message schema of that
// protocol revision, so that clients which validate refuse the list. A note is an oddity that the
// revision allows, or that a major client accepts. Each is cut off at 10,000.
func (l *List) InspectUnder(revision string) (defects, notes []Issue) {
	e := l.examined()
	for _, fault := range e.faults {
		if fault, defect := fault.Under(revision); defect {
			defects = append(defects, Issue{fault.Kind, fault.Path, fault.Message})
		} else {
			notes = append(notes, Issue{fault.Kind, fault.Path, fault.Message})
		}
	}
	notes = append(notes, e.notes...)
	return defects[:min(len(defects), maxIssues)], notes[:min(len(notes), maxIssues)]
}

type inspector struct {
	faults []message.Fault
	// counts limits each class of fault by itself, so that harmless ones cannot crowd out a defect.
	counts map[faultClass]int
	notes  []Issue
	// names holds the index of the first tool of each name.
	names map[string]int
}

type faultClass struct {
	span      message.Span
	tolerated bool
}

func (in *inspector) fault(fault message.Fault) {
	if class := (faultClass{fault.Span, fault.Tolerated}); in.counts[class] < maxIssues {
		in.counts[class]++
		in.faults = append(in.faults, fault)
	}
}

func (in *inspector) note(kind, path, message string) {
	if len(in.notes) < maxIssues {
		in.notes = append(in.notes, Issue{kind, path, message})
	}
}

func (in *inspector) tool(index int, tool canon.Value) {
	path := toolPath(index)
	if message.Tool(tool, path, in.fault); tool.Kind() != canon.Object {
		return
	}
	if name := tool.Get("name"); name.Kind() == canon.String {
		in.name(index, path+".name", name.Text())
	}
	in.headerAnnotations(tool.Get("inputSchema"), path+".inputSchema")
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
