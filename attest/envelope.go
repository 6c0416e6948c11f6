package attest

import (
	"encoding/base64"
	"fmt"
	"strings"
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

// Statement is a payload and the signature that vouches for it.
type Statement struct {
	// Type says what the payload is, as [TypeRun] does.
	Type string
	// Payload is canonical JSON.
	Payload   []byte
	KeyID     string
	Signature []byte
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
