package schemadiff

import (
	"cmp"
	"math"

	"github.com/mcplookout/lookout/internal/canon"
)

// bound is one end of a range.
type bound struct {
	key, exclusiveKey string
	subject           typeSet
	// sign is 1 for a lower bound and -1 for an upper one, so that sign × value grows as it tightens.
	sign float64
	// byDefault is the tightness of a bound that is not given.
	byDefault float64
}

const unbounded = -math.MaxFloat64

var bounds = [...]bound{
	{"minimum", "exclusiveMinimum", numbers, 1, unbounded},
	{"maximum", "exclusiveMaximum", numbers, -1, unbounded},
	{"minLength", "", texts, 1, 0},
	{"maxLength", "", texts, -1, unbounded},
	{"minItems", "", arrays, 1, 0},
	{"maxItems", "", arrays, -1, unbounded},
	{"minContains", "", arrays, 1, 1},
	{"maxContains", "", arrays, -1, unbounded},
	{"minProperties", "", objects, 1, 0},
	{"maxProperties", "", objects, -1, unbounded},
}

// tightness grows with the number of values that the bound shuts out.
func (b bound) tightness(schema canon.Value, wholeNumbers bool) float64 {
	tightness := b.byDefault
	if value, ok := schema.Search(b.key).Float(); ok {
		tightness = b.sign * value
	}
	if b.exclusiveKey == "" {
		return tightness
	}
	exclusive := schema.Search(b.exclusiveKey)
	if value, ok := exclusive.Float(); ok {
		tightness = max(tightness, math.Nextafter(b.sign*value, math.Inf(1)))
	} else if exclusive.True() && tightness != unbounded { // as draft 4 spells it
		tightness = math.Nextafter(tightness, math.Inf(1))
	}
	if wholeNumbers {
		// Generators add ±(2^53-1) to every integer, which shuts out nothing that JSON carries exactly.
		return max(math.Ceil(tightness), 1-1<<53)
	}
	return tightness
}

func (c *comparer) bounds(schemas canon.Pair, types typeSet, about func(typeSet) place) {
	wholeNumbers := types&fractions == 0
	for _, b := range bounds {
		inclusive, exclusive := schemas.Get(b.key), canon.Pair{}
		if b.exclusiveKey != "" {
			exclusive = schemas.Get(b.exclusiveKey)
		}
		if inclusive.Same() && exclusive.Same() {
			continue
		}
		e, summary := tells, "range restated"
		switch cmp.Compare(b.tightness(schemas.After, wholeNumbers), b.tightness(schemas.Before, wholeNumbers)) {
		case 1:
			e, summary = narrows, "range narrowed"
		case -1:
			e, summary = widens, "range widened"
		}
		if !inclusive.Same() {
			c.add(Constraint, inclusive, about(b.subject).key(b.key), e, summary)
		}
		if !exclusive.Same() {
			c.add(Constraint, exclusive, about(b.subject).key(b.exclusiveKey), e, summary)
		}
	}
}

// tighter picks the stricter of two values of one keyword, if that is a bound.
func tighter(key string, a, b canon.Value) (canon.Value, bool) {
	x, okX := a.Float()
	y, okY := b.Float()
	for _, end := range bounds {
		if okX && okY && key != "" && (key == end.key || key == end.exclusiveKey) {
			if end.sign*x < end.sign*y {
				return b, true
			}
			return a, true
		}
	}
	return a, false
}

func (c *comparer) multipleOf(values canon.Pair, at place) {
	divides := func(divisor, multiple canon.Value) bool {
		d, limited := divisor.Float()
		m, ok := multiple.Float()
		// The tolerance is for decimals: 0.3 / 0.1 is not quite 3.
		return !limited || ok && math.Abs(m/d-math.Round(m/d)) < 1e-9*math.Abs(m/d)
	}
	e := tells
	if !divides(values.After, values.Before) {
		e |= narrows
	}
	if !divides(values.Before, values.After) {
		e |= widens
	}
	c.add(Constraint, values, at, e, "step "+e.verb())
}
