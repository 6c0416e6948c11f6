// Package schemadiff compares two JSON Schemas in canonical form, keyword by keyword, and says of
// each difference whether it can break a caller.
package schemadiff

import (
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/toolset/internal/regular"
)

// Role says who writes the values that a schema describes.
type Role bool

// Callers break when an Input accepts less, and when an Output promises less.
const (
	Input  Role = false
	Output Role = true
)

// Subject is what a difference is about.
type Subject int

// The subjects.
const (
	Constraint Subject = iota
	Wording
	PropertyAdded
	PropertyRemoved
	Other
)

// Respelled is the summary for schemas that differ in nothing but how they are written.
const Respelled = "schema rewritten with the same meaning"

// Difference is one change at one place.
type Difference struct {
	canon.Pair
	Subject       Subject
	Path, Summary string
	// Breaks is Maybe where it cannot be decided.
	Breaks       regular.Verdict
	AffectsModel bool
}

// Compare reports at least one difference unless the two schemas are the same. A definition that
// several places refer to is compared once, at the nearest of them.
func (b *Budget) Compare(schemas canon.Pair, role Role, path string, report func(Difference)) {
	if schemas.Same() {
		return
	}
	if max(len(schemas.Before.Raw()), len(schemas.After.Raw())) > MaxBytes {
		report(Difference{schemas, Other, path, "schema changed, and is too large to compare in full", regular.Maybe, true})
		return
	}
	schemas = canon.Pair{Before: schemas.Before.Unfolded(), After: schemas.After.Unfolded()}
	allowance := b.allowance(schemas)
	c := comparer{
		budget: b,
		role:   role,
		report: report,
		before: newDocument(schemas.Before),
		after:  newDocument(schemas.After),
		done:   map[visit]bool{{before: "#", after: "#"}: true},
		steps:  allowance,
		spare:  new(allowance),
	}
	root := place{path: path, root: true}
	if role == Input {
		root.given = objects
	}
	c.compare(schemas, root)
	c.drain()
	b.spent += allowance - max(c.steps, 0)
	b.tried += allowance - *c.spare
	switch {
	case c.steps < 0:
		report(Difference{schemas, Other, path, "schema changed, and is too tangled to compare in full", regular.Maybe, true})
	case !c.reported:
		report(Difference{schemas, Other, path, Respelled, regular.No, true})
	}
}

type comparer struct {
	budget        *Budget
	role          Role
	report        func(Difference)
	reported      bool
	before, after document
	// indirect holds the schemas that wait for their references to be followed. A queue finds the
	// shortest path to a definition, and keeps a long chain of references off the stack.
	indirect []task
	// definitions holds the $defs, which wait until it is known which of them are in use.
	definitions []task
	// unresolved is set by a reference that cannot be followed, which may mean any definition.
	unresolved bool
	done       map[visit]bool
	// steps is what is left of the allowance, and below 0 once that is overdrawn.
	steps int
	// spare is what is left for trials, and depth is how many of them this comparison is within.
	spare *int
	depth int
}

// harmless tries a comparison without reporting it, and is true if it surely breaks nobody.
func (c *comparer) harmless(schemas canon.Pair) bool {
	const deepest = 2 // references can lead a trial back to itself
	const setUp = 16  // steps
	if c.depth == deepest || *c.spare <= 0 || c.budget.tried >= maxSteps {
		return false
	}
	trial := comparer{
		budget: c.budget, role: c.role, before: newDocument(c.before.root), after: newDocument(c.after.root),
		done: map[visit]bool{}, steps: *c.spare, spare: c.spare, depth: c.depth + 1,
	}
	breaks, given := false, trial.steps
	trial.report = func(d Difference) { breaks = breaks || d.Breaks != regular.No }
	if trial.spend(schemas.Before, schemas.After) {
		trial.compare(schemas, place{})
		trial.drain()
	}
	*c.spare -= setUp + given - trial.steps
	return !breaks && trial.steps >= 0 && !trial.unresolved
}

type task struct {
	schemas canon.Pair
	at      place
}

// bearing is how a subschema bears on the values that the whole schema accepts.
type bearing uint8

const (
	direct    bearing = iota
	inverted          // under "not"
	uncertain         // under "if"
	inert             // no value that was valid before is subject to it
)

type place struct {
	path    string
	bearing bearing
	root    bool
	// outputField is set at the schema of an output's property, which is gone if it can have no value.
	outputField bool
	// given is the type that a value here has whatever its schema says, if any.
	given typeSet
}

func (p place) key(key string) place {
	return place{path: Shorten(canon.KeyPath(p.path, key)), bearing: p.bearing}
}

func (p place) index(i int) place {
	return place{path: Shorten(canon.IndexPath(p.path, i)), bearing: p.bearing}
}

