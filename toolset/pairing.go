package toolset

import (
	"bytes"
	"fmt"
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

// pairTools works out which tool became which, leaving out those that stayed the same.
// The result does not depend on the order of either list.
func pairTools(before, after [][]byte) ([]toolPair, error) {
	removed, err := toolsNotIn(before, after)
	if err != nil {
		return nil, err
	}
	added, err := toolsNotIn(after, before)
	if err != nil {
		return nil, err
	}
	m := matcher{removed: removed, added: added}
	// Among tools of one name, first pair those that share something more.
	for _, keys := range [][]string{{"name", "inputSchema"}, {"name", "description"}, {"name"}} {
		m.match(func(tool canon.Value) string { return membersText(tool, keys...) }, nil)
	}
	m.matchRenames()
	for _, tool := range m.added {
		m.pairs = append(m.pairs, toolPair{Pair: canon.Pair{After: tool}})
	}
	var remaining map[string]bool
	if len(m.removed) > 0 {
		remaining = make(map[string]bool, len(after))
		for _, text := range after {
			remaining[string(text)] = true
		}
	}
	for _, tool := range m.removed {
		m.pairs = append(m.pairs, toolPair{canon.Pair{Before: tool}, remaining[tool.Raw()]})
	}
	slices.SortStableFunc(m.pairs, func(a, b toolPair) int { return strings.Compare(a.name(), b.name()) })
	return m.pairs, nil
}

// toolsNotIn parses, in canonical order, the tools that have no copy of their own among the others.
func toolsNotIn(tools, others [][]byte) ([]canon.Value, error) {
	others = slices.SortedFunc(slices.Values(others), bytes.Compare)
	var rest []canon.Value
	for _, text := range slices.SortedFunc(slices.Values(tools), bytes.Compare) {
		i, found := slices.BinarySearchFunc(others, text, bytes.Compare)
		if others = others[i:]; found {
			others = others[1:]
			continue
		}
		tool, err := canon.Parse(text)
		if err != nil {
			return nil, fmt.Errorf("reading a tool's canonical text: %w", err)
		}
		rest = append(rest, tool.Folded())
	}
	return rest, nil
}

func membersText(tool canon.Value, keys ...string) string {
	texts := make([]string, len(keys)+1) // the last keeps the text from being ""
	for i, key := range keys {
		texts[i] = tool.Get(key).Raw()
	}
	return strings.Join(texts, "\n")
}

type matcher struct {
	removed, added []canon.Value
	pairs          []toolPair
}

// match pairs tools of equal identity, unless that is "". With a test, it pairs only where the
// identity is one of a kind on both sides and the two pass the test.
func (m *matcher) match(identity func(canon.Value) string, test func(canon.Pair) bool) {
	if len(m.removed) == 0 || len(m.added) == 0 {
		return
	}
	group := func(tools []canon.Value) map[string][]int {
		groups := map[string][]int{}
		for i, tool := range tools {
			id := identity(tool)
			groups[id] = append(groups[id], i)
		}
		delete(groups, "")
		return groups
	}
	removed, added := group(m.removed), group(m.added)
	for i, tool := range m.removed {
		id := identity(tool)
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
	described := func(keys ...string) func(canon.Value) string {
		return func(tool canon.Value) string {
			if strings.TrimSpace(tool.Get("description").Text()) == "" {
				return ""
			}
			return membersText(tool, keys...)
		}
	}
	always := func(canon.Pair) bool { return true }
	m.match(described("description", "inputSchema"), always)
	m.match(described("description"), always)
	m.match(func(tool canon.Value) string {
		if schema := tool.Get("inputSchema"); len(schema.Raw()) <= schemadiff.MaxBytes && len(schema.Get("properties").Members()) == 0 {
			return ""
		}
		return membersText(tool, "inputSchema")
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
