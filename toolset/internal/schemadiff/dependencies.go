package schemadiff

import (
	"slices"

	"github.com/mcplookout/lookout/internal/canon"
)

// dependencies compares "dependentRequired", "dependentSchemas" or the older "dependencies", in
// which the presence of a property calls for a list of others, or for a schema.
func (c *comparer) dependencies(key string, schemas canon.Pair, at place) {
	required := schemas.Get("required")
	alwaysBefore, alwaysAfter := setOf(required.Before.Strings()), setOf(required.After.Strings())
	for name, needs := range schemas.Get(key).Fields() {
		switch isList := func(v canon.Value) bool { return !v.Exists() || isNames(v) }; {
		case needs.Before.Kind() != canon.Array && needs.After.Kind() != canon.Array:
			c.compare(needs, at.key(name))
		case needs.Same():
		case !isList(needs.Before) || !isList(needs.After):
			c.opaque(key, needs, at.key(name))
		default:
			asksMore := func(now, then canon.Value, always map[string]bool) bool {
				asked := setOf(then.Strings())
				return slices.ContainsFunc(now.Strings(), func(other string) bool { return other != name && !asked[other] && !always[other] })
			}
			e := tells
			if asksMore(needs.After, needs.Before, alwaysBefore) {
				e |= narrows
			}
			if asksMore(needs.Before, needs.After, alwaysAfter) {
				e |= widens
			}
			c.add(Constraint, needs, at.key(name), e, "dependency "+happened(needs))
		}
	}
}

func isNames(v canon.Value) bool {
	return v.Kind() == canon.Array && !slices.ContainsFunc(v.Items(), func(item canon.Value) bool { return item.Kind() != canon.String })
}
