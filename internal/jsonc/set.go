package jsonc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tailscale/hujson"
)

// Set returns text with value at path, making the objects on the way. Every other byte stays, and
// what is added follows the file's indentation and line ends.
func Set(text []byte, path []string, value json.RawMessage) ([]byte, error) {
	root, err := Parse(text)
	if err != nil {
		return nil, err
	}
	e := editor{text: text, newline: "\n", unit: "  "}
	if bytes.Contains(text, []byte("\r\n")) {
		e.newline = "\r\n"
	}
	if root.Value == nil {
		if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
			text = slices.Concat(text, []byte(e.newline))
		}
		return slices.Concat(text, e.format(nest(path, value), ""), []byte(e.newline)), nil
	}
	if object, ok := root.Value.(*hujson.Object); ok && len(object.Members) > 0 {
		if indent := e.indentAt(object.Members[0].Name.StartOffset); indent != "" {
			e.unit = indent
		}
	}

	at := &root
	for ; len(path) > 0 && at.Value.Kind() != 'n'; path = path[1:] {
		object, ok := at.Value.(*hujson.Object)
		if !ok {
			return nil, &SyntaxError{lineAt(text, at.StartOffset), fmt.Sprintf("an object is needed here, to hold %q", path[0])}
		}
		field := Field(object, path[0])
		if field == nil {
			return e.add(at, object, path[0], nest(path[1:], value)), nil
		}
		at = field
	}
	return slices.Concat(text[:at.StartOffset], e.format(nest(path, value), e.indentAt(at.StartOffset)), text[at.EndOffset:]), nil
}

func nest(path []string, value json.RawMessage) json.RawMessage {
	for _, name := range slices.Backward(path) {
		value = fmt.Appendf(nil, "{%s:%s}", []byte(hujson.String(name)), []byte(value))
	}
	return value
}

type editor struct {
	text          []byte
	newline, unit string
}

// add puts a field last in object, after any comment that belongs to the one before.
func (e editor) add(at *hujson.Value, object *hujson.Object, name string, value json.RawMessage) []byte {
	outer := e.indentAt(at.StartOffset)
	indent := outer + e.unit
	closing := at.EndOffset - 1
	end := len(bytes.TrimRight(e.text[:closing], " \t\r\n"))
	head, trailingComma := e.text[:end], ""
	if len(object.Members) > 0 {
		last := object.Members[len(object.Members)-1]
		if own := e.indentAt(last.Name.StartOffset); len(own) > len(outer) {
			indent = own
		}
		if last.Value.AfterExtra != nil { // The parser's mark for a trailing comma.
			trailingComma = ","
		} else {
			head = slices.Concat(e.text[:last.Value.EndOffset], []byte(","), e.text[last.Value.EndOffset:end])
		}
	}
	tail := e.text[end:]
	if !bytes.Contains(e.text[end:closing], []byte("\n")) {
		tail = slices.Concat([]byte(e.newline+outer), e.text[closing:])
	}
	return slices.Concat(head, []byte(e.newline+indent), hujson.String(name), []byte(": "), e.format(value, indent), []byte(trailingComma), tail)
}

func (e editor) format(value json.RawMessage, indent string) []byte {
	var b bytes.Buffer
	if json.Indent(&b, value, indent, e.unit) != nil {
		return value
	}
	return bytes.ReplaceAll(b.Bytes(), []byte("\n"), []byte(e.newline))
}

// indentAt returns the white space that starts the line of offset.
func (e editor) indentAt(offset int) string {
	line := e.text[bytes.LastIndexByte(e.text[:offset], '\n')+1 : offset]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}
