package attest_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/keys"
	"github.com/mcplookout/lookout/keys/ring"
)

// vector returns the code block of docs/reference/formats.md whose fence carries the label.
func vector(t *testing.T, label string) []byte {
	t.Helper()
	_, rest, found := bytes.Cut(value(os.ReadFile("../docs/reference/formats.md")), []byte("```"+label+"\n"))
	if !found {
		t.Fatalf("the page has no block %q", label)
	}
	block, _, _ := bytes.Cut(rest, []byte("\n```"))
	return block
}

type treeVector struct {
	Leaves      [][]byte       `json:"leaves"`
	LeafHashes  []tlog.Hash    `json:"leaf_hashes"`
	RootOf2     tlog.Hash      `json:"root_of_2"`
	Consistency tlog.TreeProof `json:"consistency_from_2"`
}

func TestPublishedVectors(t *testing.T) {
	lines := strings.Split(string(vector(t, "text canonical")), "\n")
	if got := value(canon.Canonicalize([]byte(lines[0]))); string(got) != lines[1] || canon.Digest(got) != lines[2] {
		t.Errorf("canonical form %s, digest %s", got, canon.Digest(got))
	}

	document := value(keys.ParseDocument(vector(t, "json keys")))
	var handover ring.Handover
	must(json.Unmarshal(vector(t, "json handover"), &handover))
	if !handover.Verify(document.Keys[0], document.Keys[1]) {
		t.Error("the handover does not verify")
	}

	var answer struct {
		Envelope attest.Envelope
		Proof    attest.Proof
	}
	must(json.Unmarshal(vector(t, "json attestation"), &answer))
	statement := value(attest.Verify(answer.Envelope, document))
	var approval attest.Approval
	must(json.Unmarshal(vector(t, "json payload"), &approval))
	if got := value(sign.Marshal(approval)); !bytes.Equal(got, statement.Payload) || !bytes.Equal(got, vector(t, "json payload")) {
		t.Errorf("the payload is written as %s", got)
	}

	var tree treeVector
	must(json.Unmarshal(vector(t, "json tree"), &tree))
	leaf := sign.NewLeaf(statement.Type, statement.Payload)
	if !bytes.Equal(leaf[:], tree.Leaves[1]) {
		t.Errorf("the leaf is %x", leaf)
	}
	for i, leaf := range tree.Leaves {
		if got := tlog.RecordHash(leaf); got != tree.LeafHashes[i] {
			t.Errorf("leaf %d has hash %v", i, got)
		}
	}
	head := value(answer.Proof.Verify(statement, document))
	if err := tlog.CheckTree(tree.Consistency, head.Size, head.Root, 2, tree.RootOf2); err != nil {
		t.Error("consistency:", err)
	}
}

func TestPublishedCommands(t *testing.T) {
	for _, program := range []string{"sh", "jq", "openssl"} {
		if _, err := exec.LookPath(program); err != nil {
			testbed.Missing(t, program)
		}
	}
	if version, _ := exec.Command("openssl", "version").Output(); !bytes.HasPrefix(version, []byte("OpenSSL ")) || bytes.HasPrefix(version, []byte("OpenSSL 1.")) {
		testbed.Missing(t, "OpenSSL 3, not "+string(version))
	}
	dir := t.TempDir()
	for _, name := range []string{"keys", "attestation"} {
		must(os.WriteFile(filepath.Join(dir, name+".json"), vector(t, "json "+name), 0o600))
	}
	var tree treeVector
	must(json.Unmarshal(vector(t, "json tree"), &tree))
	script := exec.Command("sh", "-ec", string(vector(t, "sh openssl")))
	script.Dir = dir
	output, err := script.CombinedOutput()
	if want := "Signature Verified Successfully\n" + base64.StdEncoding.EncodeToString(tree.Leaves[1]); err != nil || strings.TrimSpace(string(output)) != want {
		t.Errorf("%v: %s", err, output)
	}
}
