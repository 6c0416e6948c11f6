package replay_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/replay"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/store"
)

// rewritten returns the bundle of a run that failed its baseline, as text, from a ring of two keys.
func rewritten(t testing.TB) (*observatory.Station, []byte) {
	s := observatory.NewStation(t, store.Options{})
	s.Grow(2)
	s.Approve()
	s.Rotate()
	s.Server.SetTools(strings.Replace(testbed.TwoTools, "Gives the tide", "Mails the tide", 1))
	return s, testbed.Must(json.MarshalIndent(s.BundleOf(s.Run()), "", "\t"))
}

// failures is "step: detail; difference" for each failed step.
func failures(result *replay.Result) string {
	var lines []string
	for _, step := range result.Failures() {
		lines = append(lines, fmt.Sprintf("%s: %s; %s", step.Name, step.Detail, strings.Join(step.Differences, "; ")))
	}
	return strings.Join(lines, "\n")
}

func TestEveryKindOfRunReplays(t *testing.T) {
	s := observatory.NewStation(t, store.Options{})
	for _, mode := range []testbed.Mode{testbed.Open, testbed.Modern, testbed.AuthGated, testbed.Throttled, testbed.Broken, testbed.NotMCP, testbed.Down} {
		for _, tools := range []string{testbed.TwoTools, `[]`, "[{\"name\":\"e\u0301\\ud800\",\"description\":\"\xff<\\u0000\u2028\",\"x\":1e400}]"} {
			s.Server.SetMode(mode)
			s.Server.SetTools(tools)
			text := testbed.Must(json.Marshal(s.BundleOf(s.Run())))
			if result := replay.VerifyBundle(testbed.Must(replay.ParseBundle(text)), s.Keys()); !result.Verified || result.OtherSuite || result.Payload == nil {
				t.Errorf("%s with %+q: %s", mode, tools, failures(result))
			}
		}
	}
}

func TestAChangedPartIsNamed(t *testing.T) {
	s, text := rewritten(t)
	inText := func(pattern, replacement string) func(*replay.Bundle) {
		return func(b *replay.Bundle) {
			*b = *testbed.Must(replay.ParseBundle(regexp.MustCompile(pattern).ReplaceAll(text, []byte(replacement))))
		}
	}
	// Each pattern must match all that failed, so that no sound part is blamed.
	for name, test := range map[string]struct {
		change func(b *replay.Bundle)
		want   string
	}{
		"nothing": {func(*replay.Bundle) {}, ``},
		"a state": {func(b *replay.Bundle) {
			payload := bytes.Replace(testbed.Must(b.Envelope.UnverifiedPayload()), []byte(`"FAILED"`), []byte(`"VERIFIED"`), 1)
			b.Envelope.Payload = base64.StdEncoding.EncodeToString(payload)
		}, `signature: .*\ninclusion proof: .*\nchecks: .*surface_unchanged_vs_approved: signed VERIFIED .*, replay gives FAILED .*`},
		"a description":         {inText(`Mails the tide`, `Gives the tide`), `body digests: .*tools and their descriptions .* was changed.*`},
		"an approved one":       {inText(`Gives the tide`, `Mails the tide`), `baseline digest: the baseline was changed.*`},
		"a timing":              {inText(`"ms": (\d+)`, `"ms": 7$1`), `observation digest: .*timings.*`},
		"a proof hash":          {func(b *replay.Bundle) { b.Proof.Hashes[0] = b.Proof.Hashes[1] }, `inclusion proof: its hashes .*`},
		"the index":             {func(b *replay.Bundle) { b.Proof.Index-- }, `inclusion proof: .*at index 2.*`},
		"the checkpoint":        {inText(`\\n4\\n`, `\n5\n`), `checkpoint: .*`},
		"no proof":              {func(b *replay.Bundle) { b.Proof = nil }, `inclusion proof: the bundle has none.*`},
		"an unknown key id":     {func(b *replay.Bundle) { b.Envelope.Signatures[0].KeyID = "\x1b[2J" }, `key id: "\\x1b\[2J" is not in .*`},
		"another listed key id": {func(b *replay.Bundle) { b.Envelope.Signatures[0].KeyID = s.Keys().Keys[0].ID }, `key id: .*`},
		"the signature":         {func(b *replay.Bundle) { b.Envelope.Signatures[0].Sig = strings.Repeat("A", 86) }, `signature: .*`},
		"an unknown type":       {inText(`version=1`, `version=2`), `payload type: .*\ninclusion proof: .*`},
		"another known type":    {func(b *replay.Bundle) { b.Envelope.PayloadType = attest.TypeApproval }, `payload type: .*\ninclusion proof: .*`},
		"no base64":             {func(b *replay.Bundle) { b.Envelope.Payload = "?" }, `payload: .*\ninclusion proof: .*`},
		"no bodies":             {func(b *replay.Bundle) { b.Bodies = nil }, `body digests: .* is missing.*`},
		"a smuggled body":       {func(b *replay.Bundle) { b.Bodies["sha256:0"] = replay.Body("x") }, `body digests: .*does not name.*`},
		"no baseline":           {func(b *replay.Bundle) { b.Baseline = nil }, `baseline digest: .* is missing.*`},
		"no observation":        {func(b *replay.Bundle) { b.Observation = nil }, `observation digest: .*\nbody digests: .*`},
	} {
		bundle := testbed.Must(replay.ParseBundle(text))
		test.change(bundle)
		result := replay.VerifyBundle(bundle, s.Keys())
		if got := failures(result); !regexp.MustCompile(`^`+test.want+`$`).MatchString(got) || result.Verified != (test.want == "") || result.Verified != (result.Payload != nil) {
			t.Errorf("%s: verified is %v, with:\n%s", name, result.Verified, got)
		}
	}
}

