package schemadiff

import (
	"cmp"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/toolset/internal/regular"
)

// bound is one end of a range.
type bound struct {
	key, exclusiveKey string
	subject           typeSet
	// sign is 1 for a lower bound and -1 for an upper one, so that sign × value grows as it tightens.
	sign float64
	// byDefault is the tightness of a bound that is not given.
	byDefault float64
	// measure gives what is bounded of a value, unless that takes a validator to tell.
	measure func(canon.Value) float64
}

const unbounded = -math.MaxFloat64

var bounds = [...]bound{
	{"minimum", "exclusiveMinimum", numbers, 1, unbounded, amount},
	{"maximum", "exclusiveMaximum", numbers, -1, unbounded, amount},
	{"minLength", "", texts, 1, 0, size},
	{"maxLength", "", texts, -1, unbounded, size},
	{"minItems", "", arrays, 1, 0, size},
	{"maxItems", "", arrays, -1, unbounded, size},
	{"minContains", "", arrays, 1, 1, nil},
	{"maxContains", "", arrays, -1, unbounded, nil},
	{"minProperties", "", objects, 1, 0, size},
	{"maxProperties", "", objects, -1, unbounded, size},
}

func amount(v canon.Value) float64 {
	f, _ := v.Float()
	return f
}

func size(v canon.Value) float64 {
	return float64(utf8.RuneCountInString(v.Text()) + len(v.Items()) + len(v.Fields()))
}

// refusal returns a test of whether this bound of a schema may refuse a value.
func (b bound) refusal(schema canon.Value) func(canon.Value) bool {
	tightness := b.tightness(schema, false)
	return func(v canon.Value) bool {
		return typeOf(v)&b.subject != 0 && (b.measure == nil || b.sign*b.measure(v) < tightness)
	}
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
			if c.boundRefuses(b, schemas.After, schemas.Before) {
				e, summary = narrows, "range narrowed"
			}
		case -1:
			if c.boundRefuses(b, schemas.Before, schemas.After) {
				e, summary = widens, "range widened"
			}
		}
		if !inclusive.Same() {
			c.add(Constraint, inclusive, about(b.subject).key(b.key), e, summary)
		}
		if !exclusive.Same() {
			c.add(Constraint, exclusive, about(b.subject).key(b.exclusiveKey), e, summary)
		}
	}
}

// boundRefuses is false if the values, pattern or format of other already keep within a bound of strict.
func (c *comparer) boundRefuses(b bound, strict, other canon.Value) bool {
	refuses := mayRefuse(other, b.refusal(strict))
	if !refuses || b.subject != texts || !other.Search("pattern").Exists() && !other.Search("format").Exists() {
		return refuses
	}
	lengths := "^[^]{%.0f}"
	if b.sign < 0 {
		lengths = "^[^]{0,%.0f}$"
	}
	return c.budget.refuses(regular.Pattern(fmt.Sprintf(lengths, b.sign*math.Ceil(b.tightness(strict, false)))), other) != regular.No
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

// stepOf reads "multipleOf", and is 0 without one.
func stepOf(schema canon.Value) float64 { return amount(schema.Search("multipleOf")) }

func isMultiple(n, step float64) bool {
	// The tolerance is for decimals: 0.3 / 0.1 is not quite 3.
	return math.Abs(n/step-math.Round(n/step)) <= 1e-14*math.Abs(n/step)
}

// stepRefusal returns a test of whether a schema's "multipleOf" refuses a value.
func stepRefusal(schema canon.Value) func(canon.Value) bool {
	step := stepOf(schema)
	return func(v canon.Value) bool { return step > 0 && v.Kind() == canon.Number && !isMultiple(amount(v), step) }
}

func (c *comparer) multipleOf(schemas canon.Pair, at place) {
	values := schemas.Get("multipleOf")
	if values.Same() {
		return
	}
	refusesSome := func(strict, other canon.Value) bool {
		step, own := stepOf(strict), stepOf(other)
		implied := step <= 0 || own > 0 && isMultiple(own, step) || possibleTypes(other)&fractions == 0 && isMultiple(1, step)
		return !implied && mayRefuse(other, stepRefusal(strict))
	}
	e := tells
	if refusesSome(schemas.After, schemas.Before) {
		e |= narrows
	}
	if refusesSome(schemas.Before, schemas.After) {
		e |= widens
	}
	c.add(Constraint, values, at.key("multipleOf"), e, "step "+e.verb())
}
