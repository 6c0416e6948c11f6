package observatory

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

// envelope is read with none of Lookout's own code.
type envelope struct {
	PayloadType string
	Payload     []byte
	Signatures  []struct {
		KeyID string
		Sig   []byte
	}
}

func ownEnvelope(t *testing.T) (*harness.Process, envelope) {
	server := harness.New(t).Serve()
	awaitReport(server, "lookout/self", signed)
	return server, harness.GetJSON[struct{ Envelope envelope }]("%s/api/v1/attestation?target=lookout/self", server.URL).Envelope
}

func needs(t *testing.T, programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			testbed.Missing(t, program)
		}
	}
}

func TestOpenSSLVerifiesAnEnvelopeFromTheKeyDocumentAlone(t *testing.T) {
	t.Parallel()
	needs(t, "openssl")
	server, run := ownEnvelope(t)
	document := harness.GetJSON[struct {
		Keys []struct {
			ID   string `json:"key_id"`
			SPKI []byte
		}
	}]("%s/.well-known/lookout-keys.json", server.URL)
	key, signature := document.Keys[0], run.Signatures[0]
	if key.ID != signature.KeyID {
		t.Fatalf("signed by %s, but the document lists %s", signature.KeyID, key.ID)
	}

	verify := func(payload []byte) (string, error) {
		cmd := exec.Command("openssl", "pkeyutl", "-verify", "-pubin", "-keyform", "DER", "-inkey", "key", "-rawin", "-in", "message", "-sigfile", "signature")
		cmd.Dir = t.TempDir()
		message := fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(run.PayloadType), run.PayloadType, len(payload), payload)
		for name, content := range map[string][]byte{"key": key.SPKI, "message": message, "signature": signature.Sig} {
			testbed.Check(os.WriteFile(filepath.Join(cmd.Dir, name), content, 0o600))
		}
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	if out, err := verify(run.Payload); err != nil || !strings.Contains(out, "Signature Verified Successfully") {
		t.Errorf("%v: %s", err, out)
	}
	if out, err := verify(bytes.Replace(run.Payload, []byte(`"VERIFIED"`), []byte(`"FAILED"`), 1)); err == nil {
		t.Errorf("a changed payload: %s", out)
	}
}

func TestGitReproducesTheSuiteDigest(t *testing.T) {
	t.Parallel()
	needs(t, "git", "openssl")
	_, run := ownEnvelope(t)
	var payload struct {
		Commit string `json:"suite_commit"`
		Digest string `json:"suite_digest"`
	}
	testbed.Check(json.Unmarshal(run.Payload, &payload))

	const paths = "checks.json internal/canon internal/x402 probe toolset"
	script := `git ls-tree -r -z --full-tree "$suite_commit" -- ` + paths + ` | openssl dgst -sha512 -binary | openssl base64 -A`
	cmd := exec.Command("sh", "-e")
	cmd.Dir, cmd.Stderr, cmd.Env = testbed.Root(), t.Output(), append(os.Environ(), "suite_commit="+payload.Commit)
	if payload.Commit == "" {
		t.Log("the build knows no commit, so the working tree goes into a scratch repository")
		script = "git init -q; git add checks.json internal/canon probe toolset; suite_commit=$(git write-tree); " + script
		cmd.Env = append(cmd.Env, "GIT_DIR="+t.TempDir(), "GIT_WORK_TREE="+cmd.Dir)
	}
	cmd.Stdin = strings.NewReader(script)
	if out, err := cmd.Output(); err != nil || "sha512-"+string(out) != payload.Digest {
		t.Errorf("git gives %s (%v), and the payload has %s", out, err, payload.Digest)
	}
}
