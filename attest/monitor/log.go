package monitor

import (
	"context"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcplookout/lookout/attest"
)

// compareLogs demands that the remembered tree is the beginning of the served one.
func (c *comparison) compareLogs(ctx context.Context, site observatory, now attest.Checkpoint) error {
	// Its signature was checked when it was remembered, and a later revocation does not undo that.
	was, err := attest.UnverifiedCheckpoint([]byte(c.Remembered.Checkpoint))
	if err != nil {
		return err
	}
	c.result.PreviousSize = &was.Size
	switch {
	case now.Origin != was.Origin:
		c.find(Fork, "another log is served: its origin is %+.100q, and was %+.100q", now.Origin, was.Origin)
	case now.Size < was.Size:
		c.find(Rollback, "the log's size is %d, and was %d", now.Size, was.Size)
	case now.Size == was.Size && now.Root != was.Root:
		c.find(Fork, "two checkpoints of size %d have different roots", now.Size)
	case now.Size > was.Size && was.Size > 0:
		proof, err := site.consistency(ctx, was.Size, now.Size)
		if err != nil {
			return err
		}
		if tlog.CheckTree(proof, now.Size, now.Root, was.Size, was.Root) != nil {
			for _, hash := range proof {
				c.ConsistencyProof = append(c.ConsistencyProof, hash.String())
			}
			c.find(Fork, "the observatory's proof does not show that its log of size %d begins with the remembered log of size %d", now.Size, was.Size)
		}
	}
	return nil
}
