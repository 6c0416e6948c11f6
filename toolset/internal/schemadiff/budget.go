package schemadiff

import (
	"crypto/sha256"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/toolset/internal/regular"
)

// MaxBytes is the longest schema that is compared keyword by keyword: ten times the longest in any
// public list. It bounds the memory that the trees of two schemas take.
const MaxBytes = 512 << 10

// References have a part of a schema read many times: two cycles of different lengths pair every
// definition with every other. So that work is counted, in steps of one value or stepBytes of text.
const (
	stepBytes = 16
	// Two schemas may take maxRereads times the steps of reading them once, and maxSteps at most.
	maxRereads, maxSteps = 64, 1 << 20
	maxStepsInAll        = 4 * maxSteps
)

// Budget is the work that the comparisons of one diff share. The zero value is a full one.
type Budget struct {
	// tried counts the steps of trials, which never leave a comparison short of its own.
	spent, tried int
	patterns     regular.Budget
	// verdicts holds what is known of patterns, by the digest of the question.
	verdicts map[[sha256.Size]byte]regular.Verdict
}

func steps(schemas ...canon.Value) (n int) {
	for _, schema := range schemas {
		n += 1 + strings.Count(schema.Raw(), ",") + len(schema.Raw())/stepBytes
	}
	return n
}

func (b *Budget) allowance(schemas canon.Pair) int {
	return max(0, min(maxRereads*steps(schemas.Before, schemas.After), maxSteps, maxStepsInAll-b.spent))
}

// spend charges for reading or copying schemas that may be read many times, and reports whether to go on.
func (c *comparer) spend(schemas ...canon.Value) bool {
	if c.steps >= 0 {
		c.steps -= steps(schemas...)
	}
	return c.steps >= 0
}

// enqueue charges for the memory of a task that waits.
func (c *comparer) enqueue(queue *[]task, schemas canon.Pair, at place) {
	if c.steps -= 1 + len(at.path)/stepBytes; c.steps >= 0 {
		*queue = append(*queue, task{schemas, at})
	}
}
