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
	// packed is nil for one that is stored already.
	packed []byte
	// parent is the digest of the blob that it is compressed against, if any.
	parent []byte
	// size is the content's, and zero for a run's base.
	size int
	// isList marks a saved tool list, which may be the parent of its run's bodies.
	isList bool
}

// newBlob makes a run's base, which is always whole and in DEFLATE.
func newBlob(content []byte) blob {
	return blob{digest: sha256.Sum256(content), packed: deflate(content, nil)}
}

func digestBytes(digest string) []byte {
	raw, _ := hex.DecodeString(strings.TrimPrefix(digest, "sha256:")) // a malformed digest matches nothing
	return raw
}

func digestText(digest []byte) string { return "sha256:" + hex.EncodeToString(digest) }

// ErrTooLarge is returned for a blob that is larger than its reader asked for.
var ErrTooLarge = errors.New("too large to read")

// Get returns a body or a saved tool list by its "sha256:" digest.
func (s Blobs) Get(ctx context.Context, digest string) ([]byte, error) {
	return readBlob(ctx, s.reader, digest, maxInflated)
}

// Getter returns Get for the bodies of one run, which are mostly compressed against the same list.
func (s Blobs) Getter() func(ctx context.Context, digest string) ([]byte, error) {
	r := &blobReader{q: s.reader, most: maxInflated}
	return r.read
}

// Within is Get for content of at most so many bytes. It gives ErrTooLarge, at no greater cost, if
// that or what it is compressed against has more.
func (s Blobs) Within(ctx context.Context, digest string, most int) ([]byte, error) {
	return readBlob(ctx, s.reader, digest, most)
}

// Has reports whether a blob is stored, without reading it.
func (s Blobs) Has(ctx context.Context, digest string) (bool, error) {
	return one(ctx, s.reader, column[bool], `SELECT EXISTS (SELECT 1 FROM blobs WHERE digest = $1)`, digestBytes(digest))
}

func readBlob(ctx context.Context, q querier, digest string, most int) ([]byte, error) {
	return (&blobReader{q: q, most: most}).read(ctx, digest)
}

// blobReader remembers the last parent that it has decompressed.
type blobReader struct {
	q                    querier
	most                 int
	parentDigest, parent []byte
}

// link is one blob of a chain. Its data is null if that is too large.
type link struct {
	digest []byte
	data   sql.Null[[]byte]
}

func (r *blobReader) read(ctx context.Context, digest string) ([]byte, error) {
	chain, err := r.chain(ctx, digestBytes(digest))
	var content []byte
	if err == nil {
		content, err = r.unpack(chain)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", digest, err)
	}
	return content, nil
}

// chain returns a blob after its ancestors. It is one statement, since a removal can take a parent away.
func (r *blobReader) chain(ctx context.Context, digest []byte) ([]link, error) {
	chain, err := list(ctx, r.q, func(row scanner) (l link, err error) {
		err = row.Scan(&l.digest, &l.data)
		return l, err
	}, `WITH RECURSIVE chain (id, parent_id) AS (SELECT id, parent_id FROM blobs WHERE digest = $1
			UNION ALL SELECT b.id, b.parent_id FROM chain c JOIN blobs b ON b.id = c.parent_id WHERE b.id < c.id)
		SELECT b.digest, CASE WHEN length(b.data) <= $2 THEN b.data END FROM chain c CROSS JOIN blobs b WHERE b.id = c.id ORDER BY c.id`,
		digest, r.most+r.most/100+64) // compression can make content a little longer
	if err == nil && len(chain) == 0 {
		err = ErrNotFound
	}
	return chain, err
}

func (r *blobReader) unpack(chain []link) (content []byte, err error) {
	last, from := len(chain)-1, 0
	if known := slices.IndexFunc(chain[:last], func(l link) bool { return bytes.Equal(l.digest, r.parentDigest) }); known >= 0 {
		content, from = r.parent, known+1
	}
	for i := from; i <= last; i++ {
		if i == last && i > 0 {
			r.parentDigest, r.parent = chain[i-1].digest, content
		}
		if err = ErrTooLarge; chain[i].data.Valid {
			content, err = decompress(chain[i].data.V, content, r.most)
		}
		if errors.Is(err, ErrTooLarge) && r.most < maxInflated {
			return nil, err
		} else if err != nil {
			return nil, ErrDamaged
		}
	}
	if got := sha256.Sum256(content); !bytes.Equal(got[:], chain[last].digest) {
		return nil, ErrDamaged
	}
	return content, nil
}
