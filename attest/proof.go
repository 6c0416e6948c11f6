package attest

import (
	"crypto/sha256"
	"fmt"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcplookout/lookout/keys"
)

// Leaf is a statement's entry in the log: the SHA-256 of the message that DSSE signs. It commits to
// the type and the payload, and not to an envelope's text, which can be spelled in many ways.
type Leaf [sha256.Size]byte

// NewLeaf returns the leaf of a payload.
func NewLeaf(payloadType string, payload []byte) Leaf {
	return sha256.Sum256(dsse.PAE(payloadType, payload))
}

// Hash returns the leaf's hash in the tree: by RFC 6962, the SHA-256 of a zero byte and the leaf.
func (l Leaf) Hash() tlog.Hash { return tlog.RecordHash(l[:]) }

// Proof shows that a leaf is in the tree of a checkpoint.
type Proof struct {
	Index    int64 `json:"index"`
	TreeSize int64 `json:"tree_size"`
	// Hashes is the RFC 6962 audit path in base64, from the leaf's sibling upwards.
	Hashes []string `json:"hashes"`
	// Checkpoint is the signed note.
	Checkpoint string `json:"checkpoint"`
}

// NewProof returns the proof for the leaf at index, from its audit path in the tree of a signed checkpoint.
func NewProof(index, treeSize int64, path tlog.RecordProof, checkpoint []byte) Proof {
	proof := Proof{Index: index, TreeSize: treeSize, Hashes: make([]string, len(path)), Checkpoint: string(checkpoint)}
	for i, hash := range path {
		proof.Hashes[i] = hash.String()
	}
	return proof
}

// Verify returns the proof's checkpoint, if a key of the document signed it and its tree holds the leaf.
func (p Proof) Verify(leaf Leaf, document *keys.Document) (Checkpoint, error) {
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
	if tlog.CheckRecord(path, checkpoint.Size, checkpoint.Root, p.Index, leaf.Hash()) != nil {
		return Checkpoint{}, fmt.Errorf("%w: its hashes do not lead from this payload, at index %d, to the checkpoint's root", ErrProof, p.Index)
	}
	return checkpoint, nil
}
