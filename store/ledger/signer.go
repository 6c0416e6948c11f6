package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/keys/ring"
	"github.com/mcplookout/lookout/store"
)

// ErrOtherRing is why a process whose keys are not the archive's does not sign: nobody could verify it.
var ErrOtherRing = errors.New("the key ring is not the one that this archive is signed with")

// keySetting holds the id of the archive's newest key.
const keySetting = "key_id"

// Open returns an archive's log with the key ring in a folder. It makes a key only for an archive
// that never had one.
func Open(ctx context.Context, archive *store.Store, keyDir string, now func() time.Time) (Log, error) {
	l := Log{Archive: archive, Ring: ring.Open(keyDir), Now: now}
	if id, err := archive.Settings.Get(ctx, keySetting); id != "" || err != nil {
		return l, err
	}
	ring, err := ring.Create(keyDir, now())
	if err != nil {
		return l, fmt.Errorf("making the signing key: %w", err)
	}
	document, err := ring.Document()
	if err != nil {
		return l, err
	}
	_, err = archive.Settings.Init(ctx, keySetting, document.Keys[len(document.Keys)-1].ID)
	return l, err
}

// Adopt records a new key as the archive's. From then on only a ring that lists it signs.
func (l Log) Adopt(ctx context.Context, keyID string) error {
	return l.Archive.Settings.Set(ctx, keySetting, keyID)
}

// Signer returns the key for a statement of that time.
func (l Log) Signer(ctx context.Context, at time.Time) (*ring.Signer, error) {
	signer, err := l.signerFor(ctx, at, l.Archive.Settings.Recent)
	if errors.Is(err, ErrOtherRing) {
		return l.signerFor(ctx, at, l.Archive.Settings.Get) // its key may have been adopted just now
	}
	return signer, err
}

func (l Log) signerFor(ctx context.Context, at time.Time, setting func(context.Context, string) (string, error)) (*ring.Signer, error) {
	id, err := setting(ctx, keySetting)
	if err != nil {
		return nil, err
	}
	signer, err := l.Ring.Signer(at)
	if err != nil || id == "" || id == signer.Key().ID {
		return signer, err
	}
	document, err := l.Ring.Document()
	if err != nil {
		return nil, err
	}
	if _, listed := document.Find(id); !listed {
		return nil, fmt.Errorf("%w: it lacks key %s; give every process the same keys folder", ErrOtherRing, id)
	}
	return signer, nil
}

// UnsignedReason is the part of Signer's error that may be published, since it names no file. It is
// empty if the trouble is not with the keys.
func UnsignedReason(err error) string {
	for _, reason := range []error{ring.ErrMissing, ring.ErrUnreadable, ring.ErrRevoked, ring.ErrNoneValid, ErrOtherRing} {
		if errors.Is(err, reason) {
			return reason.Error()
		}
	}
	return ""
}

// SignAction signs an approval or a correction that is made at a time.
func (l Log) SignAction(ctx context.Context, at time.Time, payload sign.Payload) (store.Action, error) {
	signer, err := l.Signer(ctx, at)
	if err != nil {
		return store.Action{}, fmt.Errorf("cannot sign: %w", err)
	}
	return signAction(signer, at, payload)
}

func signAction(signer *ring.Signer, at time.Time, payload sign.Payload) (store.Action, error) {
	s, err := sign.Sign(signer, payload)
	return store.Action{At: at, PayloadType: s.Type, Payload: s.Payload, KeyID: s.KeyID, Signature: s.Signature, Leaf: sign.NewLeaf(s.Type, s.Payload)}, err
}
