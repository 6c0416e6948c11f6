package config

import (
	"slices"
	"strconv"
	"strings"
)

// LookoutURL is where `lookout serve` answers when it is given no flags.
const LookoutURL = "http://127.0.0.1:8377/mcp"

// Parts is the whole of an entry, secrets and all, in a form that key order, comments and layout do
// not change. A part is empty if the entry has none of its keys. Locks hold digests of these texts,
// so they never change.
type Parts struct{ Address, Command, Settings string }

// Parts divides the entry among its addresses, its commands and all else.
func (e Entry) Parts() Parts {
	var address, command, settings []byte
	commands := slices.Concat(commandKeys(), helperKeys(), []string{"args", "cwd"})
	for _, field := range e.written.byName() {
		switch {
		case slices.Contains(addressKeys(), field.name):
			address = field.appendField(address)
		case slices.Contains(commands, field.name):
			command = field.appendField(command)
		default:
			settings = field.appendField(settings)
		}
	}
	if e.written.kind != object {
		settings = e.written.appendCanonical(nil)
	}
	return Parts{string(address), string(command), string(settings)}
}

func (n node) appendField(text []byte) []byte {
	return append(n.appendCanonical(append(strconv.AppendQuoteToASCII(text, n.name), ':')), ',')
}

func (n node) appendCanonical(text []byte) []byte {
	switch {
	case n.kind == absent:
		return append(text, "null"...)
	case n.isString:
		return strconv.AppendQuoteToASCII(text, n.text)
	case n.kind == scalar:
		return strconv.AppendQuoteToASCII(append(text, '='), n.text)
	case n.kind == array:
		text = append(text, '[')
		for _, item := range n.children {
			text = append(item.appendCanonical(text), ',')
		}
		return append(text, ']')
	}
	text = append(text, '{')
	for _, field := range n.byName() {
		text = field.appendField(text)
	}
	return append(text, '}')
}

// IsLookout reports whether the entry is exactly `lookout serve --stdio` or LookoutURL, with no
// other setting than its type.
func (e Entry) IsLookout() bool {
	parts := e.Parts()
	if e.Skip != nil || slices.ContainsFunc(e.written.fields(), func(field node) bool {
		return !slices.Contains([]string{"type", "url", "serverUrl", "command", "args"}, field.name)
	}) {
		return false
	}
	if parts.Command == "" {
		return e.URL.String() == LookoutURL && strings.Count(parts.Address, `":`) == 1
	}
	return parts.Address == "" && e.written.get("command").kind != object &&
		slices.EqualFunc(e.Command, []string{"lookout", "serve", "--stdio"}, func(t Template, word string) bool { return t.String() == word })
}
