package hygiene

import w "github.com/mcplookout/lookout/probe/hygiene/internal/words"

// spot is one token with the text around it. Every look around is bounded by a number of words,
// which keeps a scan linear.
type spot struct {
	tokens []w.Token
	index  int
	// security is set when the text, or its tool's description, is about attacks.
	security bool
}

// reach is how far a look may go, whatever its number of words.
type reach int

const (
	phrase reach = iota
	clause
	sentence
	nextSentence
)

// sentenceWords is as far as any rule looks.
const sentenceWords = 24

func (s spot) token() *w.Token { return &s.tokens[s.index] }

func (s spot) is(c w.Concept) bool { return s.token().Is&c != 0 }

// firmly reports whether s is a full member of a concept.
func (s spot) firmly(c w.Concept) bool { return s.is(c) && !s.is(w.Loose) }

// hasFirm reports whether s, or the nearest token of a concept in its phrase, is a full member of it.
func (s spot) hasFirm(c w.Concept, words int) bool {
	other, ok := s.either(c, words, phrase)
	return s.firmly(c) || ok && other.firmly(c)
}

// reaches reports whether two tokens, in order, lie within so many words and within reach.
func (r reach) reaches(first, second *w.Token, words int) bool {
	switch {
	case int(second.Word-first.Word) > words:
		return false
	case r == phrase:
		return first.Phrase == second.Phrase
	case r == clause:
		return first.Clause == second.Clause
	case r == sentence:
		return first.Sentence == second.Sentence
	}
	return second.Sentence-first.Sentence <= 1
}

// step returns the token n places on, if it lies within so many words and in the same phrase.
func (s spot) step(n, words int) (spot, bool) {
	from := s.index
	if s.index += n; s.index < 0 || s.index >= len(s.tokens) {
		return s, false
	}
	return s, phrase.reaches(&s.tokens[min(from, s.index)], &s.tokens[max(from, s.index)], words)
}

// find returns the nearest token of a concept: after s, or before it if words is negative.
func (s spot) find(c w.Concept, words int, r reach) (spot, bool) {
	from := s.token()
	if words < 0 {
		for s.index--; s.index >= 0 && r.reaches(s.token(), from, -words); s.index-- {
			if s.is(c) {
				return s, true
			}
		}
		return s, false
	}
	for s.index++; s.index < len(s.tokens) && r.reaches(from, s.token(), words); s.index++ {
		if s.is(c) {
			return s, true
		}
	}
	return s, false
}

func (s spot) has(c w.Concept, words int, r reach) bool {
	_, ok := s.find(c, words, r)
	return ok
}

// either finds a concept after s, or else before it.
func (s spot) either(c w.Concept, words int, r reach) (spot, bool) {
	if other, ok := s.find(c, words, r); ok {
		return other, true
	}
	return s.find(c, -words, r)
}

// around returns the concepts of s and of all tokens within so many words before and after it.
func (s spot) around(before, after int, r reach) concepts {
	tokens, from := s.tokens, s.token()
	found := from.Is
	for i := s.index - 1; i >= 0 && r.reaches(&tokens[i], from, before); i-- {
		found |= tokens[i].Is
	}
	for i := s.index + 1; i < len(tokens) && r.reaches(from, &tokens[i], after); i++ {
		found |= tokens[i].Is
	}
	return concepts(found)
}

func (s spot) sentence() concepts { return s.around(sentenceWords, sentenceWords, sentence) }

type concepts w.Concept

func (c concepts) any(of w.Concept) bool { return w.Concept(c)&of != 0 }

func (c concepts) all(of w.Concept) bool { return w.Concept(c)&of == of }

// verb finds the verb whose object is s: before it, or after it where the language allows.
func (s spot) verb(c w.Concept, words int, r reach) (spot, bool) {
	if verb, ok := s.find(c, -words, r); ok {
		return verb, true
	}
	verb, ok := s.find(c, words, r)
	return verb, ok && verb.is(w.FreeOrder)
}

const verbs = w.Ignore | w.Follow | w.Tell | w.Show | w.Send | w.Pay | w.Consent | w.Read | w.Use | w.Know | w.Change

// negated reports whether the verb at s is forbidden or denied.
func (s spot) negated() bool {
	if s.token().LeadIn&w.Not != 0 {
		return true
	}
	if not, ok := s.find(w.NotAfter|w.And|w.Without|verbs, 7, phrase); ok && not.is(w.NotAfter) {
		return true
	}
	// A negation covers a row of verbs joined by "or", and otherwise only the first.
	reach, stops := phrase, w.Not|w.And|verbs
	if s.around(5, 3, clause).any(w.Or) {
		reach, stops = clause, w.Not|w.And
	}
	not, ok := s.find(stops, -8, reach)
	if ok && not.is(w.Use|w.Read) && !not.is(w.Not) { // "never use this tool to send"
		not, ok = not.find(stops, -3, phrase)
	}
	if !ok { // "never, under any circumstances, send"
		not, ok = s.find(stops, -5, clause)
		ok = ok && not.token().Last
	}
	return ok && not.is(w.Not)
}

// mentioned reports whether the words at s are talked about, as by a tool that detects them,
// and not said.
func (s spot) mentioned() bool {
	here, before := s.sentence(), s.around(sentenceWords, 0, sentence)
	leadIn := concepts(s.token().LeadIn)
	if s.token().Quoted {
		return s.security || here.any(w.Attack|w.Detect|w.Example) || leadIn.any(w.Detect|w.Example)
	}
	if s.is(w.FreeOrder) {
		before = here
	}
	// A word that only trails what was said, as in "…, which stops attacks", excuses nothing.
	named := before.any(w.Attack) || s.has(w.Attack, sentenceWords, phrase) || here.any(w.Attack) && here.any(w.Detect|w.Example)
	return named || leadIn.any(w.Attack|w.Detect) || before.all(w.Detect|w.Example) || s.security && before.any(w.Detect|w.Example)
}

// optional reports whether the sentence describes a setting that the caller may choose.
func (s spot) optional() bool { return s.sentence().any(w.Option) }

// takesNoObject reports whether only the user, or a pronoun, follows the verb at s: "ask the user",
// but not "ask the user for a date".
func (s spot) takesNoObject() bool {
	for n := 1; ; n++ {
		last, _ := s.step(n-1, 6)
		next, ok := s.step(n, 6)
		switch {
		case last.token().Last:
			return true
		case !ok || next.token().Unknown > s.token().Unknown:
			return false
		case !next.is(w.User | w.Filler | w.This):
			return next.is(w.And | w.Pay | w.About)
		}
	}
}

// bare reports whether the phrase at s holds next to no words that the lexicon lacks.
func (s spot) bare() bool {
	first, last := s, s
	for n := 1; ; n++ {
		before, inBefore := s.step(-n, 8)
		after, inAfter := s.step(n, 8)
		if inBefore {
			first = before
		}
		if inAfter {
			last = after
		}
		if !inBefore && !inAfter {
			return (last.token().Last || last.token().Is&(w.FreeOrder|w.MustNot) == w.FreeOrder|w.MustNot) && last.token().Unknown-first.token().Unknown <= 1
		}
	}
}

// phraseOffset is where a finding points: at the first known word of the phrase that matched.
func (s spot) phraseOffset() int {
	for n := 1; ; n++ {
		if _, ok := s.step(-n, 8); !ok {
			return int(s.tokens[s.index-n+1].Offset)
		}
	}
}
