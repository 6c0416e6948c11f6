package attest

import (
	"crypto/sha256"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcplookout/lookout/keys"
)

// Proof shows that a statement is in the tree of a checkpoint.
type Proof struct {
	Index    int64 `json:"index"`
	TreeSize int64 `json:"tree_size"`
	// Hashes is the RFC 6962 audit path in base64, from the leaf's sibling upwards.
	Hashes []string `json:"hashes"`
	// Checkpoint is the signed note.
	Checkpoint string `json:"checkpoint"`
}

// Verify returns the proof's checkpoint, if a key of the document signed it and its tree holds the
// statement. The error is that of [OpenCheckpoint], or [ErrProof].
func (p Proof) Verify(statement Statement, document *keys.Document) (Checkpoint, error) {
	checkpoint, err := OpenCheckpoint([]byte(p.Checkpoint), document)
	if err != nil {
		return Checkpoint{}, err
	}
	if p.TreeSize != checkpoint.Size {
		return Checkpoint{}, fmt.Errorf("%w: tree_size is %d, and the checkpoint's size is %d", ErrProof, p.TreeSize, checkpoint.Size)
	}
	if p.Index < 0 || p.Index >= p.TreeSize {
		return Checkpoint{}, fmt.Errorf("%w: index %d is outside a tree of size %d", ErrProof, p.Index, p.TreeSize)
	}
	path := make(tlog.RecordProof, len(p.Hashes))
	for i, text := range p.Hashes {
		if path[i], err = tlog.ParseHash(text); err != nil || path[i].String() != text {
			return Checkpoint{}, fmt.Errorf("%w: hashes[%d] is not the base64 of 32 bytes", ErrProof, i)
		}
	}
	leaf := sha256.Sum256(PAE(statement.Type, statement.Payload))
	if tlog.CheckRecord(path, checkpoint.Size, checkpoint.Root, p.Index, tlog.RecordHash(leaf[:])) != nil {
		return Checkpoint{}, fmt.Errorf("%w: its hashes do not lead from this payload, at index %d, to the checkpoint's root", ErrProof, p.Index)
	}
	return checkpoint, nil
}
