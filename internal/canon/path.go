package canon

import (
	"strconv"
	"unicode/utf8"
)

// maxPathKey cuts a key in a path, since one huge key can stand above many findings.
const maxPathKey = 128

// KeyPath extends a JSON path by a key: a.b, or a["b c"] when the key is not a plain word.
func KeyPath(path, key string) string {
	if len(key) > maxPathKey {
		end := maxPathKey
		for !utf8.RuneStart(key[end]) {
			end--
		}
		key = key[:end] + "…"
	}
	if !isWord(key) {
		return path + "[" + strconv.Quote(key) + "]"
	}
	return JoinPath(path, key)
}

// IndexPath extends a JSON path by an index: a[3].
func IndexPath(path string, index int) string {
	return path + "[" + strconv.Itoa(index) + "]"
}

// JoinPath extends a JSON path by another.
func JoinPath(path, rest string) string {
	if path == "" || rest == "" || rest[0] == '[' {
		return path + rest
	}
	return path + "." + rest
}

func isWord(key string) bool {
	for _, c := range []byte(key) {
		letter := c|0x20 >= 'a' && c|0x20 <= 'z'
		if !letter && !isDigit(c) && c != '_' && c != '$' && c != '-' {
			return false
		}
	}
	return key != ""
}
