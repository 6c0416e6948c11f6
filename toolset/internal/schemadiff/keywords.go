package schemadiff

import (
	"slices"

	"github.com/mcplookout/lookout/internal/canon"
)

// keywords compares two schemas that have no reference or allOf left to follow.
func (c *comparer) keywords(schemas canon.Pair, at place) {
	if at.outputField && forbids(schemas.After) && !forbids(schemas.Before) {
		c.add(Constraint, schemas, at, drops, "no longer allowed")
	}
	schemas = c.alternatives(schemas, at)
	types := c.types(schemas, at)
	c.values(schemas, at)
	// A keyword about strings means nothing to callers unless strings were and are allowed.
	about := func(subject typeSet) place {
		if types&subject == 0 {
			return at.under(inert)
		}
		return at
	}
	c.bounds(schemas, types, about)
	c.multipleOf(schemas, about(numbers))
	c.patternOrFormat("format", schemas, at)
	c.patternOrFormat("pattern", schemas, about(texts))
	c.properties(schemas, about(objects))
	for key, values := range c.tuples(schemas, about(arrays)).Fields() {
		switch {
		case !values.Same() && (malformed(key, values.Before) || malformed(key, values.After)):
			c.add(Constraint, values, at.key(key), tells, "malformed schema changed")
		case key == "dependentRequired" || key == "dependentSchemas" || key == "dependencies":
			c.dependencies(key, schemas, about(objects).key(key))
		case !comparedTogether(key):
			c.keyword(key, values, about(subjectOf(key)).key(key), at.root)
		}
	}
}

// malformed reports a value whose content the comparison would pass over unread.
func malformed(key string, value canon.Value) bool {
	switch key {
	case "properties", "patternProperties", "dependentRequired", "dependentSchemas", "dependencies", "$defs", "definitions":
		return value.Exists() && value.Kind() != canon.Object
	case "required":
		return value.Exists() && !isNames(value)
	}
	return false
}

// comparedTogether reports whether a keyword has a meaning only beside others.
func comparedTogether(key string) bool {
	switch key {
	case "type", "nullable", "enum", "const", "multipleOf", "pattern", "format", "properties", "required":
		return true
	}
	return slices.ContainsFunc(bounds[:], func(b bound) bool { return key == b.key || key != "" && key == b.exclusiveKey })
}

// isAnnotation reports whether a keyword describes a value without constraining it.
func isAnnotation(key string) bool {
	switch key {
	case "description", "title", "default", "examples", "example", "deprecated", "readOnly", "writeOnly",
		"$comment", "$schema", "$id", "$defs", "definitions":
		return true
	}
	return false
}

func subjectOf(key string) typeSet {
	switch key {
	case "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "uniqueItems":
		return arrays
	case "additionalProperties", "unevaluatedProperties", "patternProperties", "propertyNames":
		return objects
	}
	return anyType
}

func (c *comparer) keyword(key string, values canon.Pair, at place, ofRoot bool) {
	both := values.Before.Exists() && values.After.Exists()
	c.unresolved = c.unresolved || key == "$ref"
	switch key {
	case "propertyNames":
		at.given = texts
		c.compare(values, at)
	case "items", "prefixItems", "additionalProperties", "unevaluatedProperties", "additionalItems", "unevaluatedItems", "then", "else":
		c.compare(values, at)
	case "patternProperties":
		for name, schemas := range values.Fields() {
			c.compare(schemas, at.key(name))
		}
	case "$defs", "definitions":
		c.enqueue(&c.definitions, values, at)
	case "not", "if", "contains":
		if !both {
			c.opaque(key, values, at)
			return
		}
		c.compare(values, at.under(map[string]bearing{"not": inverted, "if": uncertain}[key]))
	default:
		if !values.Same() {
			c.leaf(key, values, at, ofRoot)
		}
	}
}