// under returns the place with a further bearing applied.
func (p place) under(b bearing) place {
	if p.bearing == inverted && b == inverted {
		p.bearing = direct
	} else {
		p.bearing = max(p.bearing, b)
	}
	return p
}

// Shorten cuts the middle out of a path or name of over 512 bytes, which every change would repeat.
func Shorten(s string) string {
	const limit, end = 512, 250
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:end]+"…"+s[len(s)-end:], "")
}

// effect is what a difference does to the set of valid values, and to the text that a model reads.
type effect uint8

const (
	narrows effect = 1 << iota
	widens
	// mayNarrow and mayWiden are for what cannot be decided.
	mayNarrow
	mayWiden
	// reshapes marks a change of type, enum or presence: what code that reads an output relies on.
	reshapes
	// tells marks new or changed text.
	tells
	// drops marks a property that is gone, which breaks those who send it and those who read it.
	drops
)

func (e effect) has(flag effect) bool { return e&flag != 0 }

// verb describes the effect on the set of valid values.
func (e effect) verb() string {
	switch e & (narrows | widens) {
	case narrows:
		return "narrowed"
	case widens:
		return "widened"
	}
	return "changed"
}

func (e effect) verdict(sure, unsure effect) regular.Verdict {
	switch {
	case e.has(sure):
		return regular.Yes
	case e.has(unsure):
		return regular.Maybe
	}
	return regular.No
}

func (c *comparer) add(subject Subject, values canon.Pair, at place, e effect, summary string) {
	narrower, wider := e.verdict(narrows, mayNarrow), e.verdict(widens, mayWiden)
	switch at.bearing {
	case inverted:
		narrower, wider = wider, narrower
	case uncertain:
		narrower = min(max(narrower, wider), regular.Maybe)
		wider = narrower
	case direct, inert:
	}
	breaks := regular.No
	switch {
	case at.bearing == inert:
	case e.has(drops):
		breaks = regular.Yes
	case c.role == Input:
		breaks = narrower
	case e.has(reshapes):
		breaks = wider
	}
	c.reported = true
	c.report(Difference{Pair: values, Subject: subject, Path: at.path, Summary: summary, Breaks: breaks, AffectsModel: wider != regular.No || e.has(tells)})
}

// compare takes two schemas, of which a missing one accepts everything.
func (c *comparer) compare(schemas canon.Pair, at place) {
	switch before, after := schemas.Before, schemas.After; {
	case c.steps < 0, schemas.Same() && !strings.Contains(before.Raw(), `"$ref":`):
	case !isSchema(before) || !isSchema(after):
		if !schemas.Same() {
			c.add(Constraint, schemas, at, tells, "malformed schema changed")
		}
	case acceptsNothing(before) && acceptsNothing(after):
	case acceptsNothing(after) && at.outputField && !forbids(before):
		c.add(Constraint, schemas, at, narrows|drops, "no longer allowed")
	case acceptsNothing(after):
		e := narrows
		if forbids(before) {
			e = 0
		}
		c.add(Constraint, schemas, at, e, "no longer allowed")
	case acceptsNothing(before):
		c.add(Constraint, schemas, at, widens|tells, "now allowed")
	case c.before.isIndirect(before) || c.after.isIndirect(after):
		c.enqueue(&c.indirect, schemas, at)
	default:
		c.keywords(schemas, at)
	}
}

func isSchema(v canon.Value) bool {
	return !v.Exists() || v.Kind() == canon.Object || v.Kind() == canon.Bool
}

func acceptsNothing(schema canon.Value) bool {
	return schema.Raw() == "false" || schema.Raw() == `{"not":{}}`
}

// forbids is acceptsNothing for a schema that may have further keywords.
func forbids(schema canon.Value) bool {
	not := schema.Search("not")
	return schema.Raw() == "false" || not.True() || not.Raw() == "{}" || schema.Search("enum").Raw() == "[]"
}

func (c *comparer) drain() {
	for c.steps >= 0 {
		var next task
		switch {
		case len(c.indirect) > 0:
			next, c.indirect = c.indirect[0], c.indirect[1:]
			c.follow(next.schemas, next.at)
		case len(c.definitions) > 0:
			next, c.definitions = c.definitions[0], c.definitions[1:]
			c.unusedDefinitions(next.schemas, next.at)
		default:
			return
		}
	}
}

// happened says whether a value was added, removed or changed.
func happened(values canon.Pair) string {
	switch {
	case !values.Before.Exists():
		return "added"
	case !values.After.Exists():
		return "removed"
	}
	return "changed"
}

// Reworded summarises a change of a description or title.
func Reworded(key string, values canon.Pair) string { return key + " " + happened(values) }
