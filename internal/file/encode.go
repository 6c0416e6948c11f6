package file

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
)

// EncodeLike turns text back into the encoding of the file that Decode was given, with its byte
// order mark if it had one.
func EncodeLike(original, text []byte) []byte {
	for _, mark := range []string{"\uFEFF", "\xff\xfe", "\xfe\xff"} {
		if bytes.HasPrefix(original, []byte(mark)) {
			text = append([]byte("\uFEFF"), text...)
		}
	}
	order, _ := byteOrder(original)
	wide, ok := order.(binary.AppendByteOrder)
	if !ok {
		return text
	}
	var data []byte
	for _, unit := range utf16.Encode(bytes.Runes(text)) {
		data = wide.AppendUint16(data, unit)
	}
	return data
}
