package canon

import "bytes"

// CountValues bounds the values in a JSON text without parsing it. Every value but the outermost
// follows one of three marks, and those inside strings only make the count high.
func CountValues(text []byte) int {
	return bytes.Count(text, []byte(",")) + bytes.Count(text, []byte("[")) + bytes.Count(text, []byte("{"))
}
