package schemadiff

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/toolset/internal/regular"
)

// patternOrFormat compares one of those two keywords by the values that it refuses.
func (c *comparer) patternOrFormat(key string, schemas canon.Pair, at place) {
	values := schemas.Get(key)
	if values.Same() {
		return
	}
	e := [...]effect{regular.Maybe: mayNarrow, regular.Yes: narrows}[c.refuses(key, values.After, schemas.Before, schemas.After)] |
		[...]effect{regular.Maybe: mayWiden, regular.Yes: widens}[c.refuses(key, values.Before, schemas.After, schemas.Before)]
	if values.After.Exists() {
		e |= tells
	}
	verb := happened(values)
	if verb == "changed" && !e.has(mayNarrow|mayWiden) {
		if verb = e.verb(); !e.has(narrows | widens) {
			verb = "restated"
		}
	}
	c.add(Constraint, values, at.key(key), e, key+" "+verb)
}

// refuses says whether the keyword of strict, with that value, refuses anything that other accepts.
func (c *comparer) refuses(key string, value, other, strict canon.Value) regular.Verdict {
	if !value.Exists() {
		return regular.No
	}
	if value.Kind() != canon.String {
		return regular.Maybe
	}
	// A type that strict does not allow is a change of its own.
	types := possibleTypes(other) & declaredTypes(strict)
	set := regular.Pattern(value.Text())
	if key == "format" {
		format, asserted := stringFormatNamed(value.Text())
		if !asserted {
			if types&numbers != 0 && outOfRange(value.Text(), other) {
				return regular.Yes
			}
			return regular.No
		}
		if own, _ := stringFormatNamed(other.Search("format").Text()); slices.Contains(own.partOf, value.Text()) {
			return regular.No
		}
		set = format.set
	}
	if types&texts == 0 {
		return regular.No
	}
	return c.budget.refuses(set, other)
}

// refuses asks each question once, since generators put the same pattern on many parameters.
func (b *Budget) refuses(set regular.Set, schema canon.Value) regular.Verdict {
	question := []string{set.AtLeast, set.AtMost}
	for _, key := range [...]string{"pattern", "format", "minLength", "maxLength", "enum", "const"} {
		question = append(question, schema.Search(key).Raw())
	}
	id := sha256.Sum256(fmt.Appendf(nil, "%q", question))
	verdict, known := b.verdicts[id]
	if !known {
		if b.verdicts == nil {
			b.verdicts = map[[sha256.Size]byte]regular.Verdict{}
		}
		verdict = b.patterns.Refuses(set, stringsOf(schema))
		b.verdicts[id] = verdict
	}
	return verdict
}

func stringsOf(schema canon.Value) regular.Strings {
	s := regular.Strings{MinLength: int(min(max(amount(schema.Search("minLength")), 0), math.MaxInt32)), MaxLength: math.MaxInt32}
	if most, bounded := schema.Search("maxLength").Float(); bounded {
		s.MaxLength = int(min(max(most, -1), math.MaxInt32))
	}
	if pattern := schema.Search("pattern"); pattern.Kind() == canon.String {
		s.Within = append(s.Within, regular.Pattern(pattern.Text()))
	}
	if format, asserted := stringFormatNamed(schema.Search("format").Text()); asserted {
		s.Within = append(s.Within, format.set)
	}
	listed, limited := listedValues(schema)
	s.Listed, s.Limited = canon.ArrayOf(listed...).Strings(), limited
	return s
}

// outOfRange reports whether a schema accepts a number that an integer format does not.
func outOfRange(format string, schema canon.Value) bool {
	least, most := integerFormatNamed(format)
	low, high := integerFormatNamed(schema.Search("format").Text())
	low, high = max(low, bounds[0].tightness(schema, false)), min(high, -bounds[1].tightness(schema, false))
	return (math.Ceil(low) < least || math.Floor(high) > most) &&
		mayRefuse(schema, func(v canon.Value) bool { return v.Kind() == canon.Number && (amount(v) < least || amount(v) > most) })
}
