package text

import (
	"bytes"
	"encoding/json"
)

// Indent returns compact JSON indented for reading, or as it is if that would take more than most
// bytes. A server's deep nesting would otherwise grow a hundredfold.
func Indent(compact []byte, most int) []byte {
	const indent = "  "
	size, depth, inString := len(compact), 0, false
	for i := 0; i < len(compact) && size <= most; i++ {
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
	if size > most || json.Indent(&text, compact, "", indent) != nil {
		return compact
	}
	return text.Bytes()
}
