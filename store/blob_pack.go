package store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"maps"
	"slices"
)

// A saved tool list is compressed against the list before it. A body is compressed against the saved
// list, of which it is mostly a part, or against the body that it replaces.

const (
	// A read decompresses a blob's whole chain, so that has at most so many parents, and so many bytes in them.
	maxChain, maxChainBytes = 16, 32 << 20
	// smallestDelta is the size below which a parent saves less than it costs to find.
	smallestDelta = 512
	// largestPackedRun is the most in a run's bodies that leaves memory for zstd. Those of a larger one are stored whole.
	largestPackedRun = 12 << 20
	// predecessorsSearched covers the bodies of a few runs.
	predecessorsSearched = 64
)

// packingLarge lets one run at a time read a large parent or use zstd, whose tables take up to 70 MB.
var packingLarge = make(chan struct{}, 1)

// parent is a blob that others can be compressed against.
type parent struct {
	digest []byte
	compressor
}

// packer compresses the new bodies of one run.
type packer struct {
	q          querier
	endpointID int64
	// list is the digest of the endpoint's saved list, which loaded holds once it has been read or packed.
	list      string
	listIsNew bool
	loaded    *parent
	holdsSlot bool
	tooLarge  bool
	err       error
}

// packBodies adds to a pending run the blobs of its bodies. It returns the bytes that the endpoint did not
// have yet, and stops, once its lists are packed, when those exceed the allowance.
func (s Runs) packBodies(ctx context.Context, p *pendingRun, allowance func(needed int64) bool) (added int64, err error) {
	before, lists := p.lease.Endpoint.State, p.lists()
	// The same messages as last time are stored already, and need not be compressed to find that out.
	p.state.bodiesKey = bodiesKey(p.Bodies, p.State.Tools.Digest)
	if _, newList := p.Bodies[p.State.Tools.Digest]; !newList && bytes.Equal(p.state.bodiesKey, before.bodiesKey) {
		return 0, nil
	}
	k := &packer{q: s.reader, endpointID: p.lease.Endpoint.ID, list: before.Tools.Digest}
	defer k.releaseSlot()
	total := 0
	for _, body := range p.Bodies {
		total += len(body)
	}
	k.tooLarge = total > largestPackedRun
	bodies := slices.DeleteFunc(slices.Sorted(maps.Keys(p.Bodies)), func(digest string) bool { return slices.Contains(lists, digest) })
	for _, digest := range slices.Concat(lists, bodies) {
		isList := slices.Contains(lists, digest)
		if !isList && !allowance(added) {
			break
		}
		content, brought := p.Bodies[digest]
		b, cost, stored := k.find(ctx, digest)
		if b.isList = isList; !stored && !brought {
			continue // a lost list is for fsck to name
		}
		if !stored {
			b = k.pack(ctx, content, isList, digest == p.State.Tools.Digest)
			cost = int64(len(b.packed)) + blobRowBytes
		} else if digest == p.State.Tools.Digest && digest != k.list {
			k.list, k.loaded = digest, nil
		}
		p.blobs, added = append(p.blobs, b), added+cost
	}
	return added, k.err
}

// lists returns the digests of the saved lists that the run's state names, the main one first.
func (c *Commit) lists() (digests []string) {
	if c.State.Tools.Digest != "" {
		digests = append(digests, c.State.Tools.Digest)
	}
	if c.Summary != nil && c.Summary.Memory.Filled.Value != "" {
		digests = append(digests, c.Summary.Memory.Filled.Value)
	}
	return digests
}

// find looks for a stored blob. Its cost is nothing if the endpoint has paid for it before.
func (k *packer) find(ctx context.Context, digest string) (b blob, cost int64, stored bool) {
	copy(b.digest[:], digestBytes(digest))
	costs, err := list(ctx, k.q, column[int64], `SELECT CASE WHEN u.term > 0 THEN 0 ELSE length(b.data) + $3 END FROM blobs b
		LEFT JOIN blob_uses u ON u.endpoint_id = $1 AND u.blob_id = b.id WHERE b.digest = $2`, k.endpointID, b.digest[:], blobRowBytes)
	if k.err = cmp.Or(k.err, err); len(costs) == 0 {
		return b, 0, false
	}
	return b, costs[0], true
}

