package schemadiff

import (
	"cmp"

	"github.com/mcplookout/lookout/internal/canon"
)

// elements is what a schema says of an array's elements, in the spelling of either draft.
type elements struct {
	// prefixKey is "" unless the schema is a tuple.
	prefixKey, restKey string
	prefix             []canon.Value
	rest               canon.Value
}

func elementsOf(schema canon.Value) elements {
	e := elements{restKey: "items"}
	if schema.Search("prefixItems").Kind() == canon.Array {
		e.prefixKey = "prefixItems"
	} else if schema.Search("items").Kind() == canon.Array {
		e.prefixKey, e.restKey = "items", "additionalItems"
	}
	if e.prefixKey != "" {
		e.prefix = schema.Search(e.prefixKey).Items()
	}
	e.rest = schema.Search(e.restKey)
	return e
}

func (e elements) at(i int) canon.Value {
	if i < len(e.prefix) {
		return e.prefix[i]
	}
	return e.rest
}

// tuples compares two arrays position by position if either is a tuple, and returns the other keywords.
func (c *comparer) tuples(schemas canon.Pair, parent place) canon.Pair {
	before, after := elementsOf(schemas.Before), elementsOf(schemas.After)
	prefixKey := cmp.Or(after.prefixKey, before.prefixKey)
	if prefixKey == "" {
		return schemas
	}
	if !c.spend(schemas.Before, schemas.After) {
		return canon.Pair{}
	}
	most, bounded := schemas.Before.Search("maxItems").Float()
	named := max(len(before.prefix), len(after.prefix))
	for i := range named + 1 {
		at := parent.key(after.restKey)
		if i < named {
			at = parent.key(prefixKey).index(i)
		}
		if at.outputField = c.role == Output && i < len(before.prefix); bounded && float64(i) >= most {
			at = at.under(inert)
		}
		if !c.spend(before.at(i), after.at(i)) {
			break
		}
		c.compare(canon.Pair{Before: before.at(i), After: after.at(i)}, at)
	}
	return canon.Pair{Before: before.others(schemas.Before), After: after.others(schemas.After)}
}

func (e elements) others(schema canon.Value) canon.Value {
	if e.prefixKey != "" {
		schema = without(schema, e.prefixKey)
	}
	return without(schema, e.restKey)
}
