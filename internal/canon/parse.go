package canon

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// MaxDepth is how many arrays and objects may enclose one another.
const MaxDepth = 128

// MaxValues is how many values one text may hold. A text of nothing but tiny values takes far more
// memory and time to work with than its length suggests.
const MaxValues = 1_000_000

// Parse reads one JSON text as JavaScript would: keys are case-sensitive, the last of a repeated
// key wins, and a lone surrogate, invalid UTF-8 in a string or 1e400 is no reason to give up.
// The Value shares no memory with data. The error is an *Error.
func Parse(data []byte) (Value, error) { return new(Series).Parse(data) }

// Series parses several texts that share one allowance of MaxValues.
type Series struct{ values int }

// Parse is the function Parse, with the values of the earlier texts counted in.
func (s *Series) Parse(data []byte) (Value, error) {
	p := parser{text: string(data), values: s.values}
	v, err := p.value(0)
	if err != nil {
		return Value{}, err
	}
	if p.peek(); p.at < len(p.text) {
		return Value{}, p.expected("nothing after the value")
	}
	s.values = p.values
	return v, nil
}

type parser struct {
	text string
	at   int
	// values counts those read so far.
	values int
	// weight is the memory that the nodes so far take.
	weight  int
	keepAll bool
}

// A tree can take 50 times the memory of its text, as with [[[0]]]. So a short container that takes
// over maxWeight times its length keeps only its text, and is parsed again when it is read.
const (
	maxWeight, shortContainer     = 12, 1024
	nodeSize, itemSize, fieldSize = 80, 24, 48
)

// Up to fewChildren are gathered on the stack, so that most containers take one allocation.
const fewChildren = 16

// container finishes the array or object that began at the given offset and weight.
func (p *parser) container(start, weight int, n *node) Value {
	v := Value{p.text[start:p.at], n}
	p.weight += nodeSize + itemSize*len(n.items) + fieldSize*len(n.fields)
	if !p.keepAll && len(v.raw) <= shortContainer && p.weight-weight > maxWeight*len(v.raw) {
		v.node, p.weight = nil, weight
	}
	return v
}

// peek skips white space and returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	for ; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// take consumes the next token if it is c.
func (p *parser) take(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.at++
	return true
}

func (p *parser) value(depth int) (Value, error) {
	p.values++
	switch c := p.peek(); {
	case p.values > MaxValues:
		return Value{}, p.refuse(TooManyValues, "")
	case c == '"':
		return p.string()
	case (c == '{' || c == '[') && depth == MaxDepth:
		return Value{}, p.refuse(TooDeep, "")
	case c == '{':
		return p.object(depth + 1)
	case c == '[':
		return p.array(depth + 1)
	case c == '-' || isDigit(c):
		return p.number()
	}
	for _, word := range [...]string{"true", "false", "null"} {
		if strings.HasPrefix(p.text[p.at:], word) {
			p.at += len(word)
			return Value{raw: word}, nil
		}
	}
	return Value{}, p.expected("a value")
}

func (p *parser) array(depth int) (Value, error) {
	start, weight := p.at, p.weight
	p.at++
	if p.take(']') {
		return Value{raw: p.text[start:p.at]}, nil
	}
	items := make([]Value, 0, fewChildren)
	for more := true; more; more = p.take(',') {
		item, err := p.value(depth)
		if err != nil {
			return Value{}, err
		}
		items = push(items, item)
	}
	if !p.take(']') {
		return Value{}, p.expected("',' or ']'")
	}
	return p.container(start, weight, &node{items: slices.Clone(items)}), nil
}

func (p *parser) object(depth int) (Value, error) {
	start, weight := p.at, p.weight
	p.at++
	if p.take('}') {
		return Value{raw: p.text[start:p.at]}, nil
	}
	n, fields := &node{}, make([]Field, 0, fewChildren)
	for more := true; more; more = p.take(',') {
		if p.peek() != '"' {
			return Value{}, p.expected("a key in double quotes")
		}
		key, err := p.string()
		if err != nil {
			return Value{}, err
		}
		if key.node != nil && n.flaw == "" {
			n.flaw = key.node.flaw
		}
		if !p.take(':') {
			return Value{}, p.expected("':'")
		}
		value, err := p.value(depth)
		if err != nil {
			return Value{}, err
		}
		fields = push(fields, Field{Key: key.Text(), Value: value})
	}
	if !p.take('}') {
		return Value{}, p.expected("',' or '}'")
	}
	n.fields = slices.Clone(lastWins(fields))
	return p.container(start, weight, n), nil
}

// push is append, but always doubles: append's gentler growth copies a huge array five times.
func push[T any](list []T, element T) []T {
	if len(list) == cap(list) {
		list = slices.Grow(list, len(list))
	}
	return append(list, element)
}

// lastWins leaves each key at its first position and with its last value.
func lastWins(sent []Field) []Field {
	fields, positions := sent[:0], make(map[string]int32, len(sent))
	for _, f := range sent {
		if i, repeated := positions[f.Key]; repeated {
			fields[i].Value, fields[i].Repeated = f.Value, true
		} else {
			positions[f.Key], fields = int32(len(fields)), append(fields, f)
		}
	}
	return fields
}

func (p *parser) number() (Value, error) {
	start := p.at
	p.accept("-")
	ok := p.accept("0") || p.digits()
	if ok && p.accept(".") {
		ok = p.digits()
	}
	if ok && p.accept("eE") {
		p.accept("+-")
		ok = p.digits()
	}
	if !ok {
		return Value{}, p.expected("a digit")
	}
	return Value{raw: p.text[start:p.at]}, nil
}

func (p *parser) accept(oneOf string) bool {
	if p.at == len(p.text) || strings.IndexByte(oneOf, p.text[p.at]) < 0 {
		return false
	}
	p.at++
	return true
}

func (p *parser) digits() bool {
	start := p.at
	for p.at < len(p.text) && isDigit(p.text[p.at]) {
		p.at++
	}
	return p.at > start
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func (p *parser) expected(what string) error {
	if p.at >= len(p.text) {
		return p.refuse(Syntax, "the text ends too early")
	}
	return p.refuse(Syntax, "expected "+what)
}

func (p *parser) refuse(reason Reason, detail string) error {
	read := p.text[:p.at]
	return &Error{
		Reason: reason,
		Line:   1 + strings.Count(read, "\n"),
		Column: 1 + utf8.RuneCountInString(read[strings.LastIndexByte(read, '\n')+1:]),
		detail: detail,
	}
}
