package ring

import (
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcplookout/lookout/keys"
)

// formatVersion is that of the key document, and so of the ring's whole folder.
const formatVersion = 1

// overlap is how far the validity of an old and a new key reaches past the moment of a rotation.
// A run that is under way then is valid under whichever key its process sees.
const overlap = time.Minute

// Change says what a rotation or a revocation did.
type Change struct {
	// Added is the new active key. It is nil when a key that was not active is revoked.
	Added *keys.Key `json:"added"`
	// Retired is the key that was active until now, if the ring had one.
	Retired *keys.Key `json:"retired"`
	Revoked *keys.Key `json:"revoked"`
	// HandedOver is whether the retired key signed for the new one. Without that, a monitor cannot
	// tell the change from a swapped key.
	HandedOver bool `json:"handed_over"`
}

// Create makes a ring with one key in dir, unless a key document is there already, and opens it.
// Processes that call it at once all get the same key.
func Create(dir string, now time.Time) (*Ring, error) {
	ring := Open(dir)
	// Looking first lets an existing ring lie in a read-only folder.
	if _, err := ring.Document(); err == nil {
		return ring, nil
	}
	_, err := ring.locked(func() (Change, error) {
		if _, err := ring.Document(); !errors.Is(err, ErrMissing) {
			return Change{}, err
		}
		return ring.succeed(&keys.Document{FormatVersion: formatVersion}, now)
	})
	if err != nil {
		return nil, fmt.Errorf("creating the key ring: %w", err)
	}
	return ring, nil
}

// Rotate retires the active key and makes a new one. What the old key signed stays valid.
// It also works when the old private key, or the whole ring, is lost.
func (r *Ring) Rotate(now time.Time) (Change, error) {
	return r.locked(func() (Change, error) {
		document, err := r.Document()
		switch {
		case errors.Is(err, ErrMissing):
			document = &keys.Document{FormatVersion: formatVersion}
		case errors.Is(err, errors.ErrUnsupported):
			return Change{}, err
		case err != nil:
			return Change{}, fmt.Errorf("%w; restore that file, or move it away to start a new ring", err)
		}
		return r.succeed(document, now)
	})
}

// Revoke withdraws everything that a key ever signed. If it is the active key, a new one takes its
// place in the same step. Revoking a key again changes nothing.
func (r *Ring) Revoke(id string, now time.Time) (Change, error) {
	return r.locked(func() (change Change, _ error) {
		document, err := r.Document()
		if err != nil {
			return change, err
		}
		i := slices.IndexFunc(document.Keys, func(key keys.Key) bool { return key.ID == id })
		if i < 0 {
			return change, fmt.Errorf("the ring has no key %q", id)
		}
		key := &document.Keys[i]
		wasActive := key.Active()
		if key.RevokedAt == nil {
			key.RevokedAt = new(wholeSecond(now))
		}
		if wasActive {
			change, err = r.succeed(document, now)
		} else {
			err = r.writeJSON(documentFile, document)
		}
		change.Revoked = new(document.Keys[i])
		return change, err
	})
}

// succeed adds a key to the document, retires the one before it, and writes the ring.
func (r *Ring) succeed(document *keys.Document, now time.Time) (Change, error) {
	now = wholeSecond(now)
	added, private, err := generate(now)
	if err != nil {
		return Change{}, err
	}
	change := Change{Added: &added}
	if err := r.writePrivate(added.ID, private); err != nil {
		return Change{}, err
	}
	for i := range document.Keys {
		if old := &document.Keys[i]; old.ValidUntil == nil {
			old.ValidUntil = new(later(now, old.ValidFrom).Add(overlap))
			change.Retired = new(*old)
		}
	}
	if old := change.Retired; old != nil {
		if from := later(now.Add(-overlap), old.ValidFrom); from.Before(now) {
			added.ValidFrom = from
		}
		if signer, err := r.signerFor(*old); err == nil {
			if err := r.writeJSON(added.ID+handoverSuffix, newHandover(signer, added)); err != nil {
				return Change{}, err
			}
			change.HandedOver = true
		}
	}
	document.Keys = append(document.Keys, added)
	return change, r.writeJSON(documentFile, document)
}

func generate(validFrom time.Time) (keys.Key, ed25519.PrivateKey, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return keys.Key{}, nil, err
	}
	der, err := x509.MarshalPKIXPublicKey(public)
	sum := sha256.Sum256(der)
	return keys.Key{
		ID:         hex.EncodeToString(sum[:8]),
		Algorithm:  "Ed25519",
		SPKI:       base64.StdEncoding.EncodeToString(der),
		SPKISHA256: hex.EncodeToString(sum[:]),
		ValidFrom:  validFrom,
	}, private, err
}

// wholeSecond rounds down, so that a key covers all of the second in which it was made.
func wholeSecond(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
