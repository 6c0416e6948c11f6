package monitor

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcplookout/lookout/attest"
)

// compareLog demands that the remembered tree, whose size it returns, is the beginning of the served one.
func (c *comparison) compareLog(ctx context.Context, site observatory, path, remembered string, now attest.Checkpoint) (*int64, error) {
	if remembered == "" {
		return nil, nil
	}
	// Its signature was checked when it was remembered, and a later revocation does not undo that.
	was, err := attest.UnverifiedCheckpoint([]byte(remembered))
	if err != nil {
		return nil, err
	}
	log := map[string]string{publicLog: "log", privateLog: "private log"}[path]
	switch {
	case now.Origin != was.Origin:
		c.find(Fork, "another %s is served: its origin is %+.100q, and was %+.100q", log, now.Origin, was.Origin)
	case now.Size < was.Size:
		c.find(Rollback, "the %s's size is %d, and was %d", log, now.Size, was.Size)
	case now.Size == was.Size && now.Root != was.Root:
		c.find(Fork, "two checkpoints of the %s of size %d have different roots", log, now.Size)
	case now.Size > was.Size && was.Size > 0:
		proof, err := site.consistency(ctx, path, was.Size, now.Size)
		if err != nil {
			return &was.Size, err
		}
		if tlog.CheckTree(proof, now.Size, now.Root, was.Size, was.Root) == nil {
			break
		}
		if c.ConsistencyProof == nil {
			for _, hash := range proof {
				c.ConsistencyProof = append(c.ConsistencyProof, hash.String())
			}
		}
		c.find(Fork, "the observatory's proof does not show that its %s of size %d begins with the remembered log of size %d", log, now.Size, was.Size)
	}
	return &was.Size, nil
}

// comparePrivateLog follows the private log from when it is first shown, and gives no pass once it is not.
func (c *comparison) comparePrivateLog(ctx context.Context, site observatory) error {
	if c.Served.PrivateCheckpoint == "" {
		if c.Remembered.PrivateCheckpoint == "" {
			return nil
		}
		return fmt.Errorf("%s no longer shows its private log; give a token in LOOKOUT_TOKEN, or --accept to follow the public log alone", site.base)
	}
	head, err := attest.OpenCheckpoint([]byte(c.Served.PrivateCheckpoint), c.Served.Keys)
	if err != nil {
		if c.signed = false; errors.Is(err, attest.ErrKeyValidity) {
			return fmt.Errorf("the private log: %w; try again later", err)
		}
		c.find(BadCheckpoint, "the private log: %v", err)
		return nil
	}
	c.result.PrivateSize = &head.Size
	_, err = c.compareLog(ctx, site, privateLog, c.Remembered.PrivateCheckpoint, head)
	return err
}
