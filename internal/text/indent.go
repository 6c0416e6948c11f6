package text

import (
	"bytes"
	"encoding/json"
)

// Indent returns compact JSON indented for reading, or as it is if that would take more than most
// bytes. A server's deep nesting would otherwise grow a hundredfold.
func Indent(compact []byte, most int) []byte {
	var text bytes.Buffer
	if size, _ := Measure(compact); size > most || json.Indent(&text, compact, "", "  ") != nil {
		return compact
	}
	return text.Bytes()
}

// Measure gives the size of compact JSON once it is indented, and counts its values.
func Measure(compact []byte) (size, values int) {
	depth, inString := 0, false
	for i := 0; i < len(compact); i++ {
		switch c := compact[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			depth++
			fallthrough
		case c == ',':
			values++
			size += 1 + 2*depth
		case c == '}' || c == ']':
			depth--
			size += 1 + 2*depth
		case c == ':':
			size++
		}
	}
	return len(compact) + size, values
}
