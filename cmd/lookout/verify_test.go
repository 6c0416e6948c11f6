package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/internal/testbed"
	archived "github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/store"
)

func TestABundleOfAnotherReleaseIsNotAccused(t *testing.T) {
	s := archived.NewStation(t, store.Options{})
	stored := s.Run()
	save := func(value any) string {
		path := filepath.Join(t.TempDir(), "file.json")
		testbed.Check(os.WriteFile(path, testbed.Must(json.Marshal(value)), 0o600))
		return path
	}
	for _, test := range []struct {
		change func(*attest.Run)
		status int
		want   string
	}{
		{func(*attest.Run) {}, exitFine, "Verified."},
		{func(r *attest.Run) { r.VantageFault = true }, exitFine, "says nothing of the server"},
		{func(r *attest.Run) { r.Checks[0].State = "UNVERIFIED" }, exitTrouble, "reachability: signed UNVERIFIED"},
		{func(r *attest.Run) { r.EndpointURL = "https://other.test/" }, exitFinding, "Does not verify: facts."},
	} {
		var older attest.Run
		testbed.Check(json.Unmarshal(stored.Payload, &older))
		older.SuiteDigest = "sha512-older"
		test.change(&older)
		signer := testbed.Must(s.Ring.Signer(older.ObservedAt.Time))
		statement := testbed.Must(sign.Sign(signer, older))
		leaf := sign.NewLeaf(statement.Type, statement.Payload)
		head := attest.Checkpoint{Origin: "older", Size: 1, Root: tlog.RecordHash(leaf[:])}
		bundle := s.BundleOf(stored)
		bundle.Envelope, bundle.Proof = sign.Envelope(statement), new(sign.NewProof(0, 1, nil, testbed.Must(sign.Checkpoint(signer, head))))

		var out strings.Builder
		status := run(t.Context(), &app{stdout: &out, stderr: &out}, []string{"verify", "--keys", save(s.Keys()), "--bundle", save(bundle)})
		if status != test.status || !strings.Contains(out.String(), test.want) || !strings.Contains(out.String(), "another suite digest") {
			t.Errorf("exit status %d, want %d and %q:\n%s", status, test.status, test.want, &out)
		}
	}
}
