// Package regular decides whether a JSON Schema pattern refuses any of a set of strings. A pattern
// that is not regular, as with lookahead, is held between two that are, which often settles the matter.
package regular

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// Verdict is the answer to a question that cannot always be decided.
type Verdict int

// The verdicts, in rising order.
const (
	No Verdict = iota
	Maybe
	Yes
)

// The limits of one pattern, in bytes of source and in states once its repeats are written out.
const maxSource, maxStates = 4 << 10, 20_000

// Work is counted in steps, each about one visit to a state.
const maxSteps, maxStepsInAll = 1 << 20, 1 << 23

// propertySteps is the cost of reading a class such as \p{L}, which has hundreds of ranges.
const propertySteps = 2000

// Set is a set of strings, known by two ECMA-262 patterns. Each matches anywhere in a string.
type Set struct {
	// AtLeast matches only members, and AtMost matches every member.
	AtLeast, AtMost string
}

// Pattern returns the set of strings that a pattern matches.
func Pattern(source string) Set { return Set{source, source} }

// Strings is the strings that meet several constraints.
type Strings struct {
	Within []Set
	// MinLength and MaxLength count code points.
	MinLength, MaxLength int
	// Listed holds the only candidates, if Limited is set.
	Listed  []string
	Limited bool
}

// Budget is the work that the questions of one diff share. The zero value is a full one.
type Budget struct{ spent int }

// Refuses says whether any of the strings is not in the set. It is Maybe once the budget has run out.
func (b *Budget) Refuses(set Set, s Strings) Verdict {
	allowance := min(maxSteps, maxStepsInAll-b.spent)
	if allowance <= 0 {
		return Maybe
	}
	q := question{steps: allowance}
	defer func() { b.spent += allowance - q.steps }()
	// The first search takes the most that s can be and the least that the set can, and the second the reverse.
	switch {
	case !q.finds(s, set, true) && q.steps >= 0:
		return No
	case q.finds(s, set, false):
		return Yes
	}
	return Maybe
}

type question struct {
	// steps is what is left, and below 0 once that is overdrawn.
	steps int
}

func (q *question) spend(steps int) bool {
	q.steps -= steps
	return q.steps >= 0
}

// finds looks for one of the strings that is outside the set. If doubt is set, one that may be will do.
func (q *question) finds(s Strings, set Set, doubt bool) bool {
	machines := []*machine{q.compile(set, !doubt)}
	for _, within := range s.Within {
		machines = append(machines, q.compile(within, doubt))
	}
	if !s.Limited {
		return q.search(machines, s.MinLength, s.MaxLength)
	}
	return slices.ContainsFunc(s.Listed, func(candidate string) bool {
		length, at := utf8.RuneCountInString(candidate), begin(machines)
		for _, r := range candidate {
			if at = q.step(machines, at, r); q.steps < 0 {
				return false
			}
		}
		return length >= s.MinLength && length <= s.MaxLength && q.separates(machines, at)
	})
}

// compile returns a machine for all of a set and perhaps more, or else for no more than it.
func (q *question) compile(set Set, atMost bool) *machine {
	source, fallback := set.AtLeast, noRune
	if atMost {
		source, fallback = set.AtMost, ""
	}
	var tree *syntax.Regexp
	if len(source) <= maxSource && q.spend(len(source)+propertySteps*(strings.Count(source, `\p`)+strings.Count(source, `\P`))) {
		if translated, ok := translate(source, atMost); ok {
			tree, _ = syntax.Parse(translated, syntax.Perl) // what it refuses is not known
		}
	}
	if tree != nil {
		if states, runes := size(tree); !q.spend(runes) || states > maxStates || !q.spend(states) {
			tree = nil
		}
	}
	if tree == nil {
		tree, _ = syntax.Parse(fallback, syntax.Perl) // it is well formed
	}
	prog, _ := syntax.Compile(tree.Simplify()) // it never fails
	return &machine{Prog: prog, anchored: prog.StartCond()&syntax.EmptyBeginText != 0, visited: make([]int, len(prog.Inst))}
}

// size gives at least the states that a tree compiles to, and the ends of ranges in its classes.
func size(tree *syntax.Regexp) (states, runes int) {
	states, runes = 2, len(tree.Rune)
	if tree.Op == syntax.OpLiteral {
		states = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		s, r := size(sub)
		states, runes = states+s, runes+r
	}
	return min(states*max(1, tree.Min, tree.Max), maxStates+1), runes
}
