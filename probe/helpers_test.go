package probe_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/compat"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/toolset"
)

// patient is for tests in which no deadline should be met, however loaded the machine.
var patient = probe.Budget{Run: 3 * time.Minute, Discover: time.Minute, Start: time.Minute, Close: time.Minute}

type outcome struct {
	check.Report
	t    *testing.T
	seen *observation.Observation
	// refused says that the test has asserted what clients refuse.
	refused bool
}

// look probes a loopback server and judges the run. Each run is also replayed
// from its encoded form, and each result held against checks.json.
func look(t *testing.T, opts probe.Options) outcome {
	t.Helper()
	opts.Trusted = true
	if opts.Budget.Run == 0 {
		opts.Budget.Run = patient.Run
	}
	if opts.Budget.Discover == 0 {
		opts.Budget.Discover = patient.Discover
	}
	if opts.Budget.Start == 0 {
		opts.Budget.Start = patient.Start
	}
	if opts.Budget.Close == 0 {
		opts.Budget.Close = patient.Close
	}
	seen, err := probe.Run(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	return judge(t, seen)
}

func lookAt(t *testing.T, s *testbed.Server) outcome {
	t.Helper()
	return look(t, probe.Options{URL: s.URL})
}

func judge(t *testing.T, seen *observation.Observation) outcome {
	t.Helper()
	o := outcome{check.Run(seen, nil), t, seen, false}
	encoded := o.encoded()
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("observation: %.3000s\nnotes: %v", encoded, o.Notes)
		}
	})
	decoded, err := observation.Decode(encoded, seen.Bodies)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(o.Report, check.Run(decoded, nil), cmpopts.IgnoreFields(check.Report{}, "List", "Shown")); diff != "" {
		t.Errorf("the replay differs (-live +replay):\n%s", diff)
	}
	holdToInputs(t, seen, o.Report)
	if len(seen.Bodies) != len(seen.BodyDigests()) {
		t.Errorf("%d bodies are kept and %d are named", len(seen.Bodies), len(seen.BodyDigests()))
	}

	defined := suite.Defined()
	for i, result := range o.Results {
		allowed := slices.Clone(defined.Checks[i].Reasons)
		for _, group := range defined.Checks[i].ReasonGroups {
			allowed = append(allowed, defined.ReasonGroups[group]...)
		}
		meaning := defined.Reason(string(result.Reason))
		if result.Message == "" || (result.State != check.Verified || result.Reason != "") &&
			(!slices.Contains(allowed, meaning.Reason) || meaning.State != string(result.State) || meaning.Execution != string(result.Execution)) {
			t.Errorf("checks.json does not allow %+v", result)
		}
	}
	return o
}

func (o outcome) encoded() []byte {
	encoded, err := o.seen.Encode()
	if err != nil {
		o.t.Fatal(err)
	}
	return encoded
}

// want asserts a check's reason; "" stands for VERIFIED.
func (o outcome) want(id check.ID, reason check.Reason) outcome {
	o.t.Helper()
	if got := o.Result(id); got.Reason != reason {
		o.t.Errorf("%s: got %s %q (%s), want reason %q", id, got.State, got.Reason, got.Message, reason)
	}
	return o
}

// refusedFor asserts the rules of the compatibility findings.
func (o outcome) refusedFor(rules ...string) outcome {
	o.t.Helper()
	if !slices.EqualFunc(o.Incompatible, rules, func(f compat.Finding, rule string) bool { return f.Rule == rule }) {
		o.t.Errorf("clients refuse %+v, want %v", o.Incompatible, rules)
	}
	o.refused = true
	return o
}

// blameless asserts that nothing is FAILED or OBSERVED_RISK, apart from what refusedFor has asserted.
func (o outcome) blameless() outcome {
	o.t.Helper()
	for _, result := range o.Results {
		if result.State == check.Failed || result.State == check.ObservedRisk && (result.ID != check.ClientCompatibility || !o.refused) {
			o.t.Errorf("the server is blamed: %+v", result)
		}
	}
	return o
}

// readsTwoTools asserts the right result for a working server with testbed.TwoTools.
func (o outcome) readsTwoTools() outcome {
	o.t.Helper()
	list, err := toolset.Parse([]byte(testbed.TwoTools))
	if err != nil {
		o.t.Fatal(err)
	}
	if got, want := o.Facts.SurfaceFingerprint, list.Fingerprints().Surface.Digest; got != want || o.Facts.Outcome != check.Qualifying {
		o.t.Errorf("surface fingerprint %q and letter %q, want %q and Q", got, o.Facts.Outcome, want)
	}
	return o.blameless().want(check.DiscoveryHandshake, "").want(check.ToolsList, "")
}

// notes asserts exactly these notes.
func (o outcome) notes(ids ...string) outcome {
	o.t.Helper()
	var got []string
	for _, note := range o.Notes {
		got = append(got, note.ID)
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(ids))) {
		o.t.Errorf("notes %q, want %q", got, ids)
	}
	return o
}

func (o outcome) says(id check.ID, text string) outcome {
	o.t.Helper()
	if message := o.Result(id).Message; !strings.Contains(message, text) {
		o.t.Errorf("%s says %q, want %q in it", id, message, text)
	}
	return o
}

// on answers one JSON-RPC method, or every request if method is "*".
func on(s *testbed.Server, method string, handle func(http.ResponseWriter, testbed.Request)) {
	s.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
		if method != "*" && r.Method != method {
			return false
		}
		handle(w, r)
		return true
	})
}

// plain makes a handler that sends a fixed reply, with headers as name, value.
func plain(status int, body string, header ...string) func(http.ResponseWriter, testbed.Request) {
	return func(w http.ResponseWriter, _ testbed.Request) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Add(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}
}

func result(text string) func(http.ResponseWriter, testbed.Request) {
	return func(w http.ResponseWriter, r testbed.Request) { testbed.WriteJSON(w, 200, r.Result(text)) }
}

func rpcError(status, code int, message string) func(http.ResponseWriter, testbed.Request) {
	return func(w http.ResponseWriter, r testbed.Request) {
		if r.ID == nil {
			r.ID = []byte("null")
		}
		testbed.WriteJSON(w, status, r.Error(code, message))
	}
}

// reframe lets send write each of the server's HTTP 200 answers in its own way.
func reframe(s *testbed.Server, send func(w http.ResponseWriter, r testbed.Request, answer string)) {
	on(s, "*", func(w http.ResponseWriter, r testbed.Request) {
		recorder := httptest.NewRecorder()
		s.Serve(recorder, r)
		maps.Copy(w.Header(), recorder.Header())
		if recorder.Code != http.StatusOK {
			plain(recorder.Code, recorder.Body.String())(w, r)
			return
		}
		send(w, r, strings.ReplaceAll(recorder.Body.String(), "\n", ""))
	})
}

// stream sends part of an event stream at once.
func stream(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = w.Write([]byte(text))
	w.(http.Flusher).Flush()
}

func sent(s *testbed.Server, method string) (n int) {
	for _, r := range s.Requests() {
		if r.Method == method {
			n++
		}
	}
	return n
}

// wantSameRecord asserts that two runs differ in nothing but their time and timings.
func wantSameRecord(t *testing.T, a, b outcome) {
	t.Helper()
	if diff := cmp.Diff(a.seen, b.seen,
		cmpopts.IgnoreFields(observation.Observation{}, "ObservedAt"), cmpopts.IgnoreFields(observation.Exchange{}, "Millis")); diff != "" {
		t.Errorf("an unchanged server gave another record:\n%s", diff)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never true: %s", what)
		}
	}
}
