package schemadiff

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/mcplookout/lookout/internal/canon"
)

// union is a schema taken apart into its anyOf or oneOf, and the keywords beside that.
type union struct {
	key      string
	variants []variant
	rest     canon.Value
}

type variant struct {
	schema canon.Value
	// resolved is the schema, or the target of its $ref.
	resolved canon.Value
	types    typeSet
	index    int
	matched  bool
	// absorbed is set if it is gone, and the later alternatives take all that it did.
	absorbed bool
}

func (c *comparer) union(d document, key string, schemas []canon.Value, rest canon.Value) union {
	u := union{key: key, rest: rest, variants: make([]variant, 0, len(schemas))}
	for i, schema := range schemas {
		v := variant{schema: schema, resolved: schema, index: i}
		if target := d.target(schema); target.Exists() && c.spend(target) {
			v.resolved = target
		}
		v.types = declaredTypes(v.resolved)
		u.variants = append(u.variants, v)
	}
	return u
}

func unionKey(schema canon.Value) string {
	for _, key := range [...]string{"anyOf", "oneOf"} {
		if len(schema.Search(key).Items()) > 0 {
			return key
		}
	}
	return ""
}

// alternatives compares the anyOf or oneOf of two schemas, and returns their other keywords.
func (c *comparer) alternatives(schemas canon.Pair, parent place) canon.Pair {
	if unionKey(schemas.Before) == "" && unionKey(schemas.After) == "" {
		return schemas
	}
	if !c.spend(schemas.Before, schemas.After) {
		return canon.Pair{}
	}
	before, after := c.split(c.before, schemas.Before, schemas.After), c.split(c.after, schemas.After, schemas.Before)
	if len(before.variants) == 0 || len(after.variants) == 0 {
		// The alternatives are a constraint that only one side has.
		return schemas
	}
	at := parent.key(cmp.Or(after.key, before.key))
	if !schemas.Same() && c.ambiguous(after) && !c.ambiguous(before) {
		c.add(Constraint, schemas, at, narrows|tells, "alternatives of oneOf now overlap")
	}
	for _, identity := range [...]func(variant) string{byText, byReference, byDiscriminator, byProperties} {
		c.match(before.variants, after.variants, identity, at)
	}
	if c.role == Input && at.bearing == direct && max(len(before.variants), len(after.variants)) <= maxCompared {
		c.matchHarmless(before.variants, after.variants, at)
	}
	c.match(before.variants, after.variants, byType, at)
	for _, v := range before.variants {
		if !v.matched {
			e := narrows
			if v.absorbed || c.covered(v, after.variants) {
				e = tells
			}
			c.add(Constraint, canon.Pair{Before: v.schema}, at.index(v.index), e, "alternative removed")
		}
	}
	for _, v := range after.variants {
		if !v.matched {
			e := widens | reshapes
			if c.covered(v, before.variants) {
				e = tells
			}
			c.add(Constraint, canon.Pair{After: v.schema}, at.index(v.index), e, "alternative added")
		}
	}
	// A schema may have both keywords.
	return c.alternatives(canon.Pair{Before: before.rest, After: after.rest}, parent)
}

// split takes a schema apart. One without alternatives is recast in the shape of other, so that
// {"type":"string"} can be compared with {"anyOf":[{"type":"string"},{"type":"null"}]}.
func (c *comparer) split(d document, schema, other canon.Value) union {
	if key := unionKey(schema); key != "" && (key == "anyOf" || !wrapsOneOf(other)) {
		schemas := schema.Search(key).Items()
		if key == "anyOf" && (wrapsOneOf(schema) || !wrapsOneOf(other)) {
			schemas = spliced(nil, schemas)
		}
		return c.union(d, key, schemas, without(schema, key))
	}
	others := other.Search(unionKey(other)).Items()
	var inner, outer []canon.Field
	for _, m := range schema.Fields() {
		if isAnnotation(m.Key) || other.Search(m.Key).Exists() {
			outer = append(outer, m)
		} else {
			inner = append(inner, m)
		}
	}
	if len(inner) == 0 {
		return union{}
	}
	whole := withNullAsType(canon.ObjectOf(inner))
	schemas := c.spread(whole, "type", "type")
	if len(schemas) == 1 && slices.ContainsFunc(others, func(v canon.Value) bool { return v.Search("const").Exists() }) {
		schemas = c.spread(whole, "enum", "const")
	}
	return c.union(d, "", schemas, canon.ObjectOf(outer))
}

// wrapsOneOf reports an anyOf with a oneOf among its alternatives, as a nullable tagged union is written.
func wrapsOneOf(schema canon.Value) bool {
	return !schema.Search("oneOf").Exists() &&
		slices.ContainsFunc(schema.Search("anyOf").Items(), func(v canon.Value) bool { return unionKey(v) == "oneOf" })
}

// spliced appends the alternatives of an anyOf, with those of a bare anyOf or list of types among them in its place.
func spliced(flat, schemas []canon.Value) []canon.Value {
	flat = slices.Grow(flat, len(schemas))
	for _, schema := range schemas {
		if nested := schema.Search("anyOf").Items(); len(nested) > 0 && len(schema.Fields()) == 1 {
			flat = spliced(flat, nested)
		} else if types := schema.Search("type").Items(); len(types) > 0 && len(schema.Fields()) == 1 {
			for _, name := range types {
				flat = append(flat, canon.ObjectOf([]canon.Field{{Key: "type", Value: name}}))
			}
		} else {
			flat = append(flat, schema)
		}
	}
	return flat
}

