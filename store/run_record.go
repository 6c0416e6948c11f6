package store

import (
	"bytes"
	"slices"
)

// A run's record is its payload, a line feed and its observation; canonical JSON has no line feed
// of its own. Two runs of an unchanged server differ only in times and digests, so a record is
// compressed with an earlier one, its base, as the dictionary. A base is a blob.

// driftedDelta is the size from which a delta is worth comparing with a fresh base.
const driftedDelta = 400

// packedRecord is a record compressed against the stored base, or against a new one.
type packedRecord struct {
	delta   []byte
	baseID  int64
	newBase *blob
}

func packRecord(baseID int64, packedBase, payload, observation []byte) packedRecord {
	record := slices.Concat(payload, []byte{'\n'}, observation)
	var delta []byte
	// A base that cannot be read is no reason to lose the run: it gets a new one.
	if base, err := inflate(packedBase, nil); err == nil {
		delta = deflate(record, base)
	}
	if delta != nil && len(delta) < driftedDelta {
		return packedRecord{delta: delta, baseID: baseID}
	}
	fresh := newBlob(record)
	if delta != nil && 3*len(delta) < len(fresh.packed) {
		return packedRecord{delta: delta, baseID: baseID}
	}
	return packedRecord{delta: deflate(record, record), newBase: &fresh}
}

func unpackRecord(delta, packedBase []byte) (payload, observation []byte, err error) {
	base, err := inflate(packedBase, nil)
	if err != nil {
		return nil, nil, err
	}
	record, err := inflate(delta, base)
	if err != nil {
		return nil, nil, err
	}
	payload, observation, found := bytes.Cut(record, []byte{'\n'})
	if !found {
		return nil, nil, ErrDamaged
	}
	if len(payload) == 0 {
		payload = nil
	}
	return payload, observation, nil
}
