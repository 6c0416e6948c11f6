package main

import (
	"bytes"
	"encoding/json"
)

// maxIndented is the most that indenting may make of a JSON text. A server's deep nesting would
// otherwise grow a hundredfold.
const maxIndented = maxListFile

// indented returns compact JSON indented for reading, or as it is if that would be too long.
func indented(compact []byte) []byte {
	const indent = "  "
	size, depth, inString := len(compact), 0, false
	for i := 0; i < len(compact) && size <= maxIndented; i++ {
		switch c := compact[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			depth++
			size += 1 + depth*len(indent)
		case c == '}' || c == ']':
			depth--
			size += 1 + depth*len(indent)
		case c == ',':
			size += 1 + depth*len(indent)
		case c == ':':
			size++
		}
	}
	var text bytes.Buffer
	if size > maxIndented || json.Indent(&text, compact, "", indent) != nil {
		return compact
	}
	return text.Bytes()
}