// withNullAsType rewrites OpenAPI's {"type":"string","nullable":true} as {"type":["string","null"]}.
func withNullAsType(schema canon.Value) canon.Value {
	declared := schema.Search("type")
	if declared.Kind() != canon.String || !schema.Search("nullable").True() {
		return schema
	}
	types := canon.Field{Key: "type", Value: canon.ArrayOf(declared, canon.StringOf("null"))}
	return canon.ObjectOf(append(without(without(schema, "nullable"), "type").Fields(), types))
}

// spread makes one schema for each element of the array under listKey, which it holds under itemKey.
func (c *comparer) spread(schema canon.Value, listKey, itemKey string) []canon.Value {
	list := schema.Search(listKey).Items()
	if len(list) == 0 {
		return []canon.Value{schema}
	}
	common := without(without(schema, listKey), itemKey)
	var schemas []canon.Value
	for _, item := range list {
		if !c.spend(common) {
			break
		}
		schemas = append(schemas, canon.ObjectOf(append(slices.Clone(common.Fields()), canon.Field{Key: itemKey, Value: item})))
	}
	return schemas
}

// match compares the variants that are not yet matched and have the same identity, which is not "".
func (c *comparer) match(before, after []variant, identity func(variant) string, at place) {
	waiting := map[string][]int{}
	for i, v := range before {
		if !v.matched && !v.absorbed {
			id := identity(v)
			waiting[id] = append(waiting[id], i)
		}
	}
	delete(waiting, "")
	for i, v := range after {
		if v.matched {
			continue
		}
		if id := identity(v); len(waiting[id]) > 0 {
			old := &before[waiting[id][0]]
			waiting[id] = waiting[id][1:]
			old.matched, after[i].matched = true, true
			c.compare(canon.Pair{Before: old.schema, After: v.schema}, at.index(v.index))
		}
	}
}

// matchHarmless finds the variants whose callers are still served, before their type alone pairs them with another.
func (c *comparer) matchHarmless(before, after []variant, at place) {
	serves := func(old variant) func(variant) bool {
		return func(v variant) bool {
			return old.types&v.types != 0 && c.harmless(canon.Pair{Before: old.schema, After: v.schema})
		}
	}
	refused := func(value canon.Value) bool {
		only := canon.ObjectOf([]canon.Field{{Key: "const", Value: value}})
		return typeOf(value) == objects || !slices.ContainsFunc(after, serves(variant{schema: only, types: typeOf(value)}))
	}
	for i := range before {
		old := &before[i]
		if old.matched {
			continue
		}
		if j := slices.IndexFunc(after, func(v variant) bool { return !v.matched && serves(*old)(v) }); j >= 0 {
			old.matched, after[j].matched = true, true
			c.compare(canon.Pair{Before: old.schema, After: after[j].schema}, at.index(after[j].index))
		} else {
			old.absorbed = slices.ContainsFunc(after, func(v variant) bool { return v.matched && serves(*old)(v) }) || !mayRefuse(old.resolved, refused)
		}
	}
}

func byText(v variant) string { return v.schema.Raw() }

func byReference(v variant) string { return v.schema.Search("$ref").Raw() }

// byDiscriminator knows a variant by its one value, or by the properties that have only one.
func byDiscriminator(v variant) string {
	only := func(schema canon.Value) string {
		if values, _ := listedValues(schema); len(values) == 1 {
			return values[0].Raw()
		}
		return ""
	}
	id := []byte(only(v.resolved))
	for _, m := range v.resolved.Search("properties").Fields() {
		if value := only(m.Value); value != "" {
			id = append(canon.AppendString(id, m.Key), value...)
		}
	}
	return string(id)
}

func byProperties(v variant) string {
	var id []byte
	for _, m := range v.resolved.Search("properties").Fields() {
		id = canon.AppendString(id, m.Key)
	}
	return string(id)
}

func byType(v variant) string {
	types := possibleTypes(v.resolved)
	if types&numbers != 0 {
		types |= numbers
	}
	return strconv.Itoa(int(types))
}

// maxCompared bounds the questions that set every variant against every other.
const maxCompared = 32

// covered reports whether one of the others surely accepts every value that v does.
func (c *comparer) covered(v variant, others []variant) bool {
	if acceptsNothing(v.resolved) {
		return true
	}
	return len(others) <= maxCompared && slices.ContainsFunc(others, func(other variant) bool { return c.covers(other, v) })
}

func (c *comparer) covers(wide, narrow variant) bool {
	if c.steps < 0 || wide.resolved.Kind() != canon.Object && !wide.resolved.True() {
		return false
	}
	for _, m := range wide.resolved.Fields() {
		if !isAnnotation(m.Key) && m.Key != "type" && m.Key != "enum" && m.Key != "const" {
			return false
		}
	}
	for _, key := range [...]string{"type", "enum"} {
		if lists := (canon.Pair{Before: wide.resolved, After: narrow.resolved}).Get(key); len(lists.Before.Items())+len(lists.After.Items()) > maxCompared {
			c.spend(lists.Before, lists.After)
		}
	}
	return possibleTypes(narrow.resolved)&^declaredTypes(wide.resolved) == 0 && listsAll(wide.resolved, narrow.resolved)
}

// ambiguous reports whether a oneOf surely refuses some values for matching twice.
func (c *comparer) ambiguous(u union) bool {
	if u.key != "oneOf" || len(u.variants) > maxCompared {
		return false
	}
	for i, v := range u.variants {
		if !acceptsNothing(v.resolved) && (c.covered(v, u.variants[:i]) || c.covered(v, u.variants[i+1:])) {
			return true
		}
	}
	return false
}