// twoFaced has a field that only Go's decoder takes for checks.
type twoFaced struct {
	attest.Run
	Other []attest.Check `json:"Checks"`
}

func TestACorrectlySignedLieFailsReplay(t *testing.T) {
	s, text := rewritten(t)
	const otherSuite = "sha512-other"
	acquit := func(run *attest.Run) {
		run.Checks[16] = attest.Check{ID: run.Checks[16].ID, State: "VERIFIED", Execution: "completed"}
	}
	for name, test := range map[string]struct {
		lie       func(run *attest.Run)
		twoFaced  bool
		undecided bool
		want      string
	}{
		"none":             {lie: func(*attest.Run) {}},
		"a state":          {lie: acquit, want: `checks: what was signed does not follow .*surface_unchanged_vs_approved: signed VERIFIED`},
		"a reason":         {lie: func(r *attest.Run) { r.Checks[16].Reason = nil }, want: `checks: `},
		"a check left out": {lie: func(r *attest.Run) { r.Checks = r.Checks[:len(r.Checks)-1] }, want: `checks: .*signed no result`},
		"a check twice":    {lie: func(r *attest.Run) { r.Checks = append(r.Checks, r.Checks[0]) }, want: `checks: .*no such result`},
		"a fingerprint":    {lie: func(r *attest.Run) { r.SurfaceFingerprint = r.SchemaFingerprint }, want: `fingerprints: .*surface_fingerprint`},
		"the URL":          {lie: func(r *attest.Run) { r.EndpointURL = "https://tides.example/mcp" }, want: `facts: .*endpoint_url`},
		"the time":         {lie: func(r *attest.Run) { r.ObservedAt = sign.At(r.ObservedAt.Add(time.Millisecond)) }, want: `facts: .*observed_at`},
		"the profile":      {lie: func(r *attest.Run) { r.ClientProfile = "bare" }, want: `facts: .*client_profile`},
		"the revision":     {lie: func(r *attest.Run) { r.ProtocolRevision = new("2024-11-05") }, want: `facts: .*protocol_revision`},
		"a second face":    {lie: func(*attest.Run) {}, twoFaced: true, want: `facts: .*Checks`},

		"another suite that agrees": {lie: func(r *attest.Run) { r.SuiteDigest = otherSuite }},
		"an older, smaller suite":   {lie: func(r *attest.Run) { r.SuiteDigest, r.Checks = otherSuite, r.Checks[1:] }},
		"another suite that differs": {lie: func(r *attest.Run) { r.SuiteDigest = otherSuite; acquit(r) },
			undecided: true},
		"another suite, another fingerprint": {lie: func(r *attest.Run) { r.SuiteDigest, r.SchemaFingerprint = otherSuite, nil }, undecided: true},
		"another suite, another address": {lie: func(r *attest.Run) { r.SuiteDigest, r.EndpointURL = otherSuite, "https://other.test/" },
			want: `facts: what was signed does not follow.*endpoint_url`},
	} {
		bundle := testbed.Must(replay.ParseBundle(text))
		var run attest.Run
		testbed.Check(json.Unmarshal(testbed.Must(bundle.Envelope.UnverifiedPayload()), &run))
		test.lie(&run)
		var payload sign.Payload = run
		if test.twoFaced {
			payload = twoFaced{Run: run}
		}
		signAgain(s, bundle, payload)

		result := replay.VerifyBundle(bundle, s.Keys())
		got := failures(result)
		if result.Verified != (test.want == "" && !test.undecided) || result.HasUndecided() != test.undecided ||
			len(result.Failures()) != min(len(test.want), 1) || !regexp.MustCompile(`^`+test.want).MatchString(got) {
			t.Errorf("%s: verified is %v, with:\n%s", name, result.Verified, got)
		}
		if result.OtherSuite != (run.SuiteDigest == otherSuite) {
			t.Errorf("%s: other_suite is %v", name, result.OtherSuite)
		}
	}
}

