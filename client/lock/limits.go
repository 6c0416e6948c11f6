package lock

import (
	"errors"
	"sync/atomic"
)

const (
	maxLockSize = 32 << 20
	// Memory goes by the number of values, and time by the number of entries.
	maxLockValues  = 1_000_000
	maxLockEntries = 5000

	// maxDetails bounds the changes that one report spells out.
	maxDetails = 4 << 20
)

var errLockTooLarge = errors.New("a lock is limited to 32 MiB, 1000000 values and 5000 entries; lock some configs apart, with --lock")

// measure counts the values of a JSON text, and the white space that indenting them would add.
func measure(text []byte) (values, indentation int) {
	depth := 0
	for at := 0; at < len(text); at++ {
		switch text[at] {
		case '"':
			for at++; at < len(text) && text[at] != '"'; at++ {
				if text[at] == '\\' {
					at++
				}
			}
		case '{', '[':
			depth++
			fallthrough
		case ',':
			values++
			indentation += 2 * depth
		case '}', ']':
			depth--
		}
	}
	return values, indentation
}

// sizeOf is a lower bound of what a surface takes in a lock.
func sizeOf(s surface) (bytes, values int) {
	values, indentation := measure(s)
	return len(s) + indentation, values
}

// lockSize adds up the surfaces of a lock in the making, so that one too large is given up before it fills the memory.
type lockSize struct{ bytes, values atomic.Int64 }

func (l *lockSize) add(s surface) (fits bool) {
	bytes, values := sizeOf(s)
	return l.bytes.Add(int64(bytes)) <= maxLockSize && l.values.Add(int64(values)) <= maxLockValues
}
