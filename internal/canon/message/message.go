// Package message holds the results that Lookout judges to the protocol's message schema. One walk
// serves every revision: each fault says in which of them it is one.
package message

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
)

// The kinds of fault that a major client gets past.
const (
	nullField       = "null_member"
	booleanSchema   = "boolean_schema"
	outputNotObject = "output_not_object"
	deviation       = "schema_deviation" // any other
)

// otherRevision is the kind of a fault that the revision spoken allows.
const otherRevision = "other_revision"

// IsTolerated reports whether a kind that Under gave breaks the schema, and is no defect.
func IsTolerated(kind string) bool {
	return kind == nullField || kind == booleanSchema || kind == outputNotObject || kind == deviation
}

// Span is a run of revisions. The zero value is all of them.
type Span struct{ since, until string }

// Fault is one place at which a value breaks the schema of some revision.
type Fault struct {
	Kind string
	// Path is the only field that can hold the server's text.
	Path string
	// Message completes a sentence that starts with Path.
	Message string
	Span    Span
	// Tolerated says that a major client gets past it.
	Tolerated bool
	// Value is what stands at Path, where a Want should. Optional says that it could have been left out.
	Value    canon.Value
	Want     canon.Kind
	Optional bool
}

// Under words the fault for a server that speaks a revision. It is a defect if that revision forbids
// it and clients do not get past it. An unknown revision is "", and counts as 2025-11-25.
func (f Fault) Under(revision string) (worded Fault, defect bool) {
	switch revision = cmp.Or(revision, november2025); {
	case revision < f.Span.since:
		f.Message += ", which is forbidden from revision " + f.Span.since + " on; clients that know that revision may refuse it"
	case f.Span.until != "" && revision >= f.Span.until:
		f.Message += ", which is forbidden before revision " + f.Span.until + "; older clients may refuse it"
	case f.Tolerated:
		f.Message += ", which the protocol's schema does not allow"
		return f, false
	default:
		return f, true
	}
	f.Kind = otherRevision
	return f, false
}

// Tool reports the faults of one entry of a tool list, which is at path.
func Tool(entry canon.Value, path string, report func(Fault)) {
	w := walker{root: path, report: report, nullTolerated: true}
	w.value(entry, &tool, field{})
}

// Page reports the faults of a tools/list result, apart from those of its tools.
func Page(result canon.Value, report func(Fault)) {
	w := walker{root: "result", report: report, nullTolerated: true}
	w.value(result, &page, field{})
}

// Initialize reports the faults of an initialize result.
func Initialize(result canon.Value, report func(Fault)) {
	w := walker{report: report}
	w.fields(result, &initializeResult, field{})
}

// Discover reports the faults of a server/discover result.
func Discover(result canon.Value, report func(Fault)) {
	w := walker{report: report}
	w.fields(result, &discoverResult, field{})
}

type walker struct {
	root   string
	report func(Fault)
	// nullTolerated is for lists, in which Claude Code takes null for a field that is left out.
	nullTolerated bool
	// steps lead from root to the value at hand. A path is spelled only for a fault.
	steps [maxDepth]step
	depth int
}

// maxDepth is more than the shapes nest.
const maxDepth = 8

// step is a field that the schema names, a key of the server's, or else an index.
type step struct {
	field, key string
	index      int
}

func (w *walker) fault(v canon.Value, want *shape, rule field, kind, message string) {
	path := w.root
	for _, s := range w.steps[:w.depth] {
		switch {
		case s.field != "":
			path = canon.JoinPath(path, s.field)
		case s.index < 0:
			path = canon.KeyPath(path, s.key)
		default:
			path = canon.IndexPath(path, s.index)
		}
	}
	optional := w.depth > 0 && w.steps[w.depth-1].field != "" && !rule.required
	w.report(Fault{cmp.Or(rule.tolerated, rule.defect, kind), path, message, rule.span, rule.tolerated != "", v, want.kind, optional})
}

// value checks v, under the rule of the nearest field.
func (w *walker) value(v canon.Value, want *shape, rule field) {
	switch {
	case !v.Exists() && want.oneOf != nil:
		w.fault(v, want, rule, "missing_member", "is missing and must be "+choices(want.oneOf))
	case !v.Exists():
		w.fault(v, want, rule, "missing_member", "is missing")
	case v.Kind() != want.kind:
		if want.subschema && v.Kind() == canon.Bool {
			rule.tolerated = booleanSchema
		}
		w.fault(v, want, rule, "wrong_type", fmt.Sprintf("is %s, not %s", v.Kind(), want.kind))
	case want.oneOf != nil && !slices.Contains(want.oneOf, v.Text()):
		w.fault(v, want, rule, "wrong_value", "is not "+choices(want.oneOf))
	case want.count:
		if n, _ := v.Float(); n < 0 || n < 1<<53 && n != float64(int64(n)) {
			w.fault(v, want, rule, "wrong_value", "is negative or a fraction")
		}
	case want.each != nil:
		for i, item := range v.Items() {
			w.descend(step{index: i}, item, want.each, rule)
		}
		for _, f := range v.Fields() {
			w.descend(step{key: f.Key, index: -1}, f.Value, want.each, rule)
		}
	default:
		w.fields(v, want, rule)
	}
}

func (w *walker) fields(parent canon.Value, want *shape, outer field) {
	for _, rule := range want.fields {
		v := parent.Get(rule.key)
		if !v.Exists() && !rule.required {
			continue
		}
		rule.span = Span{max(rule.span.since, outer.span.since), cmp.Or(rule.span.until, outer.span.until)}
		rule.tolerated = cmp.Or(rule.tolerated, outer.tolerated)
		if w.nullTolerated && !rule.required && !v.Present() {
			rule.tolerated = nullField
		}
		w.descend(step{field: rule.key}, v, rule.shape, rule)
	}
}

func (w *walker) descend(s step, v canon.Value, want *shape, rule field) {
	w.steps[w.depth] = s
	w.depth++
	w.value(v, want, rule)
	w.depth--
}

func choices(words []string) string { return `"` + strings.Join(words, `" or "`) + `"` }
