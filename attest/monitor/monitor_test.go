package monitor

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/internal/fetch"
	"github.com/mcplookout/lookout/internal/testbed"
	rig "github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/keys"
	"github.com/mcplookout/lookout/keys/ring"
	"github.com/mcplookout/lookout/server"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/tools"
)

// watched is one address, behind which the test can put any station or answer.
type watched struct {
	*rig.Station
	t       *testing.T
	options Options
	handler atomic.Pointer[http.ServeMux]
}

// newWatched has pinned an observatory whose log has two leaves.
func newWatched(t *testing.T) *watched {
	t.Parallel()
	w := &watched{t: t}
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) { w.handler.Load().ServeHTTP(out, r) }))
	t.Cleanup(server.Close)
	w.options = Options{URL: server.URL, StateFile: StateFile(t.TempDir(), server.URL), Client: &fetch.Client{HTTP: server.Client(), Attempts: 1}, Now: time.Now}
	w.serve(rig.NewStation(t, store.Options{}))
	w.Grow(2)
	w.expect(Pinned)
	return w
}

func (w *watched) serve(s *rig.Station) {
	mux := http.NewServeMux()
	answers := tools.New(tools.Options{Store: s.Archive, Keys: s.Ring, Now: s.Now})
	mux.Handle("/log/", server.New(server.Options{Store: s.Archive, Keys: s.Ring, Now: s.Now, MCP: answers}))
	mux.HandleFunc("/.well-known/", func(out http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(out).Encode(s.Keys()) })
	w.Station = s
	w.handler.Store(mux)
}

func (w *watched) answer(path string, status int, body []byte) {
	w.handler.Load().HandleFunc(path, func(out http.ResponseWriter, _ *http.Request) {
		out.WriteHeader(status)
		_, _ = out.Write(body)
	})
}

func (w *watched) expect(status Status, kinds ...Kind) *Result {
	w.t.Helper()
	result := testbed.Must(Run(w.t.Context(), w.options))
	var got []Kind
	for _, finding := range result.Findings {
		got = append(got, finding.Kind)
	}
	if result.Status != status || !slices.Equal(slices.Compact(got), kinds) {
		w.t.Fatalf("%s with %v, want %s with %v", result.Status, result.Findings, status, kinds)
	}
	return result
}

func (w *watched) cannotTell(want string) {
	w.t.Helper()
	before := testbed.Must(os.ReadFile(w.options.StateFile))
	if result, err := Run(w.t.Context(), w.options); err == nil || !strings.Contains(err.Error(), want) {
		w.t.Errorf("got %+v and %v, want an error with %q", result, err, want)
	}
	if !slices.Equal(before, testbed.Must(os.ReadFile(w.options.StateFile))) {
		w.t.Error("the memory changed")
	}
}

// copyOf is the observatory as a backup has it now.
func (w *watched) copyOf() *rig.Station {
	file, dir := filepath.Join(w.t.TempDir(), "backup"), w.t.TempDir()
	testbed.Must(store.WriteBackup(w.t.Context(), w.Archive, w.Dir, file))
	testbed.Must(store.RestoreBackup(w.t.Context(), file, dir))
	return rig.NewStation(w.t, store.Options{Dir: dir})
}

func TestAnHonestLifePasses(t *testing.T) {
	w := newWatched(t)
	w.expect(Consistent)
	w.Grow(3)
	first := w.Rotate().Retired.ID
	w.expect(Consistent)
	w.Rotate()
	w.Grow(1)
	w.Rotate()
	if result := w.expect(Consistent); len(result.Notes) != 2 || *result.PreviousSize != 5 || result.Size != 6 {
		t.Errorf("after two rotations: %+v", result)
	}
	testbed.Must(w.Ring.Revoke(first, w.Now()))
	w.expect(Consistent)
	w.Grow(1)
	testbed.Must(w.Ring.Revoke(w.Keys().Keys[3].ID, w.Now()))
	if notices := strings.Join(w.expect(Consistent).Notes, "\n"); !strings.Contains(notices, "was revoked") || !strings.Contains(notices, "confirm key") {
		t.Errorf("after revoking the active key: %s", notices)
	}
}

