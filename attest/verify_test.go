package attest_test

import (
	"encoding/base64"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/keys"
	"github.com/mcplookout/lookout/keys/ring"
)

var start = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func value[T any](v T, err error) T {
	must(err)
	return v
}

// fixture is a retired key, valid from start, and a document that also lists its successor.
func fixture(t *testing.T) (*ring.Signer, *keys.Document) {
	ring := value(ring.Create(t.TempDir(), start))
	value(ring.Rotate(start.Add(time.Hour)))
	return value(ring.Signer(start)), value(ring.Document())
}

func signRaw(signer *ring.Signer, payloadType, payload string) attest.Envelope {
	signature := signer.Sign(dsse.PAE(payloadType, []byte(payload)))
	return sign.Envelope(attest.Statement{Type: payloadType, Payload: []byte(payload), KeyID: signer.Key().ID, Signature: signature})
}

func TestVerifyNamesThePart(t *testing.T) {
	signer, document := fixture(t)
	until := *document.Keys[0].ValidUntil
	at := func(t time.Time) string { return `{"observed_at":"` + t.Format(time.RFC3339Nano) + `","z":"???>>>"}` }
	edited := func(edit func(e *attest.Envelope)) attest.Envelope {
		envelope := signRaw(signer, attest.TypeRun, at(start))
		edit(&envelope)
		return envelope
	}
	for name, test := range map[string]struct {
		envelope attest.Envelope
		want     error
	}{
		"the first instant": {signRaw(signer, attest.TypeRun, at(start)), nil},
		"the last instant":  {signRaw(signer, attest.TypeRun, at(until)), nil},
		"too early":         {signRaw(signer, attest.TypeRun, at(start.Add(-time.Millisecond))), attest.ErrKeyValidity},
		"too late":          {signRaw(signer, attest.TypeRun, at(until.Add(time.Millisecond))), attest.ErrKeyValidity},
		"MCP Checkup 0.1":   {signRaw(signer, "application/vnd.mcpcheckup.attestation+json;version=0.1", at(start)), nil},
		"MCP Checkup 0.4":   {signRaw(signer, "application/vnd.mcpcheckup.attestation+json;version=0.4", at(start)), nil},
		"MCP Checkup 0.5":   {signRaw(signer, "application/vnd.mcpcheckup.attestation+json;version=0.5", at(start)), attest.ErrPayloadType},
		"a later version":   {signRaw(signer, "application/vnd.lookout.run+json;version=2", "any form"), errors.ErrUnsupported},
		"a later kind":      {signRaw(signer, "application/vnd.lookout.census+json;version=1", at(start)), errors.ErrUnsupported},
		"a forged version":  {edited(func(e *attest.Envelope) { e.PayloadType += "0" }), attest.ErrPayloadType},
		"not canonical":     {signRaw(signer, attest.TypeRun, at(start)+"\n"), attest.ErrPayload},
		"a repeated field":  {signRaw(signer, attest.TypeRun, `{"observed_at":"1999-01-01T00:00:00Z",`+at(start)[1:]), attest.ErrPayload},
		"no time":           {signRaw(signer, attest.TypeRun, `{"observed_at":null}`), attest.ErrPayload},
		"time in capitals":  {signRaw(signer, attest.TypeRun, strings.ToUpper(at(start))), attest.ErrPayload},
		"another type":      {edited(func(e *attest.Envelope) { e.PayloadType = attest.TypeApproval }), attest.ErrPayloadType},
		"an empty key id":   {edited(func(e *attest.Envelope) { e.Signatures[0].KeyID = "" }), attest.ErrKeyID},
		"another key id":    {edited(func(e *attest.Envelope) { e.Signatures[0].KeyID = document.Keys[1].ID }), attest.ErrKeyID},
		"no signature":      {edited(func(e *attest.Envelope) { e.Signatures = nil }), attest.ErrSignature},
		"a cut signature":   {edited(func(e *attest.Envelope) { e.Signatures[0].Sig = e.Signatures[0].Sig[4:] }), attest.ErrSignature},
		"another payload":   {edited(func(e *attest.Envelope) { e.Payload = base64.StdEncoding.EncodeToString([]byte(at(until))) }), attest.ErrSignature},
		"no base64":         {edited(func(e *attest.Envelope) { e.Payload = "{}" }), attest.ErrPayload},
		"URL-safe base64":   {edited(func(e *attest.Envelope) { e.Payload = base64.RawURLEncoding.EncodeToString([]byte(at(start))) }), nil},
		"a cosignature": {edited(func(e *attest.Envelope) {
			e.Signatures = append([]attest.Signature{{KeyID: "witness", Sig: "AAAA"}}, e.Signatures...)
		}), nil},
	} {
		if _, err := attest.Verify(test.envelope, document); !errors.Is(err, test.want) || errors.Is(err, errors.ErrUnsupported) != errors.Is(test.want, errors.ErrUnsupported) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
	document.Keys[1].ID = "0"
	if _, err := attest.Verify(signRaw(signer, attest.TypeRun, at(start)), document); err == nil {
		t.Error("an inconsistent key document was accepted")
	}
}

func TestPayloadsMatchTheirSchemas(t *testing.T) {
	digest, at := "sha256:"+strings.Repeat("0", 64), sign.At(start.Add(1234567).In(time.FixedZone("", 3600)))
	for _, payload := range []sign.Payload{
		attest.Run{
			RunID: "1", ObservedAt: at, ClientProfile: "bare", Canonicalization: "nfc-jcs/v1", ObservationDigest: digest,
			SuiteDigest: "sha512-" + strings.Repeat("A", 86) + "==",
			Checks:      []attest.Check{{ID: "reachability", State: "VERIFIED", Execution: "completed"}},
		},
		attest.Approval{ObservedAt: at, ClientProfile: "full", BaselineDigest: digest},
		attest.Correction{ObservedAt: at},
	} {
		text := value(sign.Marshal(payload))
		if err := testbed.ValidateClosed(sign.Schema(payload.PayloadType()), text); err != nil || !strings.Contains(string(text), `"observed_at":"2026-03-01T12:00:00.001Z"`) {
			t.Errorf("%s: %v", text, err)
		}
		if testbed.ValidateClosed(sign.Schema(payload.PayloadType()), append([]byte(`{"score":900,`), text[1:]...)) == nil {
			t.Errorf("the schema of %T names a score", payload)
		}
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
