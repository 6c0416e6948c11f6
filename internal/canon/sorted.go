package canon

import (
	"iter"
	"slices"
	"strings"
)

// This file works on values in canonical form, whose fields are sorted and whose Raw texts are
// equal exactly when the values are.

// ObjectOf returns the object with these fields, which it sorts and keeps. Keys must be distinct.
func ObjectOf(fields []Field) Value {
	slices.SortFunc(fields, func(a, b Field) int { return CompareUTF16(a.Key, b.Key) })
	pieces := make([]string, 1, 4*len(fields)+2)
	for _, m := range fields {
		pieces = append(pieces, string(AppendString(nil, m.Key)), ":", m.Value.raw, ",")
	}
	return Value{enclosed("{", pieces, "}"), &node{fields: fields}}
}

// ArrayOf returns the array with these elements, which it keeps.
func ArrayOf(items ...Value) Value {
	pieces := make([]string, 1, 2*len(items)+2)
	for _, item := range items {
		pieces = append(pieces, item.raw, ",")
	}
	return Value{enclosed("[", pieces, "]"), &node{items: items}}
}

// enclosed puts brackets in place of an empty first piece and a last comma. It copies once, as a value can be megabytes.
func enclosed(open string, pieces []string, end string) string {
	pieces[0] = open
	return strings.Join(append(pieces[:max(len(pieces)-1, 1)], end), "")
}

// StringOf returns the string with this text, which must be valid UTF-8.
func StringOf(text string) Value { return Value{string(AppendString(nil, text)), &node{text: text}} }

// Search is Get for an object in canonical form, in logarithmic time.
func (v Value) Search(key string) Value {
	fields := v.Fields()
	i, found := slices.BinarySearchFunc(fields, key, func(m Field, key string) int { return CompareUTF16(m.Key, key) })
	if !found {
		return Value{}
	}
	return fields[i].Value
}

// Pair is what two objects hold under one key. One of the two may be missing.
type Pair struct{ Before, After Value }

// Same reports whether both values have the same text.
func (p Pair) Same() bool { return p.Before.raw == p.After.raw }

// Get returns what each of two objects in canonical form holds under the key.
func (p Pair) Get(key string) Pair { return Pair{p.Before.Search(key), p.After.Search(key)} }

// Fields yields, in order, every key of two objects in canonical form.
func (p Pair) Fields() iter.Seq2[string, Pair] {
	return func(yield func(string, Pair) bool) {
		before, after := p.Before.Fields(), p.After.Fields()
		for len(before) > 0 || len(after) > 0 {
			order := len(after) - len(before) // decides when one side has run out
			if len(before) > 0 && len(after) > 0 {
				order = CompareUTF16(before[0].Key, after[0].Key)
			}
			var key string
			var values Pair
			if order <= 0 {
				key, values.Before, before = before[0].Key, before[0].Value, before[1:]
			}
			if order >= 0 {
				key, values.After, after = after[0].Key, after[0].Value, after[1:]
			}
			if !yield(key, values) {
				return
			}
		}
	}
}
