package sign

import (
	"crypto/sha256"
	"fmt"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/keys/ring"
)

// Leaf is a statement's entry in the log: the SHA-256 of the message that DSSE signs. It commits to
// the type and the payload, and not to an envelope's text, which can be spelled in many ways.
type Leaf [sha256.Size]byte

// NewLeaf returns the leaf of a payload.
func NewLeaf(payloadType string, payload []byte) Leaf {
	return sha256.Sum256(attest.PAE(payloadType, payload))
}

// NewProof returns the proof for the leaf at index, from its audit path in the tree of a signed checkpoint.
func NewProof(index, treeSize int64, path tlog.RecordProof, checkpoint []byte) attest.Proof {
	proof := attest.Proof{Index: index, TreeSize: treeSize, Hashes: make([]string, len(path)), Checkpoint: string(checkpoint)}
	for i, hash := range path {
		proof.Hashes[i] = hash.String()
	}
	return proof
}

// Checkpoint returns a checkpoint as a signed note.
func Checkpoint(signer *ring.Signer, c attest.Checkpoint) ([]byte, error) {
	encoded, err := note.NewEd25519VerifierKey(c.Origin, signer.Key().Public())
	if err != nil {
		return nil, err
	}
	verifier, err := note.NewVerifier(encoded)
	if err != nil {
		return nil, fmt.Errorf("signing a checkpoint: %q cannot be an origin", c.Origin)
	}
	text := fmt.Sprintf("%s\n%d\n%s\n", c.Origin, c.Size, tlog.Hash(c.Root))
	return note.Sign(&note.Note{Text: text}, noteSigner{verifier, signer})
}

// noteSigner takes its name and key hash from the matching verifier.
type noteSigner struct {
	note.Verifier
	signer *ring.Signer
}

func (s noteSigner) Sign(message []byte) ([]byte, error) { return s.signer.Sign(message), nil }
