package schemadiff

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
)

// document is one whole schema, within which references resolve.
type document struct {
	root canon.Value
	// used holds the texts of the definitions that the comparison has reached through a reference.
	used map[string]bool
}

func newDocument(root canon.Value) document { return document{root, map[string]bool{}} }

// target returns what a schema's $ref points to. It is missing unless that is a JSON pointer to a
// schema in this document: nothing is ever fetched.
func (d document) target(schema canon.Value) canon.Value {
	fragment, local := strings.CutPrefix(schema.Search("$ref").Text(), "#")
	if !local || fragment != "" && fragment[0] != '/' {
		return canon.Value{}
	}
	if decoded, err := url.PathUnescape(fragment); err == nil {
		fragment = decoded
	}
	v := d.root
	for _, step := range strings.Split(fragment, "/")[1:] {
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(v.Items()) {
			v = v.Items()[i]
		} else {
			v = v.Search(strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
		}
	}
	if !isSchema(v) {
		return canon.Value{}
	}
	return v
}

func (d document) isIndirect(schema canon.Value) bool {
	return d.target(schema).Exists() || schema.Search("allOf").Kind() == canon.Array
}

// visit names a comparison, by two references or by two schemas' texts.
type visit struct {
	before, after string
	bearing       bearing
}

func (c *comparer) firstVisit(before, after string, at place) bool {
	if c.done[visit{before, after, at.bearing}] || at.bearing == inert && c.done[visit{before, after, direct}] {
		return false
	}
	c.done[visit{before, after, at.bearing}] = true
	return true
}

// follow compares two schemas of which at least one has a $ref or an allOf.
func (c *comparer) follow(schemas canon.Pair, at place) {
	if !c.spend(schemas.Before, schemas.After) {
		return
	}
	schemas = canon.Pair{Before: unwrapped(schemas.Before), After: unwrapped(schemas.After)}
	targets := canon.Pair{Before: c.before.target(schemas.Before), After: c.after.target(schemas.After)}
	if targets.Before.Exists() && targets.After.Exists() && sameConstraintKeys(schemas) {
		c.compare(canon.Pair{Before: without(schemas.Before, "$ref"), After: without(schemas.After, "$ref")}, at)
		refs := schemas.Get("$ref")
		if c.firstVisit(refs.Before.Text(), refs.After.Text(), at) && c.spend(targets.Before, targets.After) {
			c.before.used[targets.Before.Raw()], c.after.used[targets.After.Raw()] = true, true
			c.compare(targets, at)
		}
		return
	}
	// Only references can lead back here, or here twice.
	refers := strings.Contains(schemas.Before.Raw(), `"$ref":`) || strings.Contains(schemas.After.Raw(), `"$ref":`)
	if refers && !c.firstVisit(schemas.Before.Raw(), schemas.After.Raw(), at) {
		return
	}
	before, after := c.flatten(c.before, schemas.Before), c.flatten(c.after, schemas.After)
	align(before["pattern"], after["pattern"])
	for len(before)+len(after) > 0 && c.steps >= 0 {
		c.keywords(canon.Pair{Before: nextLayer(before), After: nextLayer(after)}, at)
	}
}

// align puts first the values that both sides have, so that each meets itself.
func align(before, after []canon.Value) {
	count := map[string]int{}
	for _, v := range slices.Concat(before, after) {
		count[v.Raw()]++
	}
	order := func(a, b canon.Value) int {
		if count[a.Raw()] > 1 && count[b.Raw()] > 1 {
			return strings.Compare(a.Raw(), b.Raw())
		}
		return count[b.Raw()] - count[a.Raw()]
	}
	slices.SortStableFunc(before, order)
	slices.SortStableFunc(after, order)
}

// unwrapped rewrites {"allOf":[{"$ref":…}]}, which older drafts need to describe a reference, as {"$ref":…}.
func unwrapped(schema canon.Value) canon.Value {
	parts := schema.Search("allOf").Items()
	if len(parts) != 1 || len(parts[0].Fields()) != 1 || !parts[0].Search("$ref").Exists() || schema.Search("$ref").Exists() {
		return schema
	}
	return canon.ObjectOf(slices.Concat(without(schema, "allOf").Fields(), parts[0].Fields()))
}

func sameConstraintKeys(schemas canon.Pair) bool {
	for key, values := range schemas.Fields() {
		if !isAnnotation(key) && happened(values) != "changed" {
			return false
		}
	}
	return true
}

func without(schema canon.Value, key string) canon.Value {
	return canon.ObjectOf(slices.DeleteFunc(slices.Clone(schema.Fields()), func(m canon.Field) bool { return m.Key == key }))
}

// nextLayer takes the first value of each keyword.
func nextLayer(keywords map[string][]canon.Value) canon.Value {
	if len(keywords) == 0 {
		return canon.Value{}
	}
	fields := make([]canon.Field, 0, len(keywords))
	for key, values := range keywords {
		fields = append(fields, canon.Field{Key: key, Value: values[0]})
		if keywords[key] = values[1:]; len(values) == 1 {
			delete(keywords, key)
		}
	}
	return canon.ObjectOf(fields)
}

// flatten merges a schema with all that its $ref and allOf bring in. A keyword has further values
// where it comes again with one that cannot be merged.
func (c *comparer) flatten(d document, schema canon.Value) map[string][]canon.Value {
	values := map[string][]canon.Value{}
	seen := map[string]bool{}
	for parts := []canon.Value{schema}; len(parts) > 0 && c.spend(parts[0]); parts = parts[1:] {
		target := d.target(parts[0])
		if parts[0].Raw() == "false" {
			values["not"] = append(values["not"], canon.ObjectOf(nil))
		}
		for _, m := range parts[0].Fields() {
			switch {
			case m.Key == "allOf" && m.Value.Kind() == canon.Array:
				parts = append(parts, m.Value.Items()...)
			case m.Key != "$ref" || !target.Exists():
				values[m.Key] = append(values[m.Key], m.Value)
			case !seen[m.Value.Raw()] && c.spend(target):
				seen[m.Value.Raw()], d.used[target.Raw()] = true, true
				parts = append(parts, target)
			}
		}
	}
	for key, given := range values {
		values[key] = merge(key, given)
	}
	return values
}

// merge reduces the values that several parts give one keyword to as few as mean the same.
func merge(key string, given []canon.Value) []canon.Value {
	given = distinct(given)
	switch {
	case len(given) == 1:
	case key == "properties":
		return []canon.Value{mergeProperties(given)}
	case key == "required":
		var names []canon.Value
		for _, list := range given {
			names = append(names, list.Items()...)
		}
		slices.SortFunc(names, func(a, b canon.Value) int { return strings.Compare(a.Raw(), b.Raw()) })
		return []canon.Value{canon.ArrayOf(distinct(names)...)}
	default:
		for len(given) > 1 {
			tightest, ok := tighter(key, given[0], given[1])
			if !ok {
				break
			}
			given = given[1:]
			given[0] = tightest
		}
	}
	return given
}

func mergeProperties(given []canon.Value) canon.Value {
	byName := map[string][]canon.Value{}
	for _, properties := range given {
		for _, m := range properties.Fields() {
			byName[m.Key] = append(byName[m.Key], m.Value)
		}
	}
	merged := make([]canon.Field, 0, len(byName))
	for name, schemas := range byName {
		schema := schemas[0]
		if schemas = distinct(schemas); len(schemas) > 1 {
			schema = canon.ObjectOf([]canon.Field{{Key: "allOf", Value: canon.ArrayOf(schemas...)}})
		}
		merged = append(merged, canon.Field{Key: name, Value: schema})
	}
	return canon.ObjectOf(merged)
}

// distinct drops repeats in place.
func distinct(values []canon.Value) []canon.Value {
	seen := map[string]bool{}
	return slices.DeleteFunc(values, func(v canon.Value) bool {
		repeat := seen[v.Raw()]
		seen[v.Raw()] = true
		return repeat
	})
}

// unusedDefinitions reports the changes in $defs that no compared reference led to. Unless one
// could not be followed they break no caller, but a model reads them all the same.
func (c *comparer) unusedDefinitions(definitions canon.Pair, at place) {
	if !c.spend(definitions.Before, definitions.After) {
		return
	}
	for name, schemas := range definitions.Fields() {
		here := at.key(name)
		if !c.unresolved {
			here = here.under(inert)
		}
		switch {
		case schemas.Same(), c.after.used[schemas.After.Raw()]:
		case !schemas.After.Exists():
			if !c.before.used[schemas.Before.Raw()] {
				c.add(Other, schemas, here, 0, "definition removed")
			}
		case !schemas.Before.Exists():
			c.add(Other, schemas, here, tells, "definition added")
		default:
			c.compare(schemas, here)
		}
	}
}