// leaf compares a keyword that holds no schema to descend into.
func (c *comparer) leaf(key string, values canon.Pair, at place, ofRoot bool) {
	switch key {
	case "description", "title":
		c.add(Wording, values, at, tells, Reworded(key, values))
	case "uniqueItems":
		if values.After.True() {
			c.add(Constraint, values, at, narrows, "items must now be unique")
		} else if values.Before.True() {
			c.add(Constraint, values, at, widens, "items need no longer be unique")
		}
	case "$ref", "$dynamicRef", "anyOf", "oneOf":
		c.opaque(key, values, at)
	default:
		subject, name := Constraint, "keyword"
		if ofRoot {
			subject = Other
		}
		if isAnnotation(key) {
			name = key
		}
		c.add(subject, values, at, tells, name+" "+happened(values))
	}
}

// opaque compares a constraint of which two versions cannot be ordered, such as a remote reference.
func (c *comparer) opaque(key string, values canon.Pair, at place) {
	var e effect
	if values.Before.Exists() {
		e |= mayWiden
	}
	if values.After.Exists() {
		e |= mayNarrow | tells
	}
	name := key
	if key == "not" || key == "if" || key == "contains" {
		name = `"` + key + `" constraint` // bare, it would read as English: "not removed"
	} else {
		e |= reshapes
	}
	c.add(Constraint, values, at, e, name+" "+happened(values))
}

func (c *comparer) properties(schemas canon.Pair, at place) {
	noun := "parameter"
	if c.role == Output {
		noun = "field"
	}
	properties, required := schemas.Get("properties"), schemas.Get("required")
	was, is := setOf(required.Before.Strings()), setOf(required.After.Strings())
	within, mapTypes := at.key("properties"), mapValueTypes(schemas.Before)
	for name, property := range properties.Fields() {
		here := within.key(name)
		here.outputField = c.role == Output
		switch {
		case !property.After.Exists() && forbids(property.Before):
			c.add(PropertyRemoved, property, here, widens, "ban of a "+noun+" removed")
		case !property.After.Exists():
			c.add(PropertyRemoved, property, here, drops, noun+" removed")
		case property.Before.Exists():
			c.compare(property, here)
			continue
		case is[name] && !was[name]:
			c.add(PropertyAdded, property, here, narrows|tells, "required "+noun+" added")
		case mapTypes&^declaredTypes(property.After) != 0:
			c.add(PropertyAdded, property, here, narrows|tells, noun+" added, of another type than it could have before")
		case !at.root && isMap(schemas.Before) && !c.harmless(canon.Pair{Before: schemas.Before.Search("additionalProperties"), After: property.After}):
			c.add(PropertyAdded, property, here, mayNarrow|mayWiden|reshapes|tells, noun+" added, where any key was allowed")
		default:
			c.add(PropertyAdded, property, here, tells, noun+" added")
		}
		delete(was, name)
		delete(is, name)
	}
	if required.Same() {
		return
	}
	mandatory, optional := canon.StringOf("required"), canon.StringOf("optional")
	for _, name := range slices.Compact(required.After.Strings()) {
		if is[name] && !was[name] {
			c.add(Constraint, canon.Pair{Before: optional, After: mandatory}, within.key(name), narrows|tells, noun+" now required")
		}
	}
	for _, name := range slices.Compact(required.Before.Strings()) {
		if was[name] && !is[name] {
			c.add(Constraint, canon.Pair{Before: mandatory, After: optional}, within.key(name), widens|reshapes, noun+" now optional")
		}
	}
}

// isMap reports an object whose keys are all the writer's own, so that a new name may be in use already.
func isMap(schema canon.Value) bool {
	values := schema.Search("additionalProperties")
	return values.Exists() && !forbids(values) && !schema.Search("properties").Exists() && !schema.Search("patternProperties").Exists()
}

// mapValueTypes returns the types that a schema declares for any property that it does not name.
func mapValueTypes(schema canon.Value) typeSet {
	values := schema.Search("additionalProperties")
	if schema.Search("patternProperties").Exists() || !values.Search("type").Exists() {
		return 0
	}
	return declaredTypes(values)
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
