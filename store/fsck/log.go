package fsck

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/store"
)

// logAudit is the audit of one of the two logs.
type logAudit struct {
	*audit
	stored store.Log
}

func (a logAudit) problem(kind string, name any, format string, args ...any) {
	if a.stored.IsPrivate() {
		name = fmt.Sprint(name, " of the private log")
	}
	a.audit.problem(kind, name, format, args...)
}

// tree computes the log's root again from its leaves, and holds it against the checkpoint.
func (a logAudit) tree(ctx context.Context) error {
	head, err := a.stored.Head(ctx)
	if errors.Is(err, store.ErrNotFound) {
		a.problem("checkpoint", "head", "the log's head is missing")
		return nil
	} else if err != nil {
		return err
	}
	var computed frontier
	// After the first difference, every hash above it differs too.
	whole, agreeing := true, true
	next := int64(0)
	for row, err := range a.archive.Audit.Leaves(ctx, a.stored) {
		if err != nil {
			return err
		}
		if row.ID >= head.Size {
			break
		}
		a.step(&a.report.Checked.Leaves)
		if row.ID != next {
			a.missingLeaves(next, row.ID)
			whole = false
		}
		next = row.ID + 1
		a.leaf(row)
		if whole && !bytes.Equal(computed.add(row.Value.Leaf), row.Value.Hashes) && agreeing {
			a.problem("leaf", row.ID, "the leaf or its stored tree hashes were changed, so proofs through it fail")
			agreeing = false
		}
	}
	if next < head.Size {
		a.missingLeaves(next, head.Size)
		whole = false
	}
	if checkpoint, ok := a.checkpoint(head); ok && whole && head.Size == checkpoint.Size && computed.root() != checkpoint.Root {
		a.problem("checkpoint", checkpoint.Size, "the leaves give the root %s, and %s was signed", computed.root(), tlog.Hash(checkpoint.Root))
	}
	past, err := a.archive.Audit.LeavesPastHead(ctx, a.stored)
	if past > 0 {
		a.problem("checkpoint", head.Size, "leaves that lie past the log's head: %d", past)
	}
	return err
}

func (a logAudit) missingLeaves(from, to int64) {
	if to > from+1 {
		a.problem("leaf", from, "it is missing, and so are those up to leaf %d", to-1)
	} else {
		a.problem("leaf", from, "it is missing")
	}
}

func (a logAudit) leaf(row store.Audited[store.TracedLeaf]) {
	switch {
	case row.Unreadable:
		a.problem("leaf", row.ID, "it cannot be read")
	case row.Value.Entry.Kind == store.ForgottenEntry:
		a.removals.forgotten++
	case !row.Value.Stored:
		a.problem("leaf", row.ID, "%s is in the log and missing from the archive", entryName(row.Value.Entry))
	}
}

func (a *audit) queued(_ context.Context, row store.Audited[store.TracedLeaf]) error {
	switch name := entryName(row.Value.Entry); {
	case row.Unreadable:
		a.problem("leaf", "queued", "row %d cannot be read", row.ID)
	case !row.Value.Stored:
		a.problem("leaf", "queued", "%s waits for the log and is missing from the archive", name)
	case row.Value.Logged:
		a.problem("leaf", "queued", "%s waits for the log and is in it already, which keeps the log from growing", name)
	}
	return nil
}

func entryName(entry store.Entry) string {
	if entry.Kind == store.ActionEntry {
		return fmt.Sprint("action ", entry.ID)
	}
	return fmt.Sprint("run number ", entry.ID)
}

func (a logAudit) checkpoint(head store.LogHead) (attest.Checkpoint, bool) {
	if head.Checkpoint == nil && head.Size == 0 {
		return attest.Checkpoint{}, false
	}
	checkpoint, err := attest.UnverifiedCheckpoint(head.Checkpoint)
	if err != nil {
		a.problem("checkpoint", head.Size, "%v", err)
		return checkpoint, false
	}
	if checkpoint.Size != head.Size {
		a.problem("checkpoint", checkpoint.Size, "the log's size is %d, and %d was signed", head.Size, checkpoint.Size)
	}
	if document, err := a.ring.Document(); err == nil {
		if _, err := attest.OpenCheckpoint(head.Checkpoint, document); errors.Is(err, attest.ErrKeyValidity) {
			a.report.Notes = slices.Compact(append(a.report.Notes, "the checkpoint's key is revoked; the next process that can sign replaces it"))
		} else if err != nil {
			a.problem("checkpoint", checkpoint.Size, "%v", err)
		}
	}
	return checkpoint, true
}

// frontier is the roots of the complete subtrees of a growing tree, largest first.
type frontier struct {
	size  int64
	roots []tlog.Hash
}

// add returns the hashes that the leaf completes, lowest level first.
func (f *frontier) add(leaf []byte) []byte {
	hash := tlog.RecordHash(leaf)
	completed := bytes.Clone(hash[:])
	for n := f.size; n&1 == 1; n >>= 1 {
		last := len(f.roots) - 1
		hash, f.roots = tlog.NodeHash(f.roots[last], hash), f.roots[:last]
		completed = append(completed, hash[:]...)
	}
	f.size++
	f.roots = append(f.roots, hash)
	return completed
}

func (f *frontier) root() tlog.Hash {
	if f.size == 0 {
		empty, _ := tlog.TreeHash(0, nil)
		return empty
	}
	root := f.roots[len(f.roots)-1]
	for i := len(f.roots) - 2; i >= 0; i-- {
		root = tlog.NodeHash(f.roots[i], root)
	}
	return root
}
