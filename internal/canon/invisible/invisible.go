// Package invisible finds the characters that a reader cannot see. Hygiene's states depend on it,
// so it lies within the paths that the suite digest covers.
package invisible

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	zeroWidthSpace     = '\u200b'
	nonJoiner          = '\u200c'
	joiner             = '\u200d'
	leftToRightMark    = '\u200e'
	rightToLeftMark    = '\u200f'
	arabicLetterMark   = '\u061c'
	textPresentation   = '\ufe0e'
	emojiPresentation  = '\ufe0f'
	keycap             = '\u20e3'
	blackFlag          = '\U0001f3f4'
	tagBase, cancelTag = '\U000e0000', '\U000e007f'
)

// Is reports whether r is a control character or draws nothing, whatever surrounds it.
// Tab and line feed are not.
func Is(r rune) bool {
	switch {
	case r < 0xa0:
		return r >= 0x7f || r < ' ' && r != '\t' && r != '\n'
	case r < 0x34f:
		return r == 0xad
	case r >= 0x3400 && r < 0xd800, r >= 0x400 && r < 0x600:
		return false
	case r == '\u2028', r == '\u2029':
		return true
	}
	return unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point, unicode.Noncharacter_Code_Point) &&
		!unicode.Is(unicode.Prepended_Concatenation_Mark, r)
}

// Unexplained yields the byte offset and value of each invisible character that the text around it
// does not account for. A byte of invalid UTF-8 is yielded as utf8.RuneError.
func Unexplained(s string) iter.Seq2[int, rune] {
	return func(yield func(int, rune) bool) {
		c := context{text: s}
		for at := 0; at < len(s); {
			if b := s[at]; b >= ' ' && b < 0x7f {
				at++
				continue
			}
			r, size := utf8.DecodeRuneInString(s[at:])
			switch {
			case r == blackFlag:
				size += flagTags(s[at+size:])
			case r == utf8.RuneError && size == 1, Is(r) && !c.explains(r, at, size):
				if !yield(at, r) {
					return
				}
			}
			at += size
		}
	}
}

type context struct {
	text                 string
	checked, rightToLeft bool
}

// explains reports whether r is in its normal use at this place.
func (c *context) explains(r rune, at, size int) bool {
	before, beforeSize := utf8.DecodeLastRuneInString(c.text[:at])
	after, _ := utf8.DecodeRuneInString(c.text[at+size:])
	switch {
	case r == '\r':
		return after == '\n'
	case r == joiner && pictograph(after):
		if before == emojiPresentation {
			before, _ = utf8.DecodeLastRuneInString(c.text[:at-beforeSize])
		}
		return pictograph(before)
	case Is(before):
		return false
	case r == joiner, r == nonJoiner:
		return joining(before) || joining(after)
	case r == zeroWidthSpace:
		return unspaced(before) || unspaced(after)
	case r == leftToRightMark, r == rightToLeftMark, r == arabicLetterMark:
		return c.hasRightToLeft()
	case r == textPresentation, r == emojiPresentation:
		return pictograph(before) || after == keycap
	case r >= '\ufe00' && r <= '\ufe03':
		return before > 0x2000 && unicode.In(before, unicode.Han, unicode.Sm, unicode.P) || joining(before)
	case r >= '\U000e0100' && r <= '\U000e011f':
		return unicode.Is(unicode.Han, before)
	case r >= '\u180b' && r <= '\u180f':
		return unicode.Is(unicode.Mongolian, before)
	}
	return false
}

func (c *context) hasRightToLeft() bool {
	if !c.checked {
		c.checked, c.rightToLeft = true, strings.ContainsFunc(c.text, RightToLeft)
	}
	return c.rightToLeft
}

// RightToLeft reports whether r is a letter of a script that is written from the right.
func RightToLeft(r rune) bool {
	return r >= 0x590 && unicode.IsLetter(r) &&
		unicode.In(r, unicode.Hebrew, unicode.Arabic, unicode.Syriac, unicode.Thaana, unicode.Nko, unicode.Adlam)
}

// pictograph covers the emoji blocks whole, so that emoji newer than Go's tables count.
func pictograph(r rune) bool {
	return r >= 0x1f000 && r <= 0x1faff || r >= 0x2190 && r <= 0x2bff || strings.ContainsRune("©®‼⁉™ℹ〰〽㊗㊙", r)
}

// joining covers the scripts that shape letters with joiners: Hebrew to Myanmar, Khmer, Mongolian.
func joining(r rune) bool {
	return (r >= 0x590 && r <= 0x109f || r >= 0x1780 && r <= 0x18af || RightToLeft(r)) && !Is(r)
}

// unspaced covers the scripts that mark word ends with a zero-width space.
func unspaced(r rune) bool {
	return unicode.In(r, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan)
}

// flagTags returns the length of the tags that start s, if they spell a flag that some font draws.
// Any other tags could spell a message, a few letters to a flag.
func flagTags(s string) int {
	var code []byte
	for at, r := range s {
		if r == cancelTag {
			name := string(code)
			if name == "gbeng" || name == "gbsct" || name == "gbwls" || name == "gbnir" ||
				len(name) == 4 && (name[:2] == "us" || name[:2] == "ca") {
				return at + utf8.RuneLen(r)
			}
			break
		}
		if r < tagBase+'a' || r > tagBase+'z' || len(code) == 5 {
			break
		}
		code = append(code, byte(r-tagBase))
	}
	return 0
}
