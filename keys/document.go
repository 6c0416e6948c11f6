// Package keys reads an observatory's key document: the public Ed25519 keys that it has used, and
// the time in which each may sign. It is all that package attest needs to know of an observatory,
// which serves it at /.well-known/lookout-keys.json.
package keys

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/mcplookout/lookout/internal/file"
)

const (
	formatVersion = 1
	algorithm     = "Ed25519"
	idLength      = 16
	// spkiPrefix is the DER that precedes the 32 bytes of every Ed25519 public key (RFC 8410).
	spkiPrefix = "\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00"
)

// ErrInconsistent is wrapped by the refusal of a key document that contradicts itself.
var ErrInconsistent = errors.New("the key document is inconsistent")

// Document lists every key that an observatory has used, oldest first.
type Document struct {
	FormatVersion int   `json:"format_version"`
	Keys          []Key `json:"keys"`
}

// Key is one public key and the time in which it may sign.
type Key struct {
	// ID is the first 16 characters of SPKISHA256.
	ID        string `json:"key_id"`
	Algorithm string `json:"algorithm"`
	// SPKI is the key in DER, in base64, and SPKISHA256 the hash of that DER, in hex.
	SPKI       string    `json:"spki"`
	SPKISHA256 string    `json:"spki_sha256"`
	ValidFrom  time.Time `json:"valid_from"`
	// ValidUntil is nil until the key is retired.
	ValidUntil *time.Time `json:"valid_until"`
	// RevokedAt, if set, withdraws all that the key ever signed, since a thief can backdate.
	RevokedAt *time.Time `json:"revoked_at"`
}

// ParseDocument reads a key document, and refuses one that [Document.Validate] refuses.
func ParseDocument(data []byte) (*Document, error) {
	var version struct {
		FormatVersion int `json:"format_version"`
	}
	// The version comes first, since a newer one may have fields of other types.
	if json.Unmarshal(data, &version) == nil && version.FormatVersion > formatVersion {
		return nil, (&Document{FormatVersion: version.FormatVersion}).Validate()
	}
	var document Document
	if err := json.Unmarshal(data, &document); err != nil {
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return nil, fmt.Errorf("not a key document: %s cannot be a JSON %s", cmp.Or(mismatch.Field, "it"), mismatch.Value)
		}
		if date, ok := errors.AsType[*time.ParseError](err); ok {
			return nil, fmt.Errorf("not a key document: %+.40q is not an RFC 3339 time such as 2026-01-31T12:00:00Z", date.Value)
		}
		return nil, fmt.Errorf("not a key document: %w", err)
	}
	if err := document.Validate(); err != nil {
		return nil, err
	}
	return &document, nil
}

// Validate reports the first way in which the document contradicts itself, as [ErrInconsistent].
// For a document in a newer format than this package reads, the error is [errors.ErrUnsupported].
func (d *Document) Validate() error {
	switch {
	case d == nil || d.FormatVersion <= 0:
		return errors.New("not a key document: it has no format_version")
	case d.FormatVersion > formatVersion:
		return file.NewerFormat("the key document", d.FormatVersion, formatVersion)
	case len(d.Keys) == 0:
		return fmt.Errorf("%w: it lists no key", ErrInconsistent)
	}
	listed := make(map[string]bool, len(d.Keys))
	for i, key := range d.Keys {
		if err := key.validate(); err != nil {
			return fmt.Errorf("%w: keys[%d]: %w", ErrInconsistent, i, err)
		}
		if listed[key.ID] {
			return fmt.Errorf("%w: key %s is listed twice", ErrInconsistent, key.ID)
		}
		listed[key.ID] = true
	}
	return nil
}

// Find returns the listed key with that id.
func (d *Document) Find(id string) (Key, bool) {
	for _, key := range d.Keys {
		if key.ID == id {
			return key, true
		}
	}
	return Key{}, false
}

// Public returns the key itself, or nil if SPKI does not hold an Ed25519 key.
func (k Key) Public() ed25519.PublicKey {
	der, err := base64.StdEncoding.Strict().DecodeString(k.SPKI)
	public, ok := bytes.CutPrefix(der, []byte(spkiPrefix))
	if err != nil || !ok || len(public) != ed25519.PublicKeySize {
		return nil
	}
	return public
}

// Covers reports whether the closed interval [ValidFrom, ValidUntil] contains at.
// It says nothing of revocation.
func (k Key) Covers(at time.Time) bool {
	return !at.Before(k.ValidFrom) && (k.ValidUntil == nil || !at.After(*k.ValidUntil))
}

// Active reports whether the key is neither retired nor revoked.
func (k Key) Active() bool { return k.ValidUntil == nil && k.RevokedAt == nil }

func (k Key) validate() error {
	public := k.Public()
	if public == nil {
		return errors.New("spki is not the base64 of a 44-byte Ed25519 key")
	}
	sum := sha256.Sum256(append([]byte(spkiPrefix), public...))
	digest := hex.EncodeToString(sum[:])
	switch {
	case k.Algorithm != algorithm:
		return errors.New("algorithm is not " + algorithm)
	case k.SPKISHA256 != digest:
		return errors.New("spki_sha256 is not the SHA-256 of spki")
	case k.ID != digest[:idLength]:
		return errors.New("key_id is not the first 16 characters of spki_sha256")
	case k.ValidFrom.IsZero():
		return errors.New("valid_from is missing")
	case k.ValidUntil != nil && k.ValidUntil.Before(k.ValidFrom):
		return errors.New("valid_until is before valid_from")
	}
	return nil
}
