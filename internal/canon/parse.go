package canon

import (
	"hash/maphash"
	"math/bits"
	"slices"
	"strings"
	"sync"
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
	p := parser{text: string(data), values: s.values, stacks: spareStacks.Get().(*stacks)}
	defer p.release()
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
	*stacks
	// weight is the memory that the nodes so far take.
	weight  int
	keepAll bool
}

// stacks hold the children of all open containers, so that each gets one allocation of the right size.
type stacks struct {
	items   []Value
	members []Field
}

// Most texts are one small tool, for which new stacks would cost as much as the tree.
var spareStacks = sync.Pool{New: func() any { return new(stacks) }}

func (s *stacks) release() {
	const mostKept = 128
	s.items, s.members = emptied(s.items, mostKept), emptied(s.members, mostKept)
	spareStacks.Put(s)
}

// emptied clears a stack to its capacity, or it would keep the parsed text from being collected.
func emptied[T any](stack []T, mostKept int) []T {
	if cap(stack) > mostKept {
		return nil
	}
	clear(stack[:cap(stack)])
	return stack[:0]
}

// A tree can take 50 times the memory of its text, as with [[[0]]]. So a short container that takes
// over maxWeight times its length keeps only its text, and is parsed again when it is read.
const (
	maxWeight, shortContainer     = 12, 1024
	nodeSize, itemSize, fieldSize = 80, 24, 48
)

// container finishes the array or object that began at the given offset and weight.
func (p *parser) container(start, weight int, n *node) Value {
	v := Value{p.text[start:p.at], n}
	p.weight += nodeSize + itemSize*len(n.items) + fieldSize*len(n.members)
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
	start, weight, first := p.at, p.weight, len(p.items)
	p.at++
	if p.take(']') {
		return Value{raw: p.text[start:p.at]}, nil
	}
	for more := true; more; more = p.take(',') {
		item, err := p.value(depth)
		if err != nil {
			return Value{}, err
		}
		p.items = push(p.items, item)
	}
	if !p.take(']') {
		return Value{}, p.expected("',' or ']'")
	}
	return p.container(start, weight, &node{items: pop(&p.items, first)}), nil
}

func (p *parser) object(depth int) (Value, error) {
	start, weight, first := p.at, p.weight, len(p.members)
	p.at++
	if p.take('}') {
		return Value{raw: p.text[start:p.at]}, nil
	}
	n := &node{}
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
		p.members = push(p.members, Field{Key: key.Text(), Value: value})
	}
	if !p.take('}') {
		return Value{}, p.expected("',' or '}'")
	}
	n.members = lastWins(pop(&p.members, first))
	return p.container(start, weight, n), nil
}

// push is append, but always doubles: append's gentler growth copies a huge array five times.
func push[T any](stack []T, element T) []T {
	if len(stack) == cap(stack) {
		stack = append(make([]T, 0, max(2*len(stack), 16)), stack...)
	}
	return append(stack, element)
}

// pop takes the elements from first on off a stack.
func pop[T any](stack *[]T, first int) []T {
	rest, top := (*stack)[:first], (*stack)[first:]
	if len(top) > max(first, shortContainer) { // a huge container keeps the stack, and the smaller part is copied
		*stack = slices.Clone(rest)
		return top
	}
	*stack = rest
	return slices.Clone(top)
}

// lastWins leaves each key at its first place and with its last value.
func lastWins(sent []Field) []Field {
	const scanUpTo = 16
	members := sent[:0]
	var index keyIndex
	if len(sent) > scanUpTo {
		index = keyIndex{maphash.MakeSeed(), make([]int32, 2<<bits.Len(uint(len(sent))))}
	}
	for _, m := range sent {
		if place := index.place(members, m.Key); place < len(members) {
			members[place].Value, members[place].Repeated = m.Value, true
		} else {
			members = append(members, m)
		}
	}
	if len(members) < len(sent)/2 {
		return slices.Clone(members)
	}
	return members
}

// keyIndex is a hash table of members' places, at a sixth of a map's memory. The zero value scans.
type keyIndex struct {
	seed  maphash.Seed
	slots []int32 // a place plus one
}

// place returns where the key is among the members, or takes it to be the one that is appended next.
func (x keyIndex) place(members []Field, key string) int {
	if x.slots == nil {
		for i := range members {
			if members[i].Key == key {
				return i
			}
		}
		return len(members)
	}
	for hash := maphash.String(x.seed, key); ; hash++ {
		slot := &x.slots[hash&uint64(len(x.slots)-1)]
		if *slot == 0 {
			*slot = int32(len(members) + 1)
			return len(members)
		}
		if members[*slot-1].Key == key {
			return int(*slot - 1)
		}
	}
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
