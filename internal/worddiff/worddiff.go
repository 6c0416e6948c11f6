// Package worddiff finds the words that differ between two texts, in bounded time.
package worddiff

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Op says which of the two texts a span belongs to.
type Op int

// A Removed span comes before the Added one that replaces it.
const (
	Same Op = iota
	Removed
	Added
)

// Span is a run of text. The Same and Removed spans spell the first text exactly, and the Same
// and Added spans the second. Escape the texts before comparing them, not span by span.
type Span struct {
	Op   Op
	Text string
}

const (
	// maxEdits bounds a search, whose memory is its square, and maxSteps a Budget's time. Beyond either,
	// all between the common start and the common end is shown as replaced.
	maxEdits = 1000
	maxSteps = 20_000_000
)

// Diff compares two texts word by word. In scripts written without spaces, each character is a word.
func Diff(before, after string) []Span { return new(Budget).Diff(before, after) }

// Budget is the time that several comparisons share. The zero value is a full one.
type Budget struct{ steps int }

// Diff is the function Diff, with the steps of the earlier comparisons counted in.
func (budget *Budget) Diff(before, after string) []Span {
	a, b := split(before), split(after)
	head := 0
	for head < min(a.len(), b.len()) && a.word(head) == b.word(head) {
		head++
	}
	tail := 0
	for tail < min(a.len(), b.len())-head && a.word(a.len()-1-tail) == b.word(b.len()-1-tail) {
		tail++
	}
	runs := []run{{0, 0, head}}
	for _, r := range budget.commonRuns(a.slice(head, a.len()-tail), b.slice(head, b.len()-tail)) {
		runs = append(runs, run{head + r.a, head + r.b, r.n})
	}
	runs = append(runs, run{a.len() - tail, b.len() - tail, tail})

	var spans []Span
	i, j := 0, 0
	for _, r := range withoutScraps(runs, a, b) {
		for _, span := range [...]Span{{Removed, a.span(i, r.a)}, {Added, b.span(j, r.b)}, {Same, a.span(r.a, r.a+r.n)}} {
			if span.Text != "" {
				spans = append(spans, span)
			}
		}
		i, j = r.a+r.n, r.b+r.n
	}
	return spans
}

// withoutScraps drops a stray word or space that two changes happen to have between them, which
// would only cut a new sentence to shreds.
func withoutScraps(runs []run, a, b words) []run {
	const longestScrap = 12 // bytes
	change := func(from, to run) int {
		return max(len(a.span(from.a+from.n, to.a)), len(b.span(from.b+from.n, to.b)))
	}
	kept := []run{runs[0]}
	for i := 1; i < len(runs)-1; i++ {
		r := runs[i]
		text := a.span(r.a, r.a+r.n)
		around := min(change(kept[len(kept)-1], r), change(r, runs[i+1]))
		if len(text) > longestScrap || len(text) >= around && strings.ContainsFunc(text, isWordPart) {
			kept = append(kept, r)
		}
	}
	return append(kept, runs[len(runs)-1])
}

// words is a text with the offset at which each word starts, and that at which the last ends.
type words struct {
	text   string
	bounds []int
}

func (w words) len() int                 { return len(w.bounds) - 1 }
func (w words) word(i int) string        { return w.span(i, i+1) }
func (w words) span(from, to int) string { return w.text[w.bounds[from]:w.bounds[to]] }
func (w words) slice(from, to int) words { return words{w.text, w.bounds[from : to+1]} }

// split cuts a text into words, runs of white space, and single other characters.
func split(text string) words {
	w := words{text: text}
	var previous rune
	for i, r := range text {
		if i == 0 || !continues(previous, r) {
			w.bounds = append(w.bounds, i)
		}
		previous = r
	}
	w.bounds = append(w.bounds, len(text))
	return w
}

func continues(previous, r rune) bool {
	const joiner = '\u200d'
	switch {
	case r >= utf8.RuneSelf && (unicode.IsMark(r) || r == joiner), previous == joiner:
		return true
	case unicode.IsSpace(r):
		return unicode.IsSpace(previous)
	case previous == '\\': // keeps an escape such as \u200b whole
		return isWordPart(r)
	}
	return isWordPart(previous) && isWordPart(r) && !isUnspaced(previous) && !isUnspaced(r)
}

func isWordPart(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r >= utf8.RuneSelf && unicode.IsMark(r)
}

func isUnspaced(r rune) bool {
	return r >= utf8.RuneSelf &&
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

// run is n words that both texts have, from index a in one and b in the other.
type run struct{ a, b, n int }

// commonRuns finds a longest common subsequence by Myers's greedy algorithm, or gives up with none.
func (budget *Budget) commonRuns(a, b words) []run {
	if a.len() == 0 || b.len() == 0 {
		return nil
	}
	// reach[d][i] is how far into a the best path of d edits gets, of which i are removals.
	var reach [][]int
	for d := 0; d <= maxEdits && budget.steps < maxSteps; d++ {
		budget.steps += d
		reach = append(reach, make([]int, d+1))
		for i := 0; i <= d && budget.steps < maxSteps; i++ {
			x, _ := lastEdit(reach, d, i)
			y := x - (2*i - d)
			for ; x < a.len() && y < b.len() && a.word(x) == b.word(y); x, y = x+1, y+1 {
				budget.steps++
			}
			reach[d][i] = x
			if x == a.len() && y == b.len() {
				return trace(reach, d, i)
			}
		}
	}
	return nil
}

// lastEdit returns where the path for reach[d][i] stands after its last edit, and its i before that.
func lastEdit(reach [][]int, d, i int) (x, from int) {
	switch {
	case d == 0:
		return 0, 0
	case i == 0 || i < d && reach[d-1][i-1] < reach[d-1][i]:
		return reach[d-1][i], i
	}
	return reach[d-1][i-1] + 1, i - 1
}

func trace(reach [][]int, d, i int) []run {
	var runs []run
	for ; d >= 0; d-- {
		x, from := lastEdit(reach, d, i)
		if n := reach[d][i] - x; n > 0 {
			runs = append(runs, run{x, x - (2*i - d), n})
		}
		i = from
	}
	slices.Reverse(runs)
	return runs
}
