package ledger

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/keys"
	"github.com/mcplookout/lookout/keys/ring"
)

type attestation struct {
	Envelope *attest.Envelope
	Proof    *attest.Proof
	Reason   string
}

// awaitRun waits until the server's latest run is signed by the key, or for no key is unsigned.
func awaitRun(server *harness.Process, keyID string) (latest attestation) {
	server.Await("there is a run by key "+keyID, func() bool {
		latest = harness.GetJSON[attestation]("%s/api/v1/attestation?target=acme/tides", server.URL)
		if latest.Envelope == nil {
			return keyID == "" && latest.Reason == "unsigned"
		}
		return latest.Envelope.Signatures[0].KeyID == keyID
	})
	return latest
}

func servedKeys(server *harness.Process) *keys.Document {
	return harness.GetJSON[*keys.Document]("%s/.well-known/lookout-keys.json", server.URL)
}

func (a attestation) verify(document *keys.Document) error {
	statement, err := attest.Verify(*a.Envelope, document)
	if err == nil {
		_, err = a.Proof.Verify(statement, document)
	}
	return err
}

func watching(t *testing.T) (*harness.Lookout, *harness.Process) {
	t.Parallel()
	lookout := harness.New(t)
	lookout.Run("track", testbed.NewServer(t).URL, "--name", "acme/tides", "--public")
	return lookout, lookout.Serve("--interval", "1s", "--host-gap", "0")
}

func TestKeysChangeUnderARunningServer(t *testing.T) {
	lookout, server := watching(t)
	sceptic := harness.New(t)
	first := servedKeys(server).Keys[0].ID
	old := awaitRun(server, first)
	sceptic.Run("monitor", server.URL)

	var rotation ring.Change
	lookout.JSON(&rotation, "keys", "rotate")
	rotated := awaitRun(server, rotation.Added.ID)
	if err := errors.Join(old.verify(servedKeys(server)), rotated.verify(servedKeys(server))); err != nil {
		t.Errorf("after a rotation: %v", err)
	}
	if out := sceptic.Run("monitor", server.URL); !strings.Contains(out, "handed over to key "+rotation.Added.ID) {
		t.Error(out)
	}

	var revocation ring.Change
	lookout.JSON(&revocation, "keys", "revoke", rotation.Added.ID)
	if err := rotated.verify(servedKeys(server)); !errors.Is(err, attest.ErrKeyValidity) {
		t.Errorf("after its key's revocation: %v", err)
	}
	if err := awaitRun(server, revocation.Added.ID).verify(servedKeys(server)); err != nil {
		t.Errorf("the revoked key's successor: %v", err)
	}
	sceptic.Run("monitor", server.URL)
	lookout.Run("fsck")
}

func TestALostKeyGivesUnsignedObservations(t *testing.T) {
	lookout, server := watching(t)
	sceptic := harness.New(t)
	id := servedKeys(server).Keys[0].ID
	awaitRun(server, id)
	sceptic.Run("monitor", server.URL)

	path := filepath.Join(lookout.Data, "keys", id+".pem")
	private := testbed.Must(os.ReadFile(path))
	client := mcp.NewClient(&mcp.Implementation{Name: "sceptic", Version: "1"}, nil)
	session := testbed.Must(client.Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: server.URL + "/mcp"}, nil))
	defer session.Close()
	for reason, lose := range map[string]func() error{
		"the signing key is missing":     func() error { return os.Remove(path) },
		"the signing key cannot be read": func() error { return os.Truncate(path, 10) },
	} {
		testbed.Check(lose())
		awaitRun(server, "")
		var text string
		server.Await("get_attestation says that "+reason, func() bool {
			answer := testbed.Must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "get_attestation", Arguments: map[string]string{"target": "acme/tides"}}))
			text = answer.Content[0].(*mcp.TextContent).Text
			return strings.Contains(text, reason)
		})
		if strings.Contains(text, lookout.Data) {
			t.Errorf("the answer names a folder: %s", text)
		}
		sceptic.Run("monitor", server.URL)
		testbed.Check(os.WriteFile(path, private, 0o600))
		awaitRun(server, id)
	}

	testbed.Check(os.Remove(path))
	var rotation ring.Change
	lookout.JSON(&rotation, "keys", "rotate")
	awaitRun(server, rotation.Added.ID)
	if out := sceptic.Exits(1, "monitor", server.URL); !strings.Contains(out, "swapped key: key "+rotation.Added.ID) {
		t.Error(out)
	}
}

func TestMonitorsSeeARestore(t *testing.T) {
	lookout, server := watching(t)
	awaitRun(server, servedKeys(server).Keys[0].ID)
	file, state := filepath.Join(t.TempDir(), "backup.tar.gz"), filepath.Join(t.TempDir(), "state.json")
	lookout.Run("backup", file)

	restored := harness.New(t)
	restored.Run("restore", file)
	var saved struct{ Checked struct{ Runs int } }
	restored.JSON(&saved, "fsck")
	server.Await("the log outgrows the backup", func() bool { return len(countLeaves(server.URL)) > saved.Checked.Runs })
	lookout.Run("monitor", server.URL, "--state", state)

	older := restored.Serve("--role", "api")
	if out := lookout.Exits(1, "monitor", older.URL, "--state", state); !strings.Contains(out, "rollback: ") || strings.Count(out, "— lookout/") != 2 {
		t.Error(out)
	}
	lookout.Run("monitor", older.URL, "--state", state, "--accept")
	lookout.Run("monitor", older.URL, "--state", state)

	// The file needs no Lookout to be restored.
	byHand := harness.New(t)
	testbed.Check(os.Mkdir(byHand.Data, 0o700))
	if out, err := exec.Command("tar", "-xzf", file, "-C", byHand.Data).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	byHand.Run("fsck")
}
