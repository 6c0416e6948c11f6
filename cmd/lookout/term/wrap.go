package term

import (
	"strings"
	"unicode"

	"github.com/rivo/uniseg"

	"github.com/mcplookout/lookout/internal/text"
)

// clean returns the spans with nothing in them that a terminal would act on.
func clean(spans []Span) []Span {
	cleaned := make([]Span, len(spans))
	for i, span := range spans {
		cleaned[i] = Span{span.Style, strings.Map(func(r rune) rune {
			if unicode.IsSpace(r) {
				return ' '
			}
			return r
		}, text.Escape(span.Text))}
	}
	return cleaned
}

func widthOf(spans []Span) int {
	width := 0
	for _, span := range spans {
		width += uniseg.StringWidth(span.Text)
	}
	return width
}

// wrap breaks text into at least one line of at most width columns, if width is not 0. A word
// longer than that stays whole, so that an address or a digest can be copied.
func wrap(text []Span, width int) [][]Span {
	if width == 0 {
		return [][]Span{text}
	}
	var lines [][]Span
	var line, gap []Span
	used := 0
	for _, word := range words(text) {
		if word[0].Text[0] == ' ' {
			gap = word
			continue
		}
		size := widthOf(word)
		if used > 0 && used+widthOf(gap)+size > width {
			lines, line, used = append(lines, line), nil, 0
		}
		if used > 0 {
			line, used = append(line, gap...), used+widthOf(gap)
		}
		line, used, gap = append(line, word...), used+size, nil
	}
	return append(lines, line)
}

// words cuts text wherever a line may break: round runs of spaces, and before each Chinese or
// Japanese character. A word may change style midway.
func words(text []Span) [][]Span {
	var all [][]Span
	var previous rune
	for _, span := range text {
		start := 0
		flush := func(end int) {
			if end > start {
				all[len(all)-1] = append(all[len(all)-1], Span{span.Style, span.Text[start:end]})
			}
			start = end
		}
		for i, r := range span.Text {
			if len(all) == 0 || (r == ' ') != (previous == ' ') || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) {
				flush(i)
				all = append(all, nil)
			}
			previous = r
		}
		flush(len(span.Text))
	}
	return all
}
