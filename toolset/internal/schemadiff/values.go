package schemadiff

import (
	"slices"
	"strconv"

	"github.com/mcplookout/lookout/internal/canon"
)

// listedValues reads "const" or "enum".
func listedValues(schema canon.Value) (values []canon.Value, limited bool) {
	if only := schema.Search("const"); only.Exists() {
		return []canon.Value{only}, true
	}
	enum := schema.Search("enum")
	return enum.Items(), enum.Kind() == canon.Array
}

// possibleValues is listedValues, less those that the schema's type, ranges or step refuse.
// Where they are limited, they settle whether another schema's constraint refuses anything new.
func possibleValues(schema canon.Value) (values []canon.Value, limited bool) {
	values, limited = listedValues(schema)
	types := declaredTypes(schema)
	if !limited && types&^(nulls|booleans) == 0 {
		all, _ := canon.Parse([]byte("[null,true,false]")) // it is well formed
		values, limited = all.Items(), true
	}
	if !limited {
		return nil, false
	}
	values = slices.DeleteFunc(slices.Clone(values), func(v canon.Value) bool { return typeOf(v)&types == 0 })
	for _, b := range bounds {
		if b.measure != nil && b.tightness(schema, false) > b.byDefault {
			values = slices.DeleteFunc(values, b.refusal(schema))
		}
	}
	return slices.DeleteFunc(values, stepRefusal(schema)), true
}

// mayRefuse is false if a schema's possible values are known, and a constraint refuses none of them.
func mayRefuse(schema canon.Value, refuses func(canon.Value) bool) bool {
	values, limited := possibleValues(schema)
	if limited {
		return slices.ContainsFunc(values, refuses)
	}
	// A short range of integers is as good as their list.
	low, high := bounds[0].tightness(schema, true), -bounds[1].tightness(schema, true)
	if declaredTypes(schema) != integers || low > high || high-low >= maxCompared {
		return true
	}
	skipped := stepRefusal(schema)
	for n := int64(low); n <= int64(high); n++ {
		if v, _ := canon.Parse(strconv.AppendInt(nil, n, 10)); !skipped(v) && refuses(v) { // it is well formed
			return true
		}
	}
	return false
}

// listsAll reports whether the enum and const of wide, if it has them, allow every value that narrow does.
func listsAll(wide, narrow canon.Value) bool {
	only, enum := wide.Search("const"), wide.Search("enum")
	if !only.Exists() && enum.Kind() != canon.Array {
		return true
	}
	set := make(map[string]bool, len(enum.Items()))
	for _, v := range enum.Items() {
		set[v.Raw()] = true
	}
	return !mayRefuse(narrow, func(v canon.Value) bool {
		return only.Exists() && v.Raw() != only.Raw() || enum.Kind() == canon.Array && !set[v.Raw()]
	})
}

func (c *comparer) values(schemas canon.Pair, at place) {
	enums, consts := schemas.Get("enum"), schemas.Get("const")
	if enums.Same() && consts.Same() {
		return
	}
	e := reshapes
	if !listsAll(schemas.After, schemas.Before) {
		e |= narrows
	}
	if !listsAll(schemas.Before, schemas.After) {
		e |= widens
	}
	if _, limited := listedValues(schemas.Before); !limited || e == reshapes {
		e |= tells
	}
	if enums.Same() {
		c.add(Constraint, consts, at.key("const"), e, "constant "+happened(consts))
		return
	}
	summary := "enum " + e.verb()
	if consts.Same() && happened(enums) != "changed" {
		summary = "enum " + happened(enums)
	}
	if !enums.Before.Exists() {
		enums.Before = consts.Before
	}
	if !enums.After.Exists() {
		enums.After = consts.After
	}
	c.add(Constraint, enums, at.key("enum"), e, summary)
}
