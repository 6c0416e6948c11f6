package attest_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/keys"
)

type answer struct {
	Envelope attest.Envelope
	Proof    attest.Proof
}

// published is the one statement and the one checkpoint that the document's keys have signed.
func published() (a answer, document *keys.Document) {
	must(json.Unmarshal(read("testdata/attestation.json"), &a))
	return a, value(keys.ParseDocument(read("testdata/keys.json")))
}

// FuzzEnvelope holds that nothing verifies but what was signed, at the place where it was logged.
func FuzzEnvelope(f *testing.F) {
	sound, document := published()
	want := value(attest.Verify(sound.Envelope, document))
	f.Add(read("testdata/attestation.json"))
	f.Add([]byte(`{"envelope":{"payloadType":"application/vnd.lookout.x","payload":"-_","signatures":[{"keyid":"fd110d301d2f077d"}]}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var a answer
		if json.Unmarshal(text, &a) != nil {
			return
		}
		if got, err := attest.Verify(a.Envelope, document); err == nil && (got.Type != want.Type || got.KeyID != want.KeyID || !bytes.Equal(got.Payload, want.Payload)) {
			t.Errorf("verified as %+v", got)
		}
		if _, err := a.Proof.Verify(want, document); err == nil && (a.Proof.Index != sound.Proof.Index || fmt.Sprint(a.Proof.Hashes) != fmt.Sprint(sound.Proof.Hashes)) {
			t.Errorf("proved by %+v", a.Proof)
		}
	})
}

// FuzzCheckpoint holds that a checkpoint has one spelling, and that only the signed one opens.
func FuzzCheckpoint(f *testing.F) {
	sound, document := published()
	want := value(attest.OpenCheckpoint([]byte(sound.Proof.Checkpoint), document))
	f.Add([]byte(sound.Proof.Checkpoint))
	f.Add(bytes.Replace([]byte(sound.Proof.Checkpoint), []byte("EZk="), []byte("EZl="), 1))
	f.Fuzz(func(t *testing.T, text []byte) {
		if c, err := attest.UnverifiedCheckpoint(text); err == nil && !bytes.HasPrefix(text, fmt.Appendf(nil, "%s\n%d\n%s\n", c.Origin, c.Size, tlog.Hash(c.Root))) {
			t.Errorf("%q was read as %+v", text, c)
		}
		if got, err := attest.OpenCheckpoint(text, document); err == nil && got != want {
			t.Errorf("opened as %+v", got)
		}
	})
}
