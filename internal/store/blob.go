package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// blob is content that is stored once, under its SHA-256.
type blob struct {
	digest [sha256.Size]byte
	packed []byte
}

func newBlob(content []byte) blob {
	return blob{digest: sha256.Sum256(content), packed: deflate(content, nil)}
}

func digestBytes(digest string) []byte {
	raw, _ := hex.DecodeString(strings.TrimPrefix(digest, "sha256:")) // a malformed digest matches nothing
	return raw
}

// Blob returns a body or a saved tool list by its "sha256:" digest.
func (s *Store) Blob(ctx context.Context, digest string) ([]byte, error) {
	return readBlob(ctx, s.reader, digest)
}

func readBlob(ctx context.Context, q querier, digest string) ([]byte, error) {
	want := digestBytes(digest)
	packed, err := one(ctx, q, column[[]byte], `SELECT data FROM blobs WHERE digest = $1`, want)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", digest, err)
	}
	content, err := inflate(packed, nil)
	if got := sha256.Sum256(content); err != nil || !bytes.Equal(got[:], want) {
		return nil, fmt.Errorf("reading %s: %w", digest, ErrDamaged)
	}
	return content, nil
}

func (t *tx) putBlobs(ctx context.Context, blobs []blob) error {
	// One order in every transaction, or two that share blobs could deadlock.
	slices.SortFunc(blobs, func(a, b blob) int { return bytes.Compare(a.digest[:], b.digest[:]) })
	for _, b := range blobs {
		if err := t.exec(ctx, `INSERT INTO blobs (digest, data) VALUES ($1, $2) ON CONFLICT (digest) DO NOTHING`, b.digest[:], b.packed); err != nil {
			return err
		}
	}
	return nil
}
