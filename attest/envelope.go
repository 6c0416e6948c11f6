package attest

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"

	"github.com/mcplookout/lookout/keys"
)

// Envelope is a DSSE envelope as it travels. Payload is base64.
type Envelope struct {
	PayloadType string      `json:"payloadType"`
	Payload     string      `json:"payload"`
	Signatures  []Signature `json:"signatures"`
}

// Signature is one key's signature in an [Envelope]. Sig is base64.
type Signature struct {
	KeyID string `json:"keyid"`
	Sig   string `json:"sig"`
}

// Statement is a signed payload in its raw parts, as an archive keeps it.
type Statement struct {
	Type      string
	Payload   []byte
	KeyID     string
	Signature []byte
}

// Sign signs a payload. The signer must be the one that the ring gives for the payload's observed_at.
func Sign(signer *keys.Signer, payload Payload) (Statement, error) {
	data, err := Marshal(payload)
	if err != nil {
		return Statement{}, err
	}
	statement := Statement{Type: payload.PayloadType(), Payload: data, KeyID: signer.Key().ID}
	statement.Signature = signer.Sign(dsse.PAE(statement.Type, data))
	return statement, nil
}

// Envelope returns the statement as a DSSE envelope.
func (s Statement) Envelope() Envelope {
	return Envelope{
		PayloadType: s.Type,
		Payload:     base64.StdEncoding.EncodeToString(s.Payload),
		Signatures:  []Signature{{KeyID: s.KeyID, Sig: base64.StdEncoding.EncodeToString(s.Signature)}},
	}
}

// UnverifiedPayload returns the payload's bytes without looking at any signature.
func (e Envelope) UnverifiedPayload() ([]byte, error) {
	payload, err := decodeBase64(e.Payload)
	if err != nil {
		return nil, fmt.Errorf("%w: it is not base64", ErrPayload)
	}
	return payload, nil
}

// decodeBase64 reads both alphabets, as DSSE demands, with or without padding.
func decodeBase64(text string) ([]byte, error) {
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	return encoding.Strict().DecodeString(strings.TrimRight(text, "=\r\n"))
}
