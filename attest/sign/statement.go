// Package sign makes what package attest verifies: statements, envelopes, leaves, checkpoints and proofs.
package sign

import (
	"encoding/base64"
	"fmt"
	"time"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/keys/ring"
)

// Payload is a value that can be signed. Its JSON has a field observed_at, the time at which the
// signing key must be valid.
type Payload interface {
	PayloadType() string
}

// At returns t as a payload states it: in UTC, rounded down to the millisecond.
func At(t time.Time) attest.Time { return attest.Time{Time: t.UTC().Truncate(time.Millisecond)} }

// Marshal returns the canonical bytes of a payload, which are what is signed and logged.
func Marshal(payload Payload) ([]byte, error) {
	data, err := canon.Marshal(payload)
	if err != nil {
		return nil, fmt.Errorf("encoding a payload of type %s: %w", payload.PayloadType(), err)
	}
	return data, nil
}

// Sign signs a payload. The signer must be the one that the ring gives for the payload's observed_at.
func Sign(signer *ring.Signer, payload Payload) (attest.Statement, error) {
	data, err := Marshal(payload)
	if err != nil {
		return attest.Statement{}, err
	}
	statement := attest.Statement{Type: payload.PayloadType(), Payload: data, KeyID: signer.Key().ID}
	statement.Signature = signer.Sign(attest.PAE(statement.Type, data))
	return statement, nil
}

// Envelope returns a statement as it travels.
func Envelope(s attest.Statement) attest.Envelope {
	return attest.Envelope{
		PayloadType: s.Type,
		Payload:     base64.StdEncoding.EncodeToString(s.Payload),
		Signatures:  []attest.Signature{{KeyID: s.KeyID, Sig: base64.StdEncoding.EncodeToString(s.Signature)}},
	}
}
