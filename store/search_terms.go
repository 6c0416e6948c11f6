package store

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Text is cut into terms here and not by the databases, so that both find the same listings.

const maxTermBytes = 48

// terms returns the words of text in lower case, without accents or plural endings. An identifier
// such as getForecast gives its parts, and with whole set also itself. Scripts written without
// spaces give each pair of neighbours, and with whole set also each character.
func terms(text string, whole bool) []string {
	found := make([]string, 0, min(len(text)/4, 64))
	add := func(word []rune) {
		if term := singular(strings.ToLower(string(word))); len(term) <= maxTermBytes {
			found = append(found, term)
		}
	}
	for _, word := range words(text) {
		if unspaced(word[0]) {
			for i := range word {
				if whole || len(word) == 1 {
					add(word[i : i+1])
				}
				if i > 0 {
					add(word[i-1 : i+1])
				}
			}
			continue
		}
		start := 0
		for i := 1; i < len(word); i++ {
			if unicode.IsUpper(word[i]) && unicode.IsLower(word[i-1]) {
				add(word[start:i])
				start = i
			}
		}
		if add(word[start:]); whole && start > 0 {
			add(word)
		}
	}
	return found
}

// words splits text at whatever is no letter or digit, and where an unspaced script begins or ends.
func words(text string) [][]rune {
	runes := slices.DeleteFunc([]rune(norm.NFKD.String(text)), func(r rune) bool { return r >= 0x300 && r <= 0x36f }) // accents
	all, start := make([][]rune, 0, len(runes)/4), 0
	for i, r := range runes {
		mark := r > unicode.MaxLatin1 && unicode.IsMark(r)
		inWord := unicode.IsLetter(r) || unicode.IsDigit(r) || mark
		if start < i && (!inWord || !mark && unspaced(r) != unspaced(runes[start])) {
			all, start = append(all, runes[start:i]), i
		}
		if !inWord {
			start = i + 1
		}
	}
	if start < len(runes) {
		all = append(all, runes[start:])
	}
	return all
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

// queryTerms drops the words that a question has and a listing need not, unless that leaves none.
func queryTerms(query string) []string {
	var all, telling []string
	// Lower case first: "GitHub" as typed is one word, and is indexed whole.
	for _, term := range terms(strings.ToLower(query), false) {
		if slices.Contains(all, term) || len(all) == maxQueryTerms {
			continue
		}
		all = append(all, term)
		switch term {
		case "a", "an", "the", "and", "or", "of", "for", "to", "in", "on", "with", "from", "that", "my", "me", "i", "is", "can",
			"mcp", "server", "tool", "http", "www":
		default:
			telling = append(telling, term)
		}
	}
	if len(telling) == 0 {
		return all
	}
	return telling
}
