package toolset

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/toolset/internal/schemadiff"
)

// toolPair is a tool's surface before and after. One side is missing if it was added or removed.
type toolPair struct {
	canon.Pair
	// copyRemains is set when a removed tool had an exact duplicate, which is still there.
	copyRemains bool
}

func (p toolPair) name() string {
	if p.After.Exists() {
		return nameOf(p.After)
	}
	return nameOf(p.Before)
}

func nameOf(tool canon.Value) string { return tool.Get("name").Text() }

func pairTools(before, after [][]byte) []toolPair {
	return pairEntries(before, after, func(m *matcher) {
		// Among tools of one name, first pair those that share something more.
		m.matchBy([]string{"name", "inputSchema"}, []string{"name", "description"}, []string{"name"})
		m.matchRenames()
	})
}

// pairEntries works out which entry became which, leaving out those that stayed the same.
// The result does not depend on the order of either list.
func pairEntries(before, after [][]byte, match func(*matcher)) []toolPair {
	before, after = slices.SortedFunc(slices.Values(before), bytes.Compare), slices.SortedFunc(slices.Values(after), bytes.Compare)
	m := matcher{removed: toolsNotIn(before, after), added: toolsNotIn(after, before)}
	match(&m)
	for _, tool := range m.added {
		m.pairs = append(m.pairs, toolPair{Pair: canon.Pair{After: tool}})
	}
	for _, tool := range m.removed {
		_, remains := slices.BinarySearchFunc(after, []byte(tool.Raw()), bytes.Compare)
		m.pairs = append(m.pairs, toolPair{canon.Pair{Before: tool}, remains})
	}
	slices.SortStableFunc(m.pairs, func(a, b toolPair) int { return strings.Compare(a.name(), b.name()) })
	return m.pairs
}

// toolsNotIn parses the tools that have no copy of their own among the others. Both are sorted.
func toolsNotIn(tools, others [][]byte) []canon.Value {
	var rest []canon.Value
	for _, text := range tools {
		i, found := slices.BinarySearchFunc(others, text, bytes.Compare)
		if others = others[i:]; found {
			others = others[1:]
			continue
		}
		tool, _ := canon.Parse(text) // it is canonical: a part that has no such form is not compared
		rest = append(rest, tool.Folded())
	}
	return rest
}

// identity is the text of one or two fields that tools must share to be paired. The zero value pairs none.
type identity struct {
	texts [2]string
	known bool
}

func identityOf(tool canon.Value, keys ...string) identity {
	id := identity{known: true}
	for i, key := range keys {
		id.texts[i] = tool.Get(key).Raw()
	}
	return id
}

type matcher struct {
	removed, added []canon.Value
	pairs          []toolPair
}

// matchBy pairs the entries that share each set of fields in turn.
func (m *matcher) matchBy(keySets ...[]string) {
	for _, keys := range keySets {
		m.match(func(entry canon.Value) identity { return identityOf(entry, keys...) }, nil)
	}
}

// match pairs tools of equal identity. With a test, it pairs only where the
// identity is one of a kind on both sides and the two pass the test.
func (m *matcher) match(identify func(canon.Value) identity, test func(canon.Pair) bool) {
	if len(m.removed) == 0 || len(m.added) == 0 {
		return
	}
	group := func(tools []canon.Value) map[identity][]int {
		groups := map[identity][]int{}
		for i, tool := range tools {
			id := identify(tool)
			groups[id] = append(groups[id], i)
		}
		delete(groups, identity{})
		return groups
	}
	removed, added := group(m.removed), group(m.added)
	for i, tool := range m.removed {
		id := identify(tool)
		if len(added[id]) == 0 {
			continue
		}
		j := added[id][0]
		pair := canon.Pair{Before: tool, After: m.added[j]}
		if test == nil || len(removed[id]) == 1 && len(added[id]) == 1 && test(pair) {
			m.pairs = append(m.pairs, toolPair{Pair: pair})
			m.removed[i], m.added[j], added[id] = canon.Value{}, canon.Value{}, added[id][1:]
		}
	}
	taken := func(tool canon.Value) bool { return !tool.Exists() }
	m.removed, m.added = slices.DeleteFunc(m.removed, taken), slices.DeleteFunc(m.added, taken)
}

// matchRenames asks for good evidence, since unrelated tools often take the same parameters.
func (m *matcher) matchRenames() {
	described := func(keys ...string) func(canon.Value) identity {
		return func(tool canon.Value) identity {
			if strings.TrimSpace(tool.Get("description").Text()) == "" {
				return identity{}
			}
			return identityOf(tool, keys...)
		}
	}
	always := func(canon.Pair) bool { return true }
	m.match(described("description", "inputSchema"), always)
	m.match(described("description"), always)
	m.match(func(tool canon.Value) identity {
		if schema := tool.Get("inputSchema"); len(schema.Raw()) <= schemadiff.MaxBytes && len(schema.Get("properties").Fields()) == 0 {
			return identity{}
		}
		return identityOf(tool, "inputSchema")
	}, describedAlike)
}

// describedAlike reports whether three in four words of two descriptions are common to both.
// Two tools with no description are alike.
func describedAlike(tools canon.Pair) bool {
	words := func(tool canon.Value) []string {
		const compared = 4096 // bytes
		text := tool.Get("description").Text()
		all := strings.FieldsFunc(strings.ToLower(text[:min(len(text), compared)]), func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r)
		})
		slices.Sort(all)
		return slices.Compact(all)
	}
	before, after := words(tools.Before), words(tools.After)
	common := 0
	for _, word := range before {
		if _, found := slices.BinarySearch(after, word); found {
			common++
		}
	}
	return 4*common >= 3*(len(before)+len(after)-common)
}
