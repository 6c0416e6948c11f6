package replay_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/replay"
	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/keys"
)

// FuzzBundle holds that no file verifies with another payload or other evidence than was signed, or gets a control character printed.
func FuzzBundle(f *testing.F) {
	// Each of the fuzzer's processes runs this, so a bundle signed here would verify in only one of them.
	released := os.DirFS(filepath.Join(testbed.Root(), "e2e", "stored", "testdata", "v0.1.0"))
	text := testbed.Must(fs.ReadFile(released, "mcp.bundle.json"))
	document := testbed.Must(keys.ParseDocument(testbed.Must(fs.ReadFile(released, "keys.json"))))
	signed := testbed.Must(testbed.Must(replay.ParseBundle(text)).Envelope.UnverifiedPayload())
	f.Add(text)
	f.Add([]byte(`{"format":"lookout-bundle/v1","envelope":{"payloadType":"\u001b[2J"},"proof":{"checkpoint":"a\n1\n"}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		bundle, err := replay.ParseBundle(data)
		if err != nil {
			return
		}
		result := replay.VerifyBundle(bundle, document)
		if result.Verified && !bytes.Equal(result.Payload, signed) {
			t.Errorf("verified as %s", result.Payload)
		}
		if result.Verified {
			want := testbed.Must(replay.ParseBundle(text))
			if !reflect.DeepEqual(bundle.Bodies, want.Bodies) || !bytes.Equal(bundle.Baseline, want.Baseline) || bundle.Proof.Index != want.Proof.Index {
				t.Errorf("verified with other evidence: %s", data)
			}
		}
		if printed := strings.ReplaceAll(failures(result), "\n", ""); strings.ContainsFunc(printed, unicode.IsControl) {
			t.Errorf("printed %q", printed)
		}
	})
}

// FuzzObservation reaches the checks with observations that no probe would write, as a dishonest signer can.
func FuzzObservation(f *testing.F) {
	_, text := rewritten(f)
	seed := testbed.Must(replay.ParseBundle(text))
	f.Add([]byte(seed.Observation))
	f.Add([]byte(`{"format":1}`))
	f.Add([]byte(`{"format":1,"target":"::","exchanges":[{"step":"resume"},{"step":"list","status":200,"failure":"new"},{"step":"server_metadata"}],"tls":{}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		observation, err := canon.Canonicalize(data)
		if err != nil {
			return
		}
		bundle := replay.Bundle{Observation: observation, Bodies: map[string]replay.Body{}}
		digests, _ := replay.BodyDigests(attest.TypeRun, observation)
		for _, digest := range digests {
			bundle.Bodies[digest] = seed.Bodies[digest]
		}
		payload := testbed.Must(json.Marshal(attest.Run{ObservationDigest: canon.Digest(observation)}))
		bundle.Envelope = attest.Envelope{PayloadType: attest.TypeRun, Payload: base64.StdEncoding.EncodeToString(payload)}
		if result, _ := replay.Evidence(&bundle); len(result.Failures()) == 0 && !result.HasUndecided() {
			t.Error("a payload without results followed from an observation")
		}
	})
}