func TestAnOlderCopyIsARollbackAndThenAFork(t *testing.T) {
	w := newWatched(t)
	older := w.copyOf()
	w.Grow(2)
	w.expect(Consistent)

	w.serve(older)
	result := w.expect(Inconsistent, Rollback)
	var evidence Evidence
	testbed.Check(json.Unmarshal(testbed.Must(os.ReadFile(*result.EvidenceFile)), &evidence))
	was := testbed.Must(attest.OpenCheckpoint([]byte(evidence.Remembered.Checkpoint), w.Keys()))
	now := testbed.Must(attest.OpenCheckpoint([]byte(evidence.Served.Checkpoint), w.Keys()))
	if was.Size != 4 || now.Size != 2 {
		t.Errorf("the evidence has sizes %d and %d", was.Size, now.Size)
	}
	w.expect(Inconsistent, Rollback)
	w.Grow(2)
	w.expect(Inconsistent, Fork)
	w.Grow(1)
	w.expect(Inconsistent, Fork)

	w.options.Accept = true
	w.expect(Accepted, Fork)
	w.options.Accept = false
	w.Grow(1)
	w.expect(Consistent)
}

func TestAnotherObservatoryAtTheSameAddress(t *testing.T) {
	w := newWatched(t)
	pinned := w.Keys()
	w.serve(rig.NewStation(t, store.Options{}))
	w.expect(Inconsistent, SwappedKey, Fork)

	w.options.StateFile, w.options.Keys = filepath.Join(t.TempDir(), "new"), pinned
	w.expect(Inconsistent, SwappedKey)
}

func TestAKeyAddedWithoutTheOldOneIsASwap(t *testing.T) {
	w := newWatched(t)
	testbed.Check(os.Remove(filepath.Join(w.Dir, "keys", w.Keys().Keys[0].ID+".pem")))
	w.Rotate()
	w.Grow(1)
	w.expect(Inconsistent, SwappedKey)
	// A sound handover from the intruder's own key mends nothing.
	w.Rotate()
	w.expect(Inconsistent, SwappedKey)
}

func TestAStolenRetiredKeyVouchesForNothing(t *testing.T) {
	w := newWatched(t)
	thief := w.copyOf()
	w.Rotate()
	w.expect(Consistent)
	// At the same time as the honest rotation, so that the old key's entry stays as it was pinned.
	thief.Grow(2)
	intruder := thief.Rotate().Added
	document := w.Keys()
	document.Keys = append(document.Keys, *intruder)
	w.answer(keysPath, http.StatusOK, testbed.Must(json.Marshal(document)))
	handovers := append(testbed.Must(w.Ring.Handovers()), testbed.Must(thief.Ring.Handovers())...)
	if !handovers[1].Verify(document.Keys[0], *intruder) {
		t.Fatal("the thief's handover should be sound in itself")
	}
	w.answer("GET /log/handovers", http.StatusOK, testbed.Must(json.Marshal(map[string][]ring.Handover{"handovers": handovers})))
	w.expect(Inconsistent, SwappedKey)
}

func TestARewrittenKeyDocument(t *testing.T) {
	w := newWatched(t)
	w.Rotate()
	w.Rotate()
	w.Grow(1)
	testbed.Must(w.Ring.Revoke(w.Keys().Keys[0].ID, w.Now()))
	w.expect(Consistent)
	for _, rewrite := range []func(d *keys.Document){
		func(d *keys.Document) { d.Keys = d.Keys[1:] },
		func(d *keys.Document) { d.Keys[0].RevokedAt = nil },
		func(d *keys.Document) { d.Keys[1].ValidUntil = nil },
		func(d *keys.Document) { d.Keys[1].ValidUntil = &d.Keys[1].ValidFrom },
		func(d *keys.Document) { d.Keys[2].ValidFrom = d.Keys[0].ValidFrom },
		func(d *keys.Document) { d.Keys[2].ValidUntil = &d.Keys[2].ValidFrom },
	} {
		document := w.Keys()
		rewrite(document)
		w.serve(w.Station)
		w.answer(keysPath, http.StatusOK, testbed.Must(json.Marshal(document)))
		w.expect(Inconsistent, SwappedKey)
	}
}

