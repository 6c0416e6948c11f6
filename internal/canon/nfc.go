package canon

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// nfc returns s in Normalization Form C.
//
// norm.NFC is not quite that: it inserts U+034F after 30 combining marks in a row. So it is left
// the stretches that pass its quick check, and for the others the three steps of UAX #15 are taken here.
func nfc(s string) string {
	done := norm.NFC.QuickSpanString(s)
	if done == len(s) {
		return s
	}
	var text strings.Builder
	text.Grow(len(s))
	var chars []char
	for len(s) > 0 {
		done = norm.NFC.QuickSpanString(s)
		text.WriteString(s[:done])
		end := done + segmentLength(s[done:])
		chars = decompose(chars[:0], s[done:end])
		reorder(chars)
		for _, c := range compose(chars) {
			text.WriteRune(c.rune())
		}
		s = s[end:]
	}
	return text.String()
}

// segmentLength measures s up to the first character, after the very first, that combines with nothing before it.
func segmentLength(s string) int {
	for i := range s {
		if i > 0 && norm.NFC.PropertiesString(s[i:]).BoundaryBefore() {
			return i
		}
	}
	return len(s)
}

// char is a character above its canonical combining class, which is 0 for a starter.
type char uint32

func newChar(r rune, class uint8) char { return char(r)<<8 | char(class) }
func (c char) rune() rune              { return rune(c >> 8) }
func (c char) class() uint8            { return uint8(c) }

// decompose leaves Hangul syllables whole, since they would only be composed again.
func decompose(chars []char, s string) []char {
	chars = slices.Grow(chars, len(s)/2)
	for i, r := range s {
		properties := norm.NFD.PropertiesString(s[i:])
		parts := properties.Decomposition()
		if parts == nil {
			chars = push(chars, newChar(r, properties.CCC()))
		}
		for len(parts) > 0 {
			part, size := utf8.DecodeRune(parts)
			chars, parts = push(chars, newChar(part, norm.NFD.Properties(parts).CCC())), parts[size:]
		}
	}
	return chars
}

// reorder sorts each run of combining marks by class.
func reorder(chars []char) {
	for start := 0; start < len(chars); start++ {
		end := start
		for end < len(chars) && chars[end].class() != 0 {
			end++
		}
		sortMarks(chars[start:end])
		start = end
	}
}

// sortMarks is stable. It counts a long run into place, which takes linear time.
func sortMarks(marks []char) {
	const long = 64
	byClass := func(a, b char) int { return cmp.Compare(a.class(), b.class()) }
	if len(marks) < long {
		slices.SortStableFunc(marks, byClass)
		return
	}
	if slices.IsSortedFunc(marks, byClass) {
		return
	}
	var next [257]int
	for _, mark := range marks {
		next[int(mark.class())+1]++
	}
	for class := range 256 {
		next[class+1] += next[class]
	}
	for _, mark := range slices.Clone(marks) {
		marks[next[mark.class()]] = mark
		next[mark.class()]++
	}
}

func compose(chars []char) []char {
	composed, starter := chars[:0], -1
	for _, c := range chars {
		last := len(composed) - 1
		if starter >= 0 && (last == starter || composed[last].class() < c.class()) {
			if r, ok := composite(composed[starter].rune(), c.rune()); ok {
				composed[starter] = newChar(r, 0)
				continue
			}
		}
		if c.class() == 0 {
			starter = len(composed)
		}
		composed = append(composed, c)
	}
	return composed
}

// composite returns the one character that stands for a starter and what follows it, if there is one.
func composite(starter, next rune) (rune, bool) {
	joined := norm.NFC.String(string([]rune{starter, next}))
	r, size := utf8.DecodeRuneInString(joined)
	return r, size == len(joined)
}
