// Package ledger runs the transparency log over the archive: it signs checkpoints, and makes
// proofs and bundles.
package ledger

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/keys/ring"
	"github.com/mcplookout/lookout/store"
)

// ErrPending is returned when a proof needs a new checkpoint, and this process cannot make one.
var ErrPending = errors.New("it is not under a signed checkpoint yet")

// Log is the log of one archive. It has no state of its own, so any number can run at once.
type Log struct {
	Archive *store.Store
	Ring    *ring.Ring
	// Now is time.Now if nil.
	Now func() time.Time
}

// Advance moves what is queued into the log, and sees to it that the active key has signed the
// checkpoint. With nothing to do it only reads, so it can be called every second.
func (l Log) Advance(ctx context.Context) error {
	queued, err := l.Archive.Log.Queued(ctx)
	if err != nil {
		return err
	}
	head, err := l.Archive.Log.Head(ctx)
	if err != nil {
		return err
	}
	signer, err := l.Signer(ctx, l.now())
	if err != nil {
		if queued == 0 {
			return nil
		}
		return fmt.Errorf("signing a checkpoint: %w", err)
	}
	last, err := l.lastCheckpoint(ctx, head)
	if err != nil {
		return err
	}
	// Ed25519 is deterministic, so the same bytes mean the same key.
	if again, err := sign.Checkpoint(signer, last); err != nil || queued == 0 && bytes.Equal(again, head.Checkpoint) {
		return err
	}
	// Signing on top of damaged hashes would publish a fork, which no restore could take back.
	if root, err := tlog.TreeHash(head.Size, l.Archive.Log.Tree(ctx)); err != nil {
		return fmt.Errorf("reading the log's tree: %w", err)
	} else if root != last.Root || head.Size != last.Size {
		return fmt.Errorf("the log's tree is not that of its checkpoint: %w", store.ErrDamaged)
	}
	return l.Archive.Log.Sequence(ctx, func(tree tlog.Tree) ([]byte, error) {
		// Asked again under the head's lock, so that a slow process cannot put an old key back. Only
		// the ring is asked: those who wait for the lock may hold every connection to the database.
		signer, err := l.Ring.Signer(l.now())
		if err != nil {
			return nil, err
		}
		return sign.Checkpoint(signer, attest.Checkpoint{Origin: last.Origin, Size: tree.N, Root: tree.Hash})
	})
}

func (l Log) now() time.Time {
	if l.Now != nil {
		return l.Now()
	}
	return time.Now()
}

// lastCheckpoint reads the stored checkpoint. Before the first, it names the log and gives the empty tree.
func (l Log) lastCheckpoint(ctx context.Context, head store.LogHead) (attest.Checkpoint, error) {
	if head.Checkpoint != nil {
		checkpoint, err := attest.UnverifiedCheckpoint(head.Checkpoint)
		if err != nil {
			return checkpoint, fmt.Errorf("%w: %w", err, store.ErrDamaged)
		}
		return checkpoint, nil
	}
	origin, err := l.Archive.Settings.Init(ctx, "log_origin", "lookout/"+strings.ToLower(rand.Text()[:16]))
	if err != nil {
		return attest.Checkpoint{}, err
	}
	root, err := tlog.TreeHash(0, nil)
	return attest.Checkpoint{Origin: origin, Root: root}, err
}

// Head returns the committed head, after replacing a checkpoint that is missing or whose key is revoked.
func (l Log) Head(ctx context.Context) (store.LogHead, error) {
	head, err := l.Archive.Log.Head(ctx)
	if err != nil || head.Checkpoint != nil && !l.refused(head) {
		return head, err
	}
	// If this process cannot sign, the old checkpoint is still the truth about the log.
	_ = l.Advance(ctx)
	if head, err = l.Archive.Log.Head(ctx); err == nil && head.Checkpoint == nil {
		err = ErrPending
	}
	return head, err
}

func (l Log) refused(head store.LogHead) bool {
	document, err := l.Ring.Document()
	if err != nil {
		return false
	}
	_, err = attest.OpenCheckpoint(head.Checkpoint, document)
	return err != nil
}

// Proof returns the inclusion proof of a signed statement. One that is still queued is logged first.
func (l Log) Proof(ctx context.Context, entry store.Entry) (*attest.Proof, error) {
	position, err := l.Archive.Log.LeafPosition(ctx, entry)
	if errors.Is(err, store.ErrNotFound) {
		if err := l.Advance(ctx); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrPending, err)
		}
		if position, err = l.Archive.Log.LeafPosition(ctx, entry); errors.Is(err, store.ErrNotFound) {
			return nil, fmt.Errorf("a signed statement is not in the log: %w", store.ErrDamaged)
		}
	}
	if err != nil {
		return nil, err
	}
	// The head is read second, so that it covers the position.
	head, err := l.Head(ctx)
	if err != nil {
		return nil, err
	}
	return l.Prove(ctx, position, head)
}

// Prove returns the inclusion proof of the leaf at a position that the head covers.
func (l Log) Prove(ctx context.Context, position int64, head store.LogHead) (*attest.Proof, error) {
	path, err := tlog.ProveRecord(head.Size, position, l.Archive.Log.Tree(ctx))
	if err != nil {
		return nil, fmt.Errorf("proving leaf %d: %w", position, err)
	}
	return new(sign.NewProof(position, head.Size, path, head.Checkpoint)), nil
}

// RunStatement returns a signed run's statement; its Envelope method gives the envelope.
func RunStatement(kind store.Kind, run store.Run) attest.Statement {
	statement := attest.Statement{Type: attest.TypeX402Run, Payload: run.Payload, KeyID: run.KeyID, Signature: run.Signature}
	if kind == store.MCP {
		statement.Type = attest.TypeRun
	}
	return statement
}
