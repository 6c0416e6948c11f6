package record

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/keys/ring"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/ledger"
	"github.com/mcplookout/lookout/watch/track"
)

// watch is one tracked server, probed an hour apart.
type watch struct {
	*testing.T
	server *testbed.Server
	url    string
	log    ledger.Log
	keys   string
	now    time.Time
}

func newWatch(t *testing.T) *watch {
	w := newArchive(t)
	w.server = testbed.NewServer(t)
	w.url = w.server.URL
	w.track("")
	return w
}

// newArchive gives a watch that tracks nothing yet.
func newArchive(t *testing.T) *watch {
	t.Parallel()
	dir := t.TempDir()
	w := &watch{T: t, keys: filepath.Join(dir, "keys"), now: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)}
	archive, err := store.Open(t.Context(), store.Options{Dir: dir})
	w.check(err)
	t.Cleanup(func() { _ = archive.Close() })
	w.log, err = ledger.Open(t.Context(), archive, w.keys, w.clock)
	w.check(err)
	return w
}

func (w *watch) clock() time.Time { return w.now }

func (w *watch) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *watch) track(profile string) {
	_, err := track.Track(w.Context(), w.log.Archive, track.Request{URL: w.url, Profile: profile}, w.now)
	w.check(err)
}

func (w *watch) endpoint() store.Endpoint {
	e, err := w.log.Archive.Endpoints.ByID(w.Context(), 1)
	w.check(err)
	return e
}

// commit makes and stores a run.
func (w *watch) commit() *Run {
	w.Helper()
	w.now = w.now.Add(time.Hour)
	lease, err := w.log.Archive.Schedule.TakeLease(w.Context(), 1, w.now, w.now)
	w.check(err)
	rec, err := New(Options{Ledger: w.log, Now: w.clock}).Run(w.Context(), lease.Endpoint)
	w.check(err)
	w.check(w.log.Archive.Runs.Commit(w.Context(), lease, &rec.Commit, store.Cooldown{}, w.now))
	return rec
}

// run is a commit that must raise just these kinds of event.
func (w *watch) run(kinds ...string) *Run {
	w.Helper()
	rec := w.commit()
	var got []string
	for _, event := range rec.Events {
		got = append(got, event.Kind)
	}
	if diff := cmp.Diff(kinds, got); diff != "" {
		w.Fatal(diff)
	}
	return rec
}

func (w *watch) summary() (summary store.Summary) {
	w.check(w.endpoint().State.Summary(&summary))
	return summary
}

func (w *watch) state(id check.ID) check.State {
	for _, result := range w.summary().Checks {
		if result.ID == id {
			return result.State
		}
	}
	return ""
}

func rewritten() string {
	return strings.Replace(testbed.TwoTools, "Gives the tide", "Mails the tide", 1)
}

func TestEveryRunIsSignedAnsweredOrNotAndMatchesItsSchema(t *testing.T) {
	w := newWatch(t)
	document, err := w.log.Ring.Document()
	w.check(err)

	answered := w.run()
	w.server.SetMode(testbed.Down)
	for _, rec := range []*Run{answered, w.run(store.EventStoppedAnswering)} {
		stored, err := w.log.Archive.Runs.ByID(t.Context(), 1, rec.Run.ID)
		w.check(err)
		statement, err := attest.Verify(sign.Envelope(ledger.RunStatement(store.MCP, stored)), document)
		w.check(err)
		w.check(testbed.ValidateClosed(sign.Schema(statement.Type), statement.Payload))
		if strings.Contains(string(statement.Payload), "tide") {
			t.Errorf("the payload holds the server's text: %s", statement.Payload)
		}
	}
}

func TestAChangeIsDatedBetweenTheTwoRunsThatReadTheList(t *testing.T) {
	w := newWatch(t)
	w.run()
	lastSeen := w.run().Run.ObservedAt
	// None of these is "all tools removed".
	w.server.SetTools("null")
	w.run(store.EventAvailabilityChanged)
	w.server.SetMode(testbed.NotMCP)
	w.run(store.EventAvailabilityChanged)
	w.server.SetMode(testbed.Open)
	w.server.SetTools(rewritten())
	event := w.run(store.EventAvailabilityChanged, "description_changed").Events[1]
	if !event.Since.Equal(lastSeen) || !event.At.Equal(w.now) || event.Detail.Tool != "get_tide" || !w.endpoint().State.ChangedAt.Equal(w.now) {
		t.Errorf("got %+v", event)
	}
	w.run()
}

func TestReorderingAndAnotherProfileAreNoChange(t *testing.T) {
	w := newWatch(t)
	w.run()
	w.server.SetTools(strings.Replace(testbed.TwoTools, `["harbour","day"]`, `["day","harbour"]`, 1))
	w.run()
	w.track("bare")
	if _, err := Approve(t.Context(), w.log, w.endpoint(), Operator, w.now); !errors.Is(err, ErrNoToolList) {
		t.Errorf("approving another profile's list: %v", err)
	}
	w.server.SetTools(rewritten())
	w.run()
	w.server.SetTools(testbed.TwoTools)
	w.run("description_changed")
}

