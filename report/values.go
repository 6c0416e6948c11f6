package report

import (
	"encoding/json"
	"math"
	"unicode/utf8"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/text"
)

// shownValue returns an untrusted JSON value with its keys and strings escaped. One that is longer
// than most runes becomes a string that holds a part of its text, from the rune at skip on.
func shownValue(value canon.Value, skip, most int) (shown json.RawMessage, cut bool) {
	if !value.Exists() {
		return nil, false
	}
	if text := displayText(value); skip > 0 || utf8.RuneCountInString(text) > most {
		return canon.AppendString(nil, excerpt(text, skip, most)), true
	}
	return appendEscaped(nil, value), false
}

// shownPair shows both sides of a change. If they must be cut, the part kept is where they first differ.
func shownPair(before, after canon.Value, most int) (shownBefore, shownAfter json.RawMessage, cut bool) {
	skip := sharedOpening(displayText(before), displayText(after), most)
	shownBefore, cutBefore := shownValue(before, skip, most)
	shownAfter, cutAfter := shownValue(after, skip, most)
	return shownBefore, shownAfter, cutBefore || cutAfter
}

// sharedOpening counts the runes to skip so that excerpts of two texts show their first difference.
func sharedOpening(a, b string, most int) int {
	if max(utf8.RuneCountInString(a), utf8.RuneCountInString(b)) <= most {
		return 0
	}
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	return max(0, utf8.RuneCountInString(a[:same])-most/4)
}

// excerpt escapes again, since a cut can strand a joiner that the text around it accounted for.
func excerpt(text string, skip, most int) string {
	if skip == 0 {
		return escaped(text, most)
	}
	for ; skip > 0 && text != ""; skip-- {
		_, size := utf8.DecodeRuneInString(text)
		text = text[size:]
	}
	return escaped("…"+text, most)
}

func displayText(value canon.Value) string {
	if value.Kind() == canon.String || !value.Exists() {
		return text.Escape(value.Text())
	}
	return string(appendEscaped(nil, value))
}

func appendEscaped(dst []byte, value canon.Value) []byte {
	switch value.Kind() {
	case canon.String:
		return canon.AppendString(dst, text.Escape(value.Text()))
	case canon.Array:
		dst = append(dst, '[')
		for i, item := range value.Items() {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = appendEscaped(dst, item)
		}
		return append(dst, ']')
	case canon.Object:
		dst = append(dst, '{')
		for i, field := range value.Fields() {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = append(canon.AppendString(dst, text.Escape(field.Key)), ':')
			dst = appendEscaped(dst, field.Value)
		}
		return append(dst, '}')
	default:
		// A number such as 1e400 would make a client refuse the whole answer.
		if f, isNumber := value.Float(); isNumber && math.IsInf(f, 0) {
			return canon.AppendString(dst, value.Raw())
		}
		return value.AppendCompact(dst)
	}
}
