package attest

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcplookout/lookout/keys"
)

// Checkpoint is the head of a log. Signed, it is a C2SP tlog-checkpoint whose key name is its origin.
type Checkpoint struct {
	// Origin names the log for all of its life. It has no space and no plus sign.
	Origin string
	// Size is the number of statements in the log, and Root the hash of their tree.
	Size int64
	Root [sha256.Size]byte
}

// OpenCheckpoint returns the checkpoint in a note that a listed, unrevoked key has signed.
// Signatures by others, such as witnesses, are ignored. The error is [ErrCheckpoint], and also
// [ErrKeyValidity] when the note is sound but its key is revoked.
func OpenCheckpoint(signed []byte, document *keys.Document) (Checkpoint, error) {
	if err := document.Validate(); err != nil {
		return Checkpoint{}, err
	}
	checkpoint, err := UnverifiedCheckpoint(signed)
	if err != nil {
		return Checkpoint{}, err
	}
	refusal := errors.New("no key of the key document signed it")
	for _, key := range document.Keys {
		verifier, err := noteVerifier(checkpoint.Origin, key)
		if err != nil {
			return Checkpoint{}, fmt.Errorf("%w: its origin cannot name a key", ErrCheckpoint)
		}
		_, err = note.Open(signed, note.VerifierList(verifier))
		if _, forged := errors.AsType[*note.InvalidSignatureError](err); forged {
			refusal = fmt.Errorf("key %s did not sign this text; the text or the signature was changed", key.ID)
		}
		if err != nil {
			continue
		}
		if key.RevokedAt == nil {
			return checkpoint, nil
		}
		refusal = fmt.Errorf("%w: it is signed by key %s, which is revoked", ErrKeyValidity, key.ID)
	}
	return Checkpoint{}, fmt.Errorf("%w: %w", ErrCheckpoint, refusal)
}

// UnverifiedCheckpoint reads a signed checkpoint without looking at its signatures. It is for one
// that was verified before, and whose key may have been revoked since.
func UnverifiedCheckpoint(signed []byte) (Checkpoint, error) {
	_, err := note.Open(signed, nil)
	unverified, ok := errors.AsType[*note.UnverifiedNoteError](err)
	if !ok {
		return Checkpoint{}, fmt.Errorf("%w: it is not a signed note", ErrCheckpoint)
	}
	if lines := strings.SplitN(unverified.Note.Text, "\n", 4); len(lines) == 4 && lines[0] != "" {
		size, sizeErr := strconv.ParseInt(lines[1], 10, 64)
		root, rootErr := tlog.ParseHash(lines[2])
		if sizeErr == nil && rootErr == nil && size >= 0 && size <= maxTreeSize && strconv.FormatInt(size, 10) == lines[1] && root.String() == lines[2] {
			return Checkpoint{Origin: lines[0], Size: size, Root: root}, nil
		}
	}
	return Checkpoint{}, fmt.Errorf("%w: its lines are not an origin, a size and a root hash", ErrCheckpoint)
}

// maxTreeSize keeps tlog's arithmetic from overflowing on an untrusted size.
const maxTreeSize = 1 << 60

func noteVerifier(origin string, key keys.Key) (note.Verifier, error) {
	encoded, err := note.NewEd25519VerifierKey(origin, key.Public())
	if err != nil {
		return nil, err
	}
	return note.NewVerifier(encoded)
}
