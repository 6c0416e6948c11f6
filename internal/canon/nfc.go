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
// norm.NFC is not quite that: it inserts U+034F after 30 combining marks in a row. So only its
// quick check and its tables are used, and the three steps of UAX #15 are taken here.
func nfc(s string) string {
	if norm.NFC.QuickSpanString(s) == len(s) {
		return s
	}
	chars := decompose(s)
	reorder(chars)
	var text strings.Builder
	text.Grow(len(s))
	for _, c := range compose(chars) {
		text.WriteRune(c.r)
	}
	return text.String()
}

type char struct {
	r rune
	// class is the canonical combining class, 0 for a starter.
	class uint8
	// standsAlone is set when the character never combines with one before it.
	standsAlone bool
}

func decompose(s string) []char {
	chars := make([]char, 0, utf8.RuneCountInString(s))
	for len(s) > 0 {
		_, size := utf8.DecodeRuneInString(s)
		parts := s[:size]
		if size > 1 {
			parts = norm.NFD.String(parts)
		}
		for i, r := range parts {
			properties := norm.NFC.PropertiesString(parts[i:])
			chars = append(chars, char{r, properties.CCC(), properties.BoundaryBefore()})
		}
		s = s[size:]
	}
	return chars
}

// reorder sorts each run of combining marks by class.
func reorder(chars []char) {
	for start := 0; start < len(chars); start++ {
		end := start
		for end < len(chars) && chars[end].class != 0 {
			end++
		}
		if end-start > 1 {
			slices.SortStableFunc(chars[start:end], func(a, b char) int { return cmp.Compare(a.class, b.class) })
		}
		start = end
	}
}

func compose(chars []char) []char {
	composed, starter := chars[:0], -1
	for _, c := range chars {
		last := len(composed) - 1
		if starter >= 0 && !c.standsAlone && (last == starter || composed[last].class < c.class) {
			if r, ok := composite(composed[starter].r, c.r); ok {
				composed[starter].r = r
				continue
			}
		}
		if c.class == 0 {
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
