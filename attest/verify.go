package attest

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/file"
	"github.com/mcplookout/lookout/keys"
)

// The part of a statement that did not verify. Test for them with [errors.Is].
var (
	ErrPayloadType = errors.New("payload type")
	ErrKeyID       = errors.New("key id")
	ErrSignature   = errors.New("signature")
	ErrPayload     = errors.New("payload")
	ErrKeyValidity = errors.New("key validity")
	ErrCheckpoint  = errors.New("checkpoint")
	ErrProof       = errors.New("inclusion proof")
)

// typePrefix starts every payload type of Lookout's, in any release.
const typePrefix = "application/vnd.lookout."

// maxSignatures bounds the work that one envelope can ask for.
const maxSignatures = 16

// Verify returns the statement in an envelope, if its type is known, its payload is canonical, and
// it is signed by a listed, unrevoked key whose validity contains the payload's observed_at.
// It looks at those parts in the order in which their errors are declared, and reports the first.
// For a sound signature over a type from a later release, the error is also [errors.ErrUnsupported].
func Verify(envelope Envelope, document *keys.Document) (Statement, error) {
	if err := document.Validate(); err != nil {
		return Statement{}, err
	}
	if !slices.Contains(knownTypes[:], envelope.PayloadType) && !strings.HasPrefix(envelope.PayloadType, typePrefix) {
		return Statement{}, fmt.Errorf("%w: %+.100q is not known", ErrPayloadType, envelope.PayloadType)
	}
	if n := len(envelope.Signatures); n == 0 || n > maxSignatures {
		return Statement{}, fmt.Errorf("%w: the envelope has %d, and 1 to %d are allowed", ErrSignature, n, maxSignatures)
	}
	payload, err := envelope.UnverifiedPayload()
	if err != nil {
		return Statement{}, err
	}
	var refusal error
	for _, signature := range envelope.Signatures {
		// What does not decode is left short, and no key accepts it.
		raw, err := decodeBase64(signature.Sig)
		if err != nil {
			raw = nil
		}
		statement := Statement{Type: envelope.PayloadType, Payload: payload, KeyID: signature.KeyID, Signature: raw}
		if err = statement.verify(document); err == nil {
			return statement, nil
		}
		// A signature by an unlisted key is the least telling of failures.
		if refusal == nil || errors.Is(refusal, ErrKeyID) {
			refusal = err
		}
	}
	return Statement{}, refusal
}

func (s Statement) verify(document *keys.Document) error {
	key, listed := document.Find(s.KeyID)
	if !listed {
		return fmt.Errorf("%w: %+.40q is not in the key document", ErrKeyID, s.KeyID)
	}
	if !s.signedAs(s.Type, key) {
		return s.blame(key, document)
	}
	if !slices.Contains(knownTypes[:], s.Type) && key.RevokedAt == nil {
		return fmt.Errorf("%w: %w", ErrPayloadType, file.NewerKind(fmt.Sprintf("%+.100q", s.Type)))
	}
	at, err := observedAt(s.Payload)
	switch {
	case err != nil:
		return fmt.Errorf("%w: %w", ErrPayload, err)
	case key.RevokedAt != nil:
		return fmt.Errorf("%w: key %s was revoked at %s", ErrKeyValidity, key.ID, stamp(*key.RevokedAt))
	case at.Before(key.ValidFrom):
		return fmt.Errorf("%w: observed_at is %s, and key %s is valid from %s", ErrKeyValidity, stamp(at), key.ID, stamp(key.ValidFrom))
	case !key.Covers(at):
		return fmt.Errorf("%w: observed_at is %s, and key %s was valid until %s", ErrKeyValidity, stamp(at), key.ID, stamp(*key.ValidUntil))
	}
	return nil
}

// PAE is DSSE's pre-authentication encoding: the bytes that are signed.
func PAE(payloadType string, payload []byte) []byte {
	return fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(payloadType), payloadType, len(payload), payload)
}

func (s Statement) signedAs(payloadType string, key keys.Key) bool {
	return ed25519.Verify(key.Public(), PAE(payloadType, s.Payload), s.Signature)
}

// blame names the part that was changed, where trying the other known values shows it.
func (s Statement) blame(key keys.Key, document *keys.Document) error {
	for _, other := range knownTypes {
		if other != s.Type && s.signedAs(other, key) {
			return fmt.Errorf("%w: the envelope says %s, but it was signed as %s", ErrPayloadType, s.Type, other)
		}
	}
	for _, other := range document.Keys {
		if other.ID != key.ID && s.signedAs(s.Type, other) {
			return fmt.Errorf("%w: the envelope says %s, but it was signed by %s", ErrKeyID, key.ID, other.ID)
		}
	}
	return fmt.Errorf("%w: key %s did not sign this payload; the payload or the signature was changed", ErrSignature, key.ID)
}

// observedAt reads the time of a payload, which must be in canonical form.
func observedAt(payload []byte) (time.Time, error) {
	canonical, err := canon.Canonicalize(payload)
	if err != nil || !bytes.Equal(canonical, payload) {
		return time.Time{}, errors.New("it is not in canonical form (" + canon.Name + ")")
	}
	// A map, because a struct would match the field's name in any letter case.
	var fields map[string]json.RawMessage
	var at time.Time
	if json.Unmarshal(payload, &fields) != nil || json.Unmarshal(fields["observed_at"], &at) != nil || at.IsZero() {
		return time.Time{}, errors.New("it has no observed_at in RFC 3339 form")
	}
	return at, nil
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }
