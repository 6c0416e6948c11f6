package lock

import (
	"errors"
	"sync/atomic"

	"github.com/mcplookout/lookout/internal/text"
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

// lockSize adds up the surfaces of a lock in the making, so that one too large is given up before it fills the memory.
type lockSize struct{ bytes, values atomic.Int64 }

func (l *lockSize) add(s surface) (fits bool) {
	bytes, values := text.Measure(s)
	return l.bytes.Add(int64(bytes)) <= maxLockSize && l.values.Add(int64(values)) <= maxLockValues
}
