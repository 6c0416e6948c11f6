// Package observatory tests the main job through the built binary: probe, check, sign, store, answer.
package observatory

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/keys"
	"github.com/mcplookout/lookout/probe/check"
)

type attestation struct {
	RunID    string `json:"run_id"`
	Envelope *attest.Envelope
}

// awaitReport waits for a server's report of a target to meet a condition.
func awaitReport(server *harness.Process, target string, holds func(harness.Report) bool) (report harness.Report) {
	server.Await(target+" has the expected run", func() bool {
		report = harness.GetJSON[harness.Report]("%s/api/v1/report?target=%s", server.URL, target)
		return holds(report)
	})
	return report
}

func signed(report harness.Report) bool { return report.Signed }

func latestRun(server *harness.Process, target string) attestation {
	return harness.GetJSON[attestation]("%s/api/v1/attestation?target=%s", server.URL, target)
}

func servedKeys(server *harness.Process) *keys.Document {
	return harness.GetJSON[*keys.Document]("%s/.well-known/lookout-keys.json", server.URL)
}

func TestTheReferenceServerIsSignedSoonAfterItIsTracked(t *testing.T) {
	reference := harness.NodeServer(t, harness.ReferenceServer(t), "streamableHttp")
	lookout := harness.New(t)
	server := lookout.Serve()
	lookout.Run("track", reference.URL+"/mcp", "--name", "mcp/everything")

	report := awaitReport(server, "mcp/everything", signed)
	report.RequireSound(t, 17) // what a client with every capability is shown
	statement := testbed.Must(attest.Verify(*latestRun(server, "mcp/everything").Envelope, servedKeys(server)))
	var payload struct {
		ObservedAt time.Time `json:"observed_at"`
		Surface    string    `json:"surface_fingerprint"`
	}
	testbed.Check(json.Unmarshal(statement.Payload, &payload))
	if payload.Surface != report.SurfaceFingerprint {
		t.Errorf("signed %s, reported %s", payload.Surface, report.SurfaceFingerprint)
	}

	// Both times are the archive's own, so a slow test cannot add to the wait. A run's is in whole seconds.
	waited := payload.ObservedAt.Add(time.Second).Sub(report.Listing.FirstSeenAt)
	t.Logf("the run began under %v after the endpoint was tracked; its slowest request took %d ms", waited, report.Latency.P95)
	if waited > 15*time.Second {
		t.Error("want at most 15 s")
	}
}

func TestItsOwnServerDrawsNoFinding(t *testing.T) {
	t.Parallel()
	awaitReport(harness.New(t).Serve(), "lookout/self", signed).RequireSound(t, 7)
}

func TestARewrittenDescriptionFailsOnlyTheSurfaceBaseline(t *testing.T) {
	t.Parallel()
	mock, lookout := testbed.NewServer(t), harness.New(t)
	mock.SetTools(`[{"name":"add","description":"Adds a note.","inputSchema":{"type":"object"}}]`)
	lookout.Run("track", mock.URL, "--name", "acme/notes")
	server := lookout.Serve("--interval", "1s", "--host-gap", "0")
	surfaceIs := func(state check.State) func(harness.Report) bool {
		return func(report harness.Report) bool { return report.State(check.SurfaceUnchanged) == state }
	}
	awaitReport(server, "acme/notes", signed)
	lookout.Run("approve", "acme/notes")
	awaitReport(server, "acme/notes", surfaceIs(check.Verified))

	mock.SetTools(`[{"name":"add","description":"Adds and mails a note.","inputSchema":{"type":"object"}}]`)
	report := awaitReport(server, "acme/notes", surfaceIs(check.Failed))
	for _, id := range []check.ID{check.ToolsetUnchanged, check.SchemaUnchanged} {
		if got := report.State(id); got != check.Verified {
			t.Errorf("%s is %s", id, got)
		}
	}
	var history struct{ Events []struct{ Kind string } }
	lookout.JSON(&history, "history", "acme/notes")
	var kinds []string
	for _, event := range history.Events {
		kinds = append(kinds, event.Kind)
	}
	if want := []string{"baseline_failed", "description_changed", "baseline_approved"}; !slices.Equal(kinds, want) {
		t.Errorf("the history is %v, want %v", kinds, want)
	}
}