func (k *packer) pack(ctx context.Context, content []byte, isList, isMain bool) blob {
	b := blob{digest: sha256.Sum256(content), size: max(len(content), 1), isList: isList}
	if k.tooLarge || len(content) > largestForZstd {
		if b.packed = deflate(content, nil); isMain {
			k.list, k.loaded = "", nil
		}
		return b
	}
	try := func(against *parent) {
		if against == nil {
			return
		}
		if needsZstd(content, against.dictionary) {
			k.takeSlot()
		}
		packed := against.compress(content)
		// A parent must save a quarter, since it makes each read slower.
		if b.packed == nil || len(packed) < len(b.packed) || against.digest == nil && 3*len(packed) < 4*len(b.packed) {
			b.packed, b.parent = packed, against.digest
		}
	}
	candidates := []func() *parent{
		func() *parent { return k.predecessor(ctx, len(content)) },
		func() *parent { return k.savedList(ctx, len(content), isList) },
	}
	switch {
	case len(content) < smallestDelta:
		candidates = nil
	case isList:
		candidates = candidates[1:]
	case k.listIsNew:
		slices.Reverse(candidates)
	}
	for _, candidate := range append(candidates, func() *parent { return new(parent) }) {
		if try(candidate()); b.packed != nil && len(b.packed) < 100+len(content)/100 {
			break
		}
	}
	if isMain {
		k.list, k.listIsNew = digestText(b.digest[:]), true
		k.loaded = &parent{digest: slices.Clone(b.digest[:]), compressor: compressor{dictionary: content}}
	}
	return b
}

// savedList returns the endpoint's list, or for the next list what that is to be compressed against.
func (k *packer) savedList(ctx context.Context, size int, forList bool) *parent {
	switch {
	case k.list == "":
		return nil
	case forList && !k.listIsNew:
		// One that is kept only until it is replaced must not be tied to its successor.
		temporary, err := isTemporary(ctx, k.q, k.endpointID, k.list)
		if k.err = cmp.Or(k.err, err); temporary {
			return nil
		}
		return k.load(ctx, digestBytes(k.list), size, true)
	case k.loaded == nil:
		k.loaded = k.load(ctx, digestBytes(k.list), size, false)
	}
	if k.loaded == nil || len(k.loaded.dictionary) > 1000*size {
		return nil
	}
	return k.loaded
}

// predecessor returns the endpoint's latest blob of about this size, but for its list.
func (k *packer) predecessor(ctx context.Context, size int) *parent {
	// Given an equality, PostgreSQL may walk all endpoints' uses in the order of their blobs.
	digests, err := list(ctx, k.q, column[[]byte], `SELECT b.digest FROM
		(SELECT blob_id FROM blob_uses WHERE endpoint_id BETWEEN $1 AND $1 AND term > 0 ORDER BY endpoint_id DESC, blob_id DESC LIMIT $2) u
		JOIN blobs b ON b.id = u.blob_id
		WHERE b.size BETWEEN $3 AND $4 AND b.digest <> $5 ORDER BY b.id DESC LIMIT 1`,
		k.endpointID, predecessorsSearched, size-size/8, size+size/8, append([]byte{}, digestBytes(k.list)...))
	if k.err = cmp.Or(k.err, err); len(digests) == 0 {
		return nil
	}
	return k.load(ctx, digests[0], size, true)
}

// load reads a parent. With bounded set, a chain that is full gives its first blob, and so begins again.
func (k *packer) load(ctx context.Context, digest []byte, size int, bounded bool) *parent {
	reader := &blobReader{q: k.q, most: deflateWindow}
	if size > deflateWindow || k.holdsSlot {
		k.takeSlot()
		reader.most = largestForZstd
	}
	chain, err := reader.chain(ctx, digest)
	var content []byte
	if err == nil {
		if bounded && (len(chain) >= maxChain || len(chain)*size > maxChainBytes) {
			chain = chain[:1]
		}
		content, err = reader.unpack(chain)
	}
	if errors.Is(err, ErrTooLarge) {
		if k.holdsSlot {
			return nil
		}
		k.takeSlot()
		return k.load(ctx, digest, size, bounded)
	}
	if err != nil {
		if !errors.Is(err, ErrNotFound) && !errors.Is(err, ErrDamaged) { // which is no reason to lose the run
			k.err = cmp.Or(k.err, err)
		}
		return nil
	}
	if len(chain) > maxChain {
		return nil
	}
	return &parent{digest: chain[len(chain)-1].digest, compressor: compressor{dictionary: content}}
}

func (k *packer) takeSlot() {
	if !k.holdsSlot {
		packingLarge <- struct{}{}
		k.holdsSlot = true
	}
}

func (k *packer) releaseSlot() {
	if k.holdsSlot {
		<-packingLarge
	}
}
