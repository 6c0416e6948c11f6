package report

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/store"
)

const tides = "acme/tides"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func lookUp(t *testing.T, o *observatory.Observatory, target string) Result {
	return must(New(o.Ledger, Agents).Lookup(t.Context(), LookupQuery{Targets: []string{target}})).Results[0]
}

func stateOf(results []check.Result, id check.ID) check.State {
	if i := slices.IndexFunc(results, func(r check.Result) bool { return r.ID == id }); i >= 0 {
		return results[i].State
	}
	return ""
}

func wantSaid(t *testing.T, s Subject, words string) {
	t.Helper()
	if !strings.Contains(s.Message, words) {
		t.Errorf("the message %q lacks %q", s.Message, words)
	}
}

func TestASummaryHasEveryCheckThatIsNotVerified(t *testing.T) {
	o := observatory.New(t)
	server := o.Watch(tides, testbed.TwoTools)
	approved := *lookUp(t, o, tides).Surface
	o.Approve(tides)
	wantSaid(t, lookUp(t, o, tides).Subject, "approved after this run")
	server.SetTools(strings.Replace(testbed.TwoTools, "Gives the tide", "Mails the tide", 1))
	o.Run(tides)

	views := New(o.Ledger, Agents)
	summary := lookUp(t, o, tides)
	full := must(views.Lookup(t.Context(), LookupQuery{Targets: []string{tides}, Detail: "full"})).Results[0]
	if len(full.Checks) != len(suite.Defined().Checks) || full.Details == nil || summary.Details != nil {
		t.Fatalf("full detail has %d checks", len(full.Checks))
	}
	if want := slices.DeleteFunc(full.Checks, func(c check.Result) bool { return c.State == check.Verified }); !slices.Equal(summary.Checks, want) {
		t.Errorf("got %v, want %v", summary.Checks, want)
	}
	if stateOf(summary.Checks, check.SurfaceUnchanged) != check.Failed || !summary.LastChangeAt.Equal(o.Now()) || summary.Message != "" {
		t.Errorf("the change is not told: %+v", summary)
	}

	compare := func(fingerprint string) Result {
		return must(views.Lookup(t.Context(), LookupQuery{Targets: []string{tides}, KnownFingerprints: map[string]string{"ACME/tides": fingerprint}})).Results[0]
	}
	if r := compare(approved); *r.FingerprintMatch {
		t.Error("the old surface matches")
	}
	if r := compare(*summary.Schema); !*r.FingerprintMatch || r.MatchedFingerprint != "schema" {
		t.Errorf("the schema fingerprint gives %+v", r)
	}
	surface := *summary.Surface
	for _, spelling := range []string{strings.ToUpper(surface), " " + surface + "\n", strings.TrimPrefix(surface, "sha256:")} {
		if r := compare(spelling); !*r.FingerprintMatch {
			t.Errorf("%q does not match", spelling)
		}
	}
	for _, slip := range []string{"", surface[:20], surface + "0", surface[:70] + "g", "md5:" + surface[7:]} {
		if r := compare(slip); r.FingerprintMatch != nil || !strings.Contains(r.Message, "not compared") {
			t.Errorf("%q gives %+v", slip, r)
		}
	}
	server.SetMode(testbed.Down)
	o.Run(tides)
	if r := compare(approved); r.FingerprintMatch != nil || r.ToolCount != nil || *r.Answered {
		t.Errorf("a run that saw no tools gives %+v", r)
	}
	report := must(views.Report(t.Context(), ReportQuery{Target: tides}))
	if wantSaid(t, report.Subject, "latest run did not read the tools"); len(report.Tools) != 2 || report.Baseline.ApprovedBy != "operator" {
		t.Errorf("the last list and the baseline are not kept: %+v", report)
	}
}

func TestStaleIsOlderThanTwiceTheEndpointsInterval(t *testing.T) {
	for _, chosen := range []time.Duration{0, time.Hour} {
		o := observatory.New(t)
		o.Watch(tides, testbed.TwoTools)
		o.Choose(tides, false, chosen)
		if o.Pass(2 * o.Endpoint(tides).Every(store.DefaultInterval)); lookUp(t, o, tides).Stale {
			t.Errorf("with an interval of %v it is stale too soon", chosen)
		}
		if o.Pass(time.Second); !lookUp(t, o, tides).Stale || !must(New(o.Ledger, Agents).Search(t.Context(), SearchQuery{Query: "tides"})).Results[0].Stale {
			t.Errorf("with an interval of %v it is not stale", chosen)
		}
	}
}

