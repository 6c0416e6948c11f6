// Package ledger runs the transparency log over the archive: it signs checkpoints, and makes
// proofs and bundles.
package ledger

import (
	"bytes"
	"cmp"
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

	private bool
}

// Private returns the log of the statements that only the operator sees.
func (l Log) Private() Log {
	l.private = true
	return l
}

// Stored is the part of the archive that holds this log.
func (l Log) Stored() store.Log {
	if l.private {
		return l.Archive.Log.Private()
	}
	return l.Archive.Log
}

// visible returns the logs that the reader may see, the public one first.
func (l Log) visible(ctx context.Context) []Log {
	if l.private = false; store.IsPublic(ctx) {
		return []Log{l}
	}
	return []Log{l, l.Private()}
}

// Advance moves what is queued into the logs, and sees to it that the active key has signed their
// checkpoints. With nothing to do it only reads, so it can be called every second.
func (l Log) Advance(ctx context.Context) (err error) {
	for _, log := range l.visible(ctx) {
		err = cmp.Or(err, log.advance(ctx))
	}
	return err
}

func (l Log) advance(ctx context.Context) error {
	queued, err := l.Stored().Waiting(ctx)
	if err != nil {
		return err
	}
	head, err := l.Stored().Head(ctx)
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
	if root, err := tlog.TreeHash(head.Size, l.Stored().Tree(ctx)); err != nil {
		return fmt.Errorf("reading the log's tree: %w", err)
	} else if root != last.Root || head.Size != last.Size {
		return fmt.Errorf("the log's tree is not that of its checkpoint: %w", store.ErrDamaged)
	}
	return l.Stored().Sequence(ctx, func(tree tlog.Tree) ([]byte, error) {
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
	if l.private {
		origin += "/private"
	}
	root, err := tlog.TreeHash(0, nil)
	return attest.Checkpoint{Origin: origin, Root: root}, err
}

// Head returns the committed head, after replacing a checkpoint that is missing or whose key is revoked.
func (l Log) Head(ctx context.Context) (store.LogHead, error) {
	head, err := l.Stored().Head(ctx)
	if err != nil || head.Checkpoint != nil && !l.refused(head) {
		return head, err
	}
	// If this process cannot sign, the old checkpoint is still the truth about the log.
	_ = l.advance(ctx)
	if head, err = l.Stored().Head(ctx); err == nil && head.Checkpoint == nil {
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

// Find returns the log that has a signed statement, and its position there, or store.ErrNotFound while it is queued.
func (l Log) Find(ctx context.Context, entry store.Entry) (in Log, position int64, err error) {
	for _, in = range l.visible(ctx) {
		if position, err = in.Stored().LeafPosition(ctx, entry); !errors.Is(err, store.ErrNotFound) {
			break
		}
	}
	return in, position, err
}

// Proof returns the inclusion proof of a signed statement. One that is still queued is logged first.
func (l Log) Proof(ctx context.Context, entry store.Entry) (*attest.Proof, error) {
	in, position, err := l.Find(ctx, entry)
	if errors.Is(err, store.ErrNotFound) {
		if err := l.Advance(ctx); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrPending, err)
		}
		if in, position, err = l.Find(ctx, entry); errors.Is(err, store.ErrNotFound) {
			return nil, fmt.Errorf("a signed statement is not in the log: %w", store.ErrDamaged)
		}
	}
	if err != nil {
		return nil, err
	}
	// The head is read second, so that it covers the position.
	head, err := in.Head(ctx)
	if err != nil {
		return nil, err
	}
	return in.Prove(ctx, position, head)
}

// Prove returns the inclusion proof of the leaf at a position that the head covers.
func (l Log) Prove(ctx context.Context, position int64, head store.LogHead) (*attest.Proof, error) {
	path, err := tlog.ProveRecord(head.Size, position, l.Stored().Tree(ctx))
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
