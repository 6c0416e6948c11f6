package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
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

// ErrTooLarge is returned for a blob that is larger than its reader asked for.
var ErrTooLarge = errors.New("too large to read")

// Get returns a body or a saved tool list by its "sha256:" digest.
func (s Blobs) Get(ctx context.Context, digest string) ([]byte, error) {
	return readBlob(ctx, s.reader, digest, maxInflated)
}

// Within is Get for content of at most so many bytes. It gives ErrTooLarge for more, at no greater cost.
func (s Blobs) Within(ctx context.Context, digest string, most int) ([]byte, error) {
	return readBlob(ctx, s.reader, digest, most)
}

// Has reports whether a blob is stored, without reading it.
func (s Blobs) Has(ctx context.Context, digest string) (bool, error) {
	return one(ctx, s.reader, column[bool], `SELECT EXISTS (SELECT 1 FROM blobs WHERE digest = $1)`, digestBytes(digest))
}

func readBlob(ctx context.Context, q querier, digest string, most int) (content []byte, err error) {
	want := digestBytes(digest)
	// DEFLATE can make content a little longer.
	packed, err := one(ctx, q, column[sql.Null[[]byte]], `SELECT CASE WHEN length(data) <= $2 THEN data END FROM blobs WHERE digest = $1`, want, most+most/100+64)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", digest, err)
	}
	if err = ErrTooLarge; packed.Valid {
		content, err = inflateWithin(packed.V, nil, most)
	}
	if errors.Is(err, ErrTooLarge) && most < maxInflated {
		return nil, fmt.Errorf("reading %s: %w", digest, err)
	}
	if got := sha256.Sum256(content); err != nil || !bytes.Equal(got[:], want) {
		return nil, fmt.Errorf("reading %s: %w", digest, ErrDamaged)
	}
	return content, nil
}

func (t *tx) putBlobs(ctx context.Context, blobs []blob) {
	// One order in every transaction, or two that share blobs could deadlock.
	slices.SortFunc(blobs, func(a, b blob) int { return bytes.Compare(a.digest[:], b.digest[:]) })
	for _, b := range blobs {
		t.exec(ctx, `INSERT INTO blobs (digest, data) VALUES ($1, $2) ON CONFLICT (digest) DO NOTHING`, b.digest[:], b.packed)
	}
}
