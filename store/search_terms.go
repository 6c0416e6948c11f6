package store

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Text is cut into terms here and not by the databases, so that both find the same listings.

const maxTermBytes = 48

// appendTerms adds the words of text in lower case, without accents or plural endings. An identifier
// such as getForecast gives its parts, and with whole set also itself. Scripts written without
// spaces give each pair of neighbours, and with whole set also each character.
func appendTerms(found []string, text string, whole bool) []string {
	add := func(word string) {
		if term := singular(strings.ToLower(word)); len(term) <= maxTermBytes {
			found = append(found, term)
		}
	}
	for word, rest := cutWord(withoutAccents(text)); word != ""; word, rest = cutWord(rest) {
		before, size := utf8.DecodeRuneInString(word)
		start := 0
		if unspaced(before) {
			for at, r := range word {
				end := at + utf8.RuneLen(r)
				if whole || len(word) == size {
					add(word[at:end])
				}
				if at > 0 {
					add(word[start:end])
				}
				start = at
			}
			continue
		}
		for at, r := range word {
			if unicode.IsUpper(r) && unicode.IsLower(before) {
				add(word[start:at])
				start = at
			}
			before = r
		}
		if add(word[start:]); whole && start > 0 {
			add(word)
		}
	}
	return found
}

func withoutAccents(text string) string {
	return strings.Map(func(r rune) rune {
		if r >= 0x300 && r <= 0x36f {
			return -1
		}
		return r
	}, norm.NFKD.String(text))
}

// cutWord returns the first word of text, which ends at whatever is no letter or digit, and where an
// unspaced script begins or ends.
func cutWord(text string) (word, rest string) {
	start, inUnspaced := -1, false
	for at, r := range text {
		mark := r > unicode.MaxLatin1 && unicode.IsMark(r)
		inWord := unicode.IsLetter(r) || unicode.IsDigit(r) || mark
		switch {
		case start < 0 && inWord:
			start, inUnspaced = at, unspaced(r)
		case start >= 0 && (!inWord || !mark && unspaced(r) != inUnspaced):
			return text[start:at], text[at:]
		}
	}
	if start < 0 {
		return "", ""
	}
	return text[start:], ""
}

func unspaced(r rune) bool {
	return r > unicode.MaxLatin1 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai))
}

// singular maps an English word and its plural to one spelling, which need not be a word.
func singular(word string) string {
	if len(word) > 3 && strings.HasSuffix(word, "s") && !strings.HasSuffix(word, "ss") && !strings.HasSuffix(word, "us") {
		word = word[:len(word)-1]
	}
	if len(word) <= 3 {
		return word
	}
	for _, ending := range [...]string{"che", "she", "sse", "xe", "ie", "use"} {
		if strings.HasSuffix(word, ending) {
			return word[:len(word)-1]
		}
	}
	if stem, found := strings.CutSuffix(word, "y"); found {
		return stem + "i"
	}
	return word
}

const maxQueryTerms = 12

func queryTerms(query string) []string { return appendQueryTerms(nil, query) }

// appendQueryTerms fills an empty slice. It drops the words that a question has and a listing need
// not, unless that leaves none.
func appendQueryTerms(empty []string, query string) []string {
	// Lower case first: "GitHub" as typed is one word, and is indexed whole.
	all := appendTerms(empty, strings.ToLower(query), false)
	distinct := all[:0]
	for _, term := range all {
		if len(distinct) < maxQueryTerms && !slices.Contains(distinct, term) {
			distinct = append(distinct, term)
		}
	}
	if slices.ContainsFunc(distinct, func(term string) bool { return !isStopWord(term) }) {
		return slices.DeleteFunc(distinct, isStopWord)
	}
	return distinct
}

func isStopWord(term string) bool {
	switch term {
	case "a", "an", "the", "and", "or", "of", "for", "to", "in", "on", "with", "from", "that", "my", "me", "i", "is", "can",
		"mcp", "server", "tool", "http", "www":
		return true
	}
	return false
}
