package store

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"
)

// Leaf is what the log keeps of a signed statement.
type Leaf = [32]byte

// EntryKind says which table holds a leaf's statement.
type EntryKind int64

// The kinds of entry.
const (
	RunEntry    EntryKind = 1
	ActionEntry EntryKind = 2
	// ForgottenEntry has no statement any more, and its position as its id.
	ForgottenEntry EntryKind = 3
)

// Entry names a leaf's statement: a run by its Seq, or an action.
type Entry struct {
	Kind EntryKind
	ID   int64
}

// LogHead is the size of the tree, and the checkpoint signed for it; nil before the first.
type LogHead struct {
	Size       int64
	Checkpoint []byte
}

const sequenceBatch = 1000

func scanLogHead(row scanner) (head LogHead, err error) {
	err = row.Scan(&head.Size, &head.Checkpoint)
	return head, err
}

// Head returns the latest committed head.
func (s Log) Head(ctx context.Context) (LogHead, error) {
	return one(ctx, s.reader, scanLogHead, `SELECT size, checkpoint FROM `+s.table("log_head"))
}

// Queued counts the statements that wait to enter a log that the reader may see.
func (s Log) Queued(ctx context.Context) (int64, error) {
	if IsPublic(ctx) {
		return s.Waiting(ctx)
	}
	return one(ctx, s.reader, column[int64], `SELECT count(*) FROM log_queue`)
}

// Sequence moves all that is queued for it into the log. The head's row is locked for each batch, so any
// number of processes make one sequencer, and a checkpoint commits together with its leaves.
// With nothing queued, it signs the same tree again, as is needed after a change of key.
func (s Log) Sequence(ctx context.Context, sign func(tlog.Tree) ([]byte, error)) error {
	for appended := sequenceBatch; appended == sequenceBatch; {
		err := s.write(ctx, func(t *tx) { appended = t.sequence(ctx, s, sign) })
		if err != nil {
			return fmt.Errorf("appending to the log: %w", err)
		}
		s.vacuumQueue(ctx, appended)
	}
	return nil
}

// vacuumQueue lets PostgreSQL use the queue's pages again after each batch. Until autovacuum came, every
// run would leave a dead row there, for each reading of the queue to pass over.
func (s Log) vacuumQueue(ctx context.Context, dequeued int) {
	if s.postgres && s.deadInQueue.Add(int64(dequeued)) >= sequenceBatch {
		s.deadInQueue.Store(0)
		_, _ = s.writer.db.ExecContext(ctx, `VACUUM (SKIP_LOCKED, TRUNCATE FALSE) log_queue`) // autovacuum does it otherwise
	}
}

type queuedLeaf struct {
	id    int64
	entry Entry
	leaf  []byte
}

func (t *tx) sequence(ctx context.Context, log Log, sign func(tlog.Tree) ([]byte, error)) int {
	head := t.lockLogs(ctx)
	if log.private {
		head = t.beginPrivate(ctx)
	}
	queue := txList(ctx, t, func(row scanner) (q queuedLeaf, err error) {
		err = row.Scan(&q.id, &q.entry.Kind, &q.entry.ID, &q.leaf)
		return q, err
	}, `SELECT id, kind, entry_id, leaf FROM log_queue q WHERE `+log.takes()+` ORDER BY id LIMIT $1`, sequenceBatch)
	tree := log.newTreeReader(ctx, t)
	for _, q := range queue {
		hashes, err := tlog.StoredHashes(head.Size, q.leaf, tree)
		t.fail(err)
		t.exec(ctx, `INSERT INTO `+log.table("log_leaves")+` (position, kind, entry_id, leaf, hashes) VALUES ($1, $2, $3, $4, $5)`,
			head.Size, int64(q.entry.Kind), q.entry.ID, q.leaf, tree.remember(head.Size, hashes))
		// One by one: on PostgreSQL a lower id can still be on its way to a commit.
		t.exec(ctx, `DELETE FROM log_queue WHERE id = $1`, q.id)
		head.Size++
	}
	root, err := tlog.TreeHash(head.Size, tree)
	if t.fail(err); t.err != nil {
		return 0 // never sign a tree that was not read
	}
	checkpoint, err := sign(tlog.Tree{N: head.Size, Hash: root})
	t.fail(err)
	t.exec(ctx, `UPDATE `+log.table("log_head")+` SET size = $1, checkpoint = $2`, head.Size, checkpoint)
	return len(queue)
}

// LeafPosition returns where in the log an entry is, or ErrNotFound if it is queued or in the other log.
func (s Log) LeafPosition(ctx context.Context, entry Entry) (int64, error) {
	return one(ctx, s.reader, column[int64], `SELECT position FROM `+s.table("log_leaves")+` WHERE kind = $1 AND entry_id = $2`, int64(entry.Kind), entry.ID)
}

// Leaves returns up to count leaves from a position on.
func (s Log) Leaves(ctx context.Context, start, count int64) ([][]byte, error) {
	return list(ctx, s.reader, column[[]byte], `SELECT leaf FROM `+s.table("log_leaves")+` WHERE position >= $1 AND position < $2 ORDER BY position`, start, start+count)
}

// Tree reads the log's hashes, for the proofs of package tlog.
func (s Log) Tree(ctx context.Context) tlog.HashReader {
	return s.newTreeReader(ctx, s.reader)
}

// treeReader finds a tree hash in the row of the leaf that completed its subtree.
type treeReader struct {
	read func(position int64) ([]byte, error)
	rows map[int64][]byte
}

func (s Log) newTreeReader(ctx context.Context, q querier) *treeReader {
	return &treeReader{rows: map[int64][]byte{}, read: func(position int64) ([]byte, error) {
		return one(ctx, q, column[[]byte], `SELECT hashes FROM `+s.table("log_leaves")+` WHERE position = $1`, position)
	}}
}

func (r *treeReader) remember(position int64, hashes []tlog.Hash) []byte {
	for _, hash := range hashes {
		r.rows[position] = append(r.rows[position], hash[:]...)
	}
	return r.rows[position]
}

func (r *treeReader) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		level, n := tlog.SplitStoredHashIndex(index)
		position := (n+1)<<level - 1
		if r.rows[position] == nil {
			row, err := r.read(position)
			if errors.Is(err, ErrNotFound) {
				err = ErrDamaged
			}
			if err != nil {
				return nil, fmt.Errorf("leaf %d: %w", position, err)
			}
			r.rows[position] = row
		}
		if len(r.rows[position]) < (level+1)*tlog.HashSize {
			return nil, fmt.Errorf("leaf %d: %w", position, ErrDamaged)
		}
		copy(hashes[i][:], r.rows[position][level*tlog.HashSize:])
	}
	return hashes, nil
}