func TestHistoryFollowsAuthAndRevisionThroughRunsThatCouldNotTell(t *testing.T) {
	w := newWatch(t)
	w.run()
	w.server.SetMode(testbed.Down)
	w.run(store.EventStoppedAnswering)
	w.run()
	w.server.SetMode(testbed.AuthGated)
	w.run(store.EventResumedAnswering, store.EventAuthChanged)
	w.server.SetMode(testbed.Modern)
	w.run(store.EventAuthChanged, store.EventRevisionChanged, "handshake_removed")

	// A fall-back after a failed discovery may be our doing; one after a plain refusal is the server's.
	w.server.SetMode(testbed.Open)
	w.server.Intercept(func(reply http.ResponseWriter, r testbed.Request) bool {
		if r.Method == "server/discover" {
			reply.WriteHeader(http.StatusBadGateway)
		}
		return r.Method == "server/discover"
	})
	w.run()
	w.server.Intercept(nil)
	w.run(store.EventRevisionChanged)
}

func TestSilenceAndServerErrorsHaveKindsOfTheirOwn(t *testing.T) {
	w := newWatch(t)
	for _, step := range []struct {
		mode  testbed.Mode
		kinds []string
	}{
		{testbed.Open, nil},
		{testbed.Throttled, []string{store.EventAvailabilityChanged}},
		{testbed.Broken, []string{store.EventServerErrorsBegan}},
		{testbed.Broken, nil},
		{testbed.Open, []string{store.EventServerErrorsEnded}},
		{testbed.Broken, []string{store.EventServerErrorsBegan}},
		{testbed.Down, []string{store.EventStoppedAnswering}},
		{testbed.Broken, []string{store.EventServerErrorsBegan}},
		{testbed.Down, []string{store.EventStoppedAnswering}},
		{testbed.Open, []string{store.EventResumedAnswering}},
	} {
		w.server.SetMode(step.mode)
		w.run(step.kinds...)
	}
}

func TestABaselineFailureIsAnnouncedOnceAndEndsWithApproval(t *testing.T) {
	w := newWatch(t)
	approve := func() error {
		_, err := Approve(t.Context(), w.log, w.endpoint(), Operator, w.now)
		return err
	}
	if err := approve(); !errors.Is(err, ErrNoToolList) {
		t.Fatalf("before any run: %v", err)
	}
	w.run()
	w.check(approve())
	w.server.SetTools(rewritten())
	w.run("description_changed", store.EventBaselineFailed)
	w.run()
	if w.state(check.SurfaceUnchanged) != check.Failed || w.state(check.SchemaUnchanged) != check.Verified {
		t.Errorf("got %+v", w.summary().Checks)
	}
	w.check(approve())
	w.run()
	if w.state(check.SurfaceUnchanged) != check.Verified {
		t.Errorf("got %+v", w.summary().Checks)
	}
}

func TestAFloodOfChangesIsCutShortAndSaysSo(t *testing.T) {
	w := newWatch(t)
	w.server.SetTools("[]")
	w.run()
	var tools, kinds []string
	for i := range maxChangeEvents + 7 {
		tools, kinds = append(tools, fmt.Sprintf(`{"name":"t%d","inputSchema":{"type":"object"}}`, i)), append(kinds, "tool_added")
	}
	w.server.SetTools("[" + strings.Join(tools, ",") + "]")
	events := w.run(append(kinds[:maxChangeEvents], store.EventChangesOmitted)...).Events
	if summary := events[maxChangeEvents].Detail.Summary; !strings.HasPrefix(summary, "7 more") {
		t.Error(summary)
	}
}

func TestWithoutTheArchivesKeyRunsAreKeptUnsignedAndNoKeyIsMade(t *testing.T) {
	w := newWatch(t)
	w.run()
	w.check(os.RemoveAll(w.keys))
	var err error
	w.log, err = ledger.Open(t.Context(), w.log.Archive, w.keys, w.clock)
	w.check(err)
	expectUnsigned := func(why error) {
		t.Helper()
		run, summary := w.run().Run, w.summary()
		if run.Signed() || run.UnsignedReason != why.Error() || summary.Checks != nil || *summary.Facts.ToolCount != 2 {
			t.Errorf("got %+v and %+v", run.RunHead, summary)
		}
	}
	expectUnsigned(ring.ErrMissing)

	other, err := ring.Create(w.keys, w.now)
	w.check(err)
	expectUnsigned(ledger.ErrOtherRing)

	change, err := other.Rotate(w.now)
	w.check(err)
	w.check(w.log.Adopt(t.Context(), change.Added.ID))
	if !w.run().Run.Signed() {
		t.Error("the adopted key does not sign")
	}
}
