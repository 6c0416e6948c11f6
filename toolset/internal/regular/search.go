package regular

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode"
)

// machine runs one pattern, on all of its paths at once.
type machine struct {
	*syntax.Prog
	// anchored says that a match can begin only at the start.
	anchored bool
	// visited holds the number of the last pass that reached each instruction.
	visited []int
	pass    int
}

// The runes that stand for what comes before or after a position, which is all that ^, $ and \b ask.
const edge, wordRune, otherRune = -1, 'a', ' '

// position is where some machines stand after a string.
type position struct {
	previous rune
	states   []state
}

type state struct {
	// matched is set once the pattern has matched, whatever follows.
	matched bool
	pending []uint32
}

func begin(machines []*machine) position {
	return position{previous: edge, states: make([]state, len(machines))}
}

// advance reads one rune, or the end of the string.
func (q *question) advance(m *machine, from state, previous, next rune) (to state) {
	if from.matched {
		return from
	}
	m.pass++
	context := syntax.EmptyOpContext(previous, next)
	for stack := append(slices.Clone(from.pending), uint32(m.Start)); len(stack) > 0; {
		pc := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; m.visited[pc] == m.pass {
			continue
		}
		m.visited[pc] = m.pass
		q.steps--
		switch inst := &m.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return state{matched: true}
		case syntax.InstAlt, syntax.InstAltMatch:
			stack = append(stack, inst.Out, inst.Arg)
		case syntax.InstNop, syntax.InstCapture:
			stack = append(stack, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^context == 0 {
				stack = append(stack, inst.Out)
			}
		default:
			if next != edge && inst.MatchRune(next) {
				to.pending = append(to.pending, inst.Out)
			}
		}
	}
	slices.Sort(to.pending)
	to.pending = slices.Compact(to.pending)
	return to
}

func (q *question) step(machines []*machine, from position, r rune) position {
	to := position{previous: otherRune, states: make([]state, len(machines))}
	if syntax.IsWordChar(r) {
		to.previous = wordRune
	}
	for i, m := range machines {
		to.states[i] = q.advance(m, from.states[i], from.previous, r)
	}
	q.spend(len(machines))
	return to
}

// separates reports whether a string that ends here is refused by the first machine, and by no other.
func (q *question) separates(machines []*machine, at position) bool {
	for i, m := range machines {
		if q.advance(m, at.states[i], at.previous, edge).matched != (i > 0) {
			return false
		}
	}
	return true
}

// hopeless reports that no string which goes on from here can separate the machines.
func hopeless(machines []*machine, at position) bool {
	for i, s := range at.states {
		if i == 0 && s.matched || i > 0 && !s.matched && len(s.pending) == 0 && machines[i].anchored {
			return true
		}
	}
	return false
}

// search tries all strings in order of length, going on from each position only once. It reports
// whether one within the lengths separates the machines, and false if the steps run out first.
func (q *question) search(machines []*machine, minLength, maxLength int) bool {
	letters, seen := q.alphabet(machines), map[string]bool{}
	var key []byte
	for length, reached := 0, []position{begin(machines)}; len(reached) > 0 && length <= maxLength; length++ {
		var next []position
		for _, from := range reached {
			if length >= minLength && q.separates(machines, from) {
				return true
			}
			for _, r := range letters {
				to := q.step(machines, from, r)
				if q.steps < 0 {
					return false
				}
				if key = to.appendKey(key[:0], min(length+1, minLength)); !hopeless(machines, to) && !seen[string(key)] {
					seen[string(key)], next = true, append(next, to)
				}
			}
		}
		reached = next
	}
	return false
}

func (p position) appendKey(key []byte, length int) []byte {
	key = append(binary.AppendUvarint(key, uint64(length)), byte(p.previous))
	for _, s := range p.states {
		if s.matched {
			key = append(key, 0)
			continue
		}
		key = binary.AppendUvarint(key, uint64(len(s.pending)+1))
		for _, pc := range s.pending {
			key = binary.AppendUvarint(key, uint64(pc))
		}
	}
	return key
}

// alphabet returns one rune for each group of them that the machines cannot tell apart.
func (q *question) alphabet(machines []*machine) (letters []rune) {
	const firstSurrogate, afterSurrogates = 0xD800, 0xE000
	var classes []*syntax.Inst
	starts := []rune{0, '0', '9' + 1, 'A', 'Z' + 1, '_', '_' + 1, 'a', 'z' + 1, afterSurrogates}
	known := map[*rune]bool{} // the copies of a repeat share their ranges
	for _, m := range machines {
		for i := range m.Inst {
			inst := &m.Inst[i]
			if len(inst.Rune) == 0 || known[&inst.Rune[0]] {
				continue
			}
			known[&inst.Rune[0]], classes = true, append(classes, inst)
			for _, r := range inst.Rune {
				starts = append(starts, r, r+1)
			}
			if len(inst.Rune) == 1 { // the parser writes [aA] as one rune that folds
				for r := unicode.SimpleFold(inst.Rune[0]); r != inst.Rune[0]; r = unicode.SimpleFold(r) {
					starts = append(starts, r, r+1)
				}
			}
		}
	}
	slices.Sort(starts)
	groups, signature := map[string]bool{}, make([]byte, len(classes)+1)
	for _, r := range slices.Compact(starts) {
		if r > unicode.MaxRune || r >= firstSurrogate && r < afterSurrogates || !q.spend(len(signature)) {
			continue
		}
		clear(signature)
		for i, class := range classes {
			if class.MatchRune(r) {
				signature[i] = 1
			}
		}
		if syntax.IsWordChar(r) {
			signature[len(classes)] = 1
		}
		if !groups[string(signature)] {
			groups[string(signature)], letters = true, append(letters, r)
		}
	}
	return letters
}