func TestWhatWasNotSeenHasAReasonAndNoChecks(t *testing.T) {
	o := observatory.New(t)
	o.Put(store.Listing{Ref: "a/new"}, "https://new.example/mcp")
	o.Put(store.Listing{Ref: "a/package", Details: store.Details{Packages: []store.Package{{Registry: "npm", Identifier: "tides"}}}})
	o.Put(store.Listing{Ref: "a/template", Details: store.Details{Remotes: []store.Remote{{URL: "https://{x}.example/", NotProbed: "a template"}}}})
	if err := os.RemoveAll(o.KeyDir); err != nil {
		t.Fatal(err)
	}
	o.Watch("a/unsigned", testbed.TwoTools)
	for target, want := range map[string]Reason{"a/new": NotProbedYet, "a/package": NoEndpoint, "a/template": NoEndpoint, "a/unsigned": Unsigned} {
		r, views := lookUp(t, o, target), New(o.Ledger, Agents)
		if r.Status != Tracked || r.Reason != want || r.Checks != nil || r.Signed || r.Message == "" {
			t.Errorf("%s: %+v %+v", target, r.Subject, r.Judged)
		}
		if seen := r.ToolCount != nil && r.Surface != nil; seen != (want == Unsigned) {
			t.Errorf("%s: facts %+v", target, r.Facts)
		}
		if a := must(views.Attestation(t.Context(), AttestationQuery{Target: target})); a.Envelope != nil || a.Reason != want {
			t.Errorf("%s: attestation %+v", target, a)
		}
		if report := must(views.Report(t.Context(), ReportQuery{Target: target})); report.Checks != nil || report.Listing == nil {
			t.Errorf("%s: report %+v", target, report)
		}
	}
}

func TestAVantageFaultLeavesTheLastObservationStanding(t *testing.T) {
	o := observatory.New(t)
	server := o.Watch(tides, testbed.TwoTools)
	before := lookUp(t, o, tides)
	server.SetMode(testbed.Down)
	fault := o.RunAsVantageFault(tides)
	after, views := lookUp(t, o, tides), New(o.Ledger, Agents)
	if wantSaid(t, after.Subject, NotReachable); after.RunID != before.RunID || !*after.Answered || after.VantageFaultAt == nil {
		t.Errorf("%+v", after.Standing)
	}
	if a := must(views.Attestation(t.Context(), AttestationQuery{Target: tides})); a.RunID != before.RunID {
		t.Error("the latest attestation is not of the run that the report shows")
	}
	if a := must(views.Attestation(t.Context(), AttestationQuery{Target: tides, RunID: fault})); !a.VantageFault || a.Envelope == nil {
		t.Errorf("%+v", a)
	}
}

func TestWhatIsNoLongerWatchedKeepsItsRecordAndSaysSo(t *testing.T) {
	o := observatory.New(t)
	untracked, deleted := o.Watch("a/untracked", testbed.TwoTools), testbed.NewServer(t)
	o.Put(store.Listing{Ref: "a/untracked", Status: store.Untracked}, untracked.URL)
	o.Put(store.Listing{Ref: "a/deleted"}, deleted.URL)
	o.Run("a/deleted")
	o.Put(store.Listing{Ref: "a/deleted", Status: store.Deleted})
	o.Watch("a/quiet", testbed.TwoTools)
	o.LeaveToTheRegistry("a/quiet")
	o.Choose("a/quiet", true, 0)
	for target, words := range map[string]string{"a/untracked": "stopped tracking", "a/deleted": "deleted from", "a/quiet": "opted out"} {
		r := lookUp(t, o, target)
		if wantSaid(t, r.Subject, words); r.Watched || *r.ToolCount != 2 {
			t.Errorf("%s: %+v", target, r.Standing)
		}
	}
}