func TestAForgedCheckpointIsNeverAccepted(t *testing.T) {
	w := newWatched(t)
	signed := string(testbed.Must(w.Archive.Log.Head(t.Context())).Checkpoint)
	w.answer(checkpointPath, http.StatusOK, []byte(strings.Replace(signed, "\n2\n", "\n3\n", 1)))
	w.options.Accept = true
	w.expect(Inconsistent, BadCheckpoint)
}

func TestTroubleIsNoFinding(t *testing.T) {
	w := newWatched(t)
	w.Grow(1)
	w.Rotate()
	for _, path := range []string{checkpointPath, keysPath, "/log/consistency", "/log/handovers"} {
		w.serve(w.Station)
		w.answer(path, http.StatusServiceUnavailable, nil)
		w.cannotTell("503")
		w.serve(w.Station)
		w.answer(path, http.StatusOK, []byte("<html>Sign in to the network</html>"))
		w.cannotTell(w.options.URL + path)
	}

	w.serve(w.Station)
	w.answer(checkpointPath, http.StatusOK, testbed.Must(w.Archive.Log.Head(t.Context())).Checkpoint)
	testbed.Must(w.Ring.Revoke(w.Keys().Keys[0].ID, w.Now()))
	w.cannotTell("try again later")

	w.serve(w.Station)
	w.expect(Consistent)
	testbed.Check(os.WriteFile(w.options.StateFile, []byte("{}"), 0o600))
	w.cannotTell("is damaged")
}

func TestGivenKeysCountAfterTheFirstCheck(t *testing.T) {
	w := newWatched(t)
	w.options.Keys = w.Keys()
	w.Rotate()
	w.expect(Consistent)
	w.options.Keys = rig.NewStation(t, store.Options{}).Keys()
	w.expect(Inconsistent, SwappedKey)
}

func TestWhatIsNewerIsNoFinding(t *testing.T) {
	w := newWatched(t)
	remembered := string(testbed.Must(os.ReadFile(w.options.StateFile)))
	for _, text := range []string{`{"format_version": 2, "keys": 7}`, strings.Replace(remembered, `    "format_version": 1`, `"format_version": 2`, 1)} {
		testbed.Check(os.WriteFile(w.options.StateFile, []byte(text), 0o644))
		w.cannotTell("from a newer version of Lookout")
	}
	testbed.Check(os.WriteFile(w.options.StateFile, []byte(remembered), 0o644))
	w.answer(keysPath, http.StatusOK, []byte(`{"format_version": 2, "keys": {}}`))
	w.cannotTell("from a newer version of Lookout")
}

func TestThePrivateLogIsHeldToItsPastToo(t *testing.T) {
	w := newWatched(t)
	listing := testbed.Must(w.Archive.Listings.ByID(t.Context(), 1))
	testbed.Check(w.Archive.Listings.Put(t.Context(), w.Now(), store.ListingUpdate{Listing: listing, URLs: []string{testbed.Must(w.Archive.Endpoints.ByID(t.Context(), 1)).URL}, Tracking: new(store.Tracking)}))
	w.Grow(1)
	older := w.copyOf()
	w.Grow(2)
	if result := w.expect(Consistent); result.Size != 2 || *result.PrivateSize != 3 {
		t.Fatalf("%+v", result)
	}
	w.serve(older)
	w.expect(Inconsistent, Rollback)
	w.Grow(3)
	w.expect(Inconsistent, Fork)

	w.answer("/log/private/", http.StatusNotFound, nil)
	w.cannotTell("private log")
	w.options.Accept = true
	w.expect(Consistent)
	w.options.Accept = false
	w.expect(Consistent)
}

func TestAFrontsPageInPlaceOfThePrivateLogIsNoFinding(t *testing.T) {
	w := newWatched(t)
	w.answer("/log/private/", http.StatusOK, []byte("<h1>Sign in</h1>"))
	w.cannotTell("private log")
	w.options.Accept = true
	w.expect(Consistent)
}
