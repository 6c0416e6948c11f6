package canon

import (
	"slices"
	"strconv"
)

// Kind is the JSON type of a Value.
type Kind uint8

// Missing is the kind of the zero Value, which stands for a field that is not there.
const (
	Missing Kind = iota
	Null
	Bool
	Number
	String
	Array
	Object
)

// String names the kind as a sentence would: "an array".
func (k Kind) String() string {
	return [...]string{"missing", "null", "a boolean", "a number", "a string", "an array", "an object"}[k]
}

// Value is a parsed JSON value. It never changes, and is cheap to copy. Every method is safe on
// every kind, so that v.Get("result").Get("tools").Items() needs no checks on the way.
type Value struct {
	raw  string
	node *node // nil where raw says it all, and for a container that is read anew each time
}

type node struct {
	text   string
	items  []Value
	fields []Field
	// flaw says why a string, or a key of an object, has no canonical form.
	flaw Reason
}

// Field is one field of an object.
type Field struct {
	Key   string
	Value Value
	// Repeated is set when the key came more than once. Value is then the last one.
	Repeated bool
}

// NullValue returns the JSON value null.
func NullValue() Value { return Value{raw: "null"} }

// Kind returns the JSON type of v.
func (v Value) Kind() Kind {
	if v.raw == "" {
		return Missing
	}
	switch v.raw[0] {
	case '"':
		return String
	case '{':
		return Object
	case '[':
		return Array
	case 'n':
		return Null
	case 't', 'f':
		return Bool
	}
	return Number
}

// Exists reports whether v is there at all, be it as null.
func (v Value) Exists() bool { return v.raw != "" }

// Present reports whether v is there and is not null.
func (v Value) Present() bool { return v.Kind() > Null }

// Raw returns the JSON text of v as it was sent, and "" for a missing value.
func (v Value) Raw() string { return v.raw }

// Text returns a string's content, and "" for any other kind. It is always valid UTF-8:
// lone surrogates and invalid bytes read as U+FFFD.
func (v Value) Text() string {
	switch {
	case v.Kind() != String:
		return ""
	case v.node != nil:
		return v.node.text
	}
	return v.raw[1 : len(v.raw)-1]
}

// True reports whether v is the JSON value true.
func (v Value) True() bool { return v.raw == "true" }

// Float returns a number as JavaScript reads it, which makes 1e400 infinite.
func (v Value) Float() (f float64, ok bool) {
	if v.Kind() != Number {
		return 0, false
	}
	f, _ = strconv.ParseFloat(v.raw, 64) // the syntax was checked, and out of range gives an infinity
	return f, true
}

// Int returns a whole number of at most 2^53, however it was spelled.
func (v Value) Int() (n int64, ok bool) {
	f, ok := v.Float()
	if !ok || f < -1<<53 || f > 1<<53 || float64(int64(f)) != f {
		return 0, false
	}
	return int64(f), true
}

// Items returns the elements of an array. The caller must not change them.
func (v Value) Items() []Value {
	if v.Kind() != Array {
		return nil
	}
	return v.children().items
}

// Fields returns the fields of an object in the order sent, each key once.
// The caller must not change them.
func (v Value) Fields() []Field {
	if v.Kind() != Object {
		return nil
	}
	return v.children().fields
}

// Folded returns an object whose fields keep only their text, and so take next to no memory.
func (v Value) Folded() Value {
	if v.Kind() != Object {
		return v
	}
	n := *v.children()
	n.fields = slices.Clone(n.fields)
	for i := range n.fields {
		if value := &n.fields[i].Value; value.Kind() >= Array {
			value.node = nil
		}
	}
	return Value{v.raw, &n}
}

// Unfolded returns v ready to be read many times: a container that kept only its text is parsed whole.
func (v Value) Unfolded() Value {
	if v.Kind() >= Array {
		v.node = v.children()
	}
	return v
}

// children returns the node of an array or object.
func (v Value) children() *node {
	if v.node == nil && len(v.raw) > len("[]") {
		p := parser{text: v.raw, keepAll: true}
		v, _ = p.value(0) // it has parsed before
	}
	if v.node == nil {
		return &empty
	}
	return v.node
}

var empty node

// Get returns the field with exactly this key, or a missing Value. It scans the fields.
func (v Value) Get(key string) Value {
	fields := v.Fields()
	for i := range fields {
		if fields[i].Key == key {
			return fields[i].Value
		}
	}
	return Value{}
}

// Strings returns the strings among the elements of an array.
func (v Value) Strings() []string {
	var texts []string
	for _, item := range v.Items() {
		if item.Kind() == String {
			texts = append(texts, item.Text())
		}
	}
	return texts
}

// RepeatedKey returns the path, relative to v, of the first key that came more than once.
func (v Value) RepeatedKey() (path string, found bool) {
	for _, m := range v.Fields() {
		if m.Repeated {
			return KeyPath("", m.Key), true
		}
		if rest, found := m.Value.RepeatedKey(); found {
			return JoinPath(KeyPath("", m.Key), rest), true
		}
	}
	for i, item := range v.Items() {
		if rest, found := item.RepeatedKey(); found {
			return JoinPath(IndexPath("", i), rest), true
		}
	}
	return "", false
}

// AppendCompact appends v as it was sent, less the white space between tokens.
// Unlike the canonical form it exists for every value, and loses nothing.
func (v Value) AppendCompact(dst []byte) []byte {
	start := 0
	for i := 0; i < len(v.raw); i++ {
		switch c := v.raw[i]; {
		case c == '"':
			for i++; v.raw[i] != '"'; i++ {
				if v.raw[i] == '\\' {
					i++
				}
			}
		case c <= ' ':
			dst = append(dst, v.raw[start:i]...)
			start = i + 1
		}
	}
	return append(dst, v.raw[start:]...)
}
