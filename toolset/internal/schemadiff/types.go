package schemadiff

import (
	"math"

	"github.com/mcplookout/lookout/internal/canon"
)

// typeSet is a set of JSON types.
type typeSet uint8

const (
	nulls typeSet = 1 << iota
	booleans
	integers
	fractions
	texts
	arrays
	objects

	numbers = integers | fractions
	anyType = nulls | booleans | numbers | texts | arrays | objects
)

func typeNamed(name string) typeSet {
	switch name {
	case "null":
		return nulls
	case "boolean":
		return booleans
	case "integer":
		return integers
	case "number":
		return numbers
	case "string":
		return texts
	case "array":
		return arrays
	case "object":
		return objects
	}
	return anyType
}

func typeOf(v canon.Value) typeSet {
	if f, ok := v.Float(); ok && f != math.Trunc(f) {
		return fractions
	}
	return [...]typeSet{
		canon.Null: nulls, canon.Bool: booleans, canon.Number: integers,
		canon.String: texts, canon.Array: arrays, canon.Object: objects,
	}[v.Kind()]
}

// declaredTypes reads "type", and OpenAPI's "nullable".
func declaredTypes(schema canon.Value) typeSet {
	declared := schema.Search("type")
	var types typeSet
	if declared.Kind() != canon.Array {
		types = typeNamed(declared.Text())
	}
	for _, name := range declared.Items() {
		types |= typeNamed(name.Text())
	}
	if schema.Search("nullable").True() {
		types |= nulls
	}
	return types
}

// possibleTypes is declaredTypes, less those of which its other keywords leave no value.
func possibleTypes(schema canon.Value) typeSet {
	values, limited := possibleValues(schema)
	if !limited {
		if step := stepOf(schema); step > 0 && step == math.Trunc(step) {
			return declaredTypes(schema) &^ fractions
		}
		return declaredTypes(schema)
	}
	var listed typeSet
	for _, v := range values {
		listed |= typeOf(v)
	}
	return listed
}

// types compares the declared types, and returns those that a value can have under both schemas.
func (c *comparer) types(schemas canon.Pair, at place) typeSet {
	before, after := declaredTypes(schemas.Before), declaredTypes(schemas.After)
	possibleBefore, possibleAfter := possibleTypes(schemas.Before), possibleTypes(schemas.After)
	if before&after&at.given != 0 {
		possibleBefore, possibleAfter = at.given, at.given
	}
	var e effect
	if possibleBefore&^after != 0 {
		e |= narrows
	}
	if possibleAfter&^before != 0 {
		e |= widens
	}
	for _, key := range [...]string{"type", "nullable"} {
		if values := schemas.Get(key); !values.Same() {
			if e == 0 {
				c.add(Constraint, values, at.key(key), tells, "type restated")
				continue
			}
			c.add(Constraint, values, at.key(key), e|reshapes, "type "+e.verb())
			break
		}
	}
	return before & after & (possibleBefore | possibleAfter)
}