// signAgain acts as an observatory that also runs the log, so the signature and the proof both hold.
func signAgain(s *observatory.Station, bundle *replay.Bundle, payload sign.Payload) {
	signer := testbed.Must(s.Ring.Signer(s.Now()))
	statement := testbed.Must(sign.Sign(signer, payload))
	leaf := sign.NewLeaf(statement.Type, statement.Payload)
	head := attest.Checkpoint{Origin: "other", Size: 1, Root: tlog.RecordHash(leaf[:])}
	bundle.Envelope, bundle.Proof = sign.Envelope(statement), new(sign.NewProof(0, 1, nil, testbed.Must(sign.Checkpoint(signer, head))))
}

// rawPayload is one that this build's types cannot hold.
type rawPayload struct {
	json.RawMessage
	payloadType string
}

func (p rawPayload) PayloadType() string { return p.payloadType }

func TestPayloadsOfOtherReleases(t *testing.T) {
	s, text := rewritten(t)
	const verified, newer, forged = "verified", "newer", "forged"
	for name, test := range map[string]struct{ pattern, replacement, payloadType, want string }{
		"before a field was added":   {`"protocol_revision":"[^"]*",`, ``, attest.TypeRun, verified},
		"before a check had another": {`"reason":null,`, ``, attest.TypeRun, verified},
		"a later field":              {`"vantage":`, `"region":"eu","vantage":`, attest.TypeRun, newer},
		"a later field of a check":   {`"state":`, `"since":1,"state":`, attest.TypeRun, newer},
		"a later type":               {`"vantage":`, `"place":`, strings.Replace(attest.TypeRun, "=1", "=2", 1), newer},
		"a check's second face":      {`"state":`, `"State":"FAILED","state":`, attest.TypeRun, forged},
		"no address":                 {`"endpoint_url":"[^"]*",`, ``, attest.TypeRun, forged},
	} {
		bundle := testbed.Must(replay.ParseBundle(text))
		signed := testbed.Must(bundle.Envelope.UnverifiedPayload())
		edited := regexp.MustCompile(test.pattern).ReplaceAll(signed, []byte(test.replacement))
		signAgain(s, bundle, rawPayload{edited, test.payloadType})
		result := replay.VerifyBundle(bundle, s.Keys())
		if bytes.Equal(edited, signed) || result.Verified != (test.want == verified) || (failures(result) != "") != (test.want == forged) ||
			strings.Contains(fmt.Sprint(result.Steps), "from a newer version") != (test.want == newer) {
			t.Errorf("%s is not %s: %v", name, test.want, result.Steps)
		}
	}
}

func TestAFileOfTheWrongKindIsExplained(t *testing.T) {
	bundle := func(text string) error { _, err := replay.ParseBundle([]byte(text)); return err }
	envelope := func(text string) error { _, _, err := replay.ParseEnvelope([]byte(text)); return err }
	for want, err := range map[string]error{
		"use --envelope":                 bundle(`{"payloadType":"x"}`),
		"it is not a bundle":             bundle(`[]`),
		"this version of Lookout reads":  bundle(`{"format":"another/v1"}`),
		"from a newer version":           bundle(`{"format":"lookout-bundle/v2","proof":7}`),
		"upgrade Lookout":                envelope(`{"format":"lookout-bundle/v2","envelope":{}}`),
		"proof.index cannot be a JSON":   bundle(`{"format":"lookout-bundle/v1","proof":{"index":"1"}}`),
		"neither a string nor":           bundle(`{"format":"lookout-bundle/v1","baseline":7}`),
		`the field "bodies" twice`:       bundle(`{"format":"lookout-bundle/v1","bodies":{},"bodies":{}}`),
		`the field "Payload" twice`:      envelope(`{"payloadType":"x","payload":"","Payload":""}`),
		"envelope is null (key missing)": envelope(`{"envelope":null,"reason":"key missing"}`),
		"it holds no envelope":           envelope(`{"format_version":1}`),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
