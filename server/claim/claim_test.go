package claim

import (
	"bytes"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/toolset"
)

func TestATokenAndItsSecretAreOfOneClaim(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	r.Put(store.Listing{Ref: "acme/sibling"}, r.url+"/sibling")
	key, token := r.ask(tides)
	rival, _ := r.ask(tides)
	sibling, _ := r.ask("acme/sibling")
	r.refused(NotActive, "not proven")(r.Service.Choose(ctx, key, Choices{OptedOut: new(true)}))

	// So many records do not fit a datagram.
	records := []string{token}
	for i := range 40 {
		records = append(records, fmt.Sprint(tokenPrefix, strings.Repeat("x", 26), i))
	}
	r.dns.SetTXT(tidesRecord, records...)
	r.publish(token)
	for _, other := range []Key{rival, sibling} {
		r.refused(TokenNotFound, "41 other tokens")(r.Verify(ctx, other))
	}
	if status := testbed.Must(r.Verify(ctx, Key{Target: " " + r.url + "/", Secret: key.Secret + "\n"})); status.Status != store.ClaimActive || status.Secret != "" {
		t.Fatalf("%+v", status)
	}
	for _, wrong := range []Key{{"acme/sibling", key.Secret}, {tides, sibling.Secret}, {tides, token}, {tides, ""}, {tides, key.Secret + "a"}, {"nobody/here", key.Secret}} {
		r.refused(WrongSecret, "secret")(r.Service.Choose(ctx, wrong, Choices{OptedOut: new(true)}))
	}
	if r.report().ClaimedAt == nil || !r.Endpoint("acme/sibling").ClaimedAt.IsZero() || r.history() != "claimed" {
		t.Errorf("history: %s", r.history())
	}

	var stored []byte
	for _, file := range testbed.Must(filepath.Glob(filepath.Join(r.Dir, "archive.db*"))) {
		stored = append(stored, testbed.Must(os.ReadFile(file))...)
	}
	if !bytes.Contains(stored, []byte(token)) || bytes.Contains(stored, []byte(strings.TrimPrefix(key.Secret, secretPrefix))) {
		t.Error("the archive must hold the token, and not the secret")
	}
}

func TestWhatCountsAsPublishedInTheFile(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	key, token := r.ask(tides)
	elsewhere := testbed.NewServer(t)
	utf16 := "\xff\xfe" + strings.Join(strings.Split(token+"\r\n", ""), "\x00") + "\x00"
	moved := func(to string) http.HandlerFunc {
		return func(w http.ResponseWriter, request *http.Request) {
			if request.URL.Path == "/moved" {
				_, _ = w.Write([]byte(token))
				return
			}
			http.Redirect(w, request, to, http.StatusFound)
		}
	}
	for _, c := range []struct {
		file    http.HandlerFunc
		refusal string
	}{
		{http.NotFound, "answered 404"},
		{answer(500, token), "answered 500"},
		{answer(200, token+"a"), "1 other token"},
		{answer(200, "# "+token), "no token on a line of its own"},
		{answer(200, "<!doctype html><p>Guest book:\n"+token+"\n"), "web page"},
		{answer(200, token+strings.Repeat("\n", maxFile)), "over 256 KiB"},
		{moved(elsewhere.Origin + "/moved"), "none off the endpoint's origin"},
		{moved(r.server.Origin + "/moved"), "none off the endpoint's origin"},
		{moved(filePath), "only 3 redirects"},
		{moved("/moved"), ""},
		{answer(200, "\ufeff"+token+"\r\n"), ""},
		{answer(200, "# caf\xe9\r"+tokenPrefix+"other\r \""+token+"\" "), ""},
		{answer(200, utf16), ""},
	} {
		r.Pass(time.Minute)
		r.serveFile(c.file)
		if status, err := r.Verify(ctx, key); c.refusal != "" {
			r.refused(TokenNotFound, c.refusal)(status, err)
		} else if err != nil {
			t.Error(err)
		}
	}
	if elsewhere.RequestCount() != 0 {
		t.Error("a redirect was followed off the origin")
	}
}

func TestTrackingAPrivateAddressDoesNotOpenItToCallers(t *testing.T) {
	r := newRig(t)
	r.allow()
	key, token := r.ask(tides)
	r.publish(token)
	r.refused(TokenNotFound, "--allow-requests-to")(r.Verify(t.Context(), key))
	if r.fetched.Load() != 0 {
		t.Error("the file was fetched")
	}
}

func TestOnlyTheListThatWasShownIsApproved(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	key, _ := r.claim(inDNS)
	shown := testbed.Must(r.Status(ctx, key)).Latest.SurfaceFingerprint
	r.server.SetTools(strings.Replace(testbed.TwoTools, "Lists", "Mails", 1))
	r.Run(tides)
	r.refused(ListChanged, "Nothing was approved")(r.Service.Approve(ctx, key, Reviewed{SurfaceFingerprint: shown}))
	latest := testbed.Must(r.Service.Status(ctx, key)).Latest.SurfaceFingerprint
	r.refused(ListChanged, "Nothing was approved")(r.Service.Approve(ctx, key, Reviewed{SurfaceFingerprint: latest, PromptsFingerprint: shown}))
	r.refused(ListChanged, "Nothing was approved")(r.Service.Approve(ctx, key, Reviewed{SurfaceFingerprint: latest, Digest: shown}))
	r.refused(BadInput, "surface_fingerprint")(r.Service.Approve(ctx, key, Reviewed{}))

	shown = testbed.Must(r.Status(ctx, key)).Latest.SurfaceFingerprint
	for range 2 {
		if status := testbed.Must(r.Service.Approve(ctx, key, Reviewed{SurfaceFingerprint: shown})); status.Baseline.SurfaceFingerprint != shown {
			t.Errorf("%+v", status.Baseline)
		}
	}
	if r.report().Baseline.ApprovedBy != "maintainer" || r.history() != "claimed description_changed baseline_approved" {
		t.Errorf("%+v, %s", r.report().Baseline, r.history())
	}
}

func TestPromptsAreNotApprovedByTheSurfaceFingerprint(t *testing.T) {
	list := testbed.Must(toolset.Parse([]byte(`{"instructions":null,"tools":[],"prompts":[{"name":"p"}],"resourceTemplates":[]}`)))
	latest, reviewed := &ToolList{List: list, Digest: "sha256:saved"}, Reviewed{SurfaceFingerprint: list.Fingerprints().Surface.Digest}
	newRig(t).refused(BadInput, "prompts_fingerprint")(nil, reviewed.check(latest))
	reviewed.PromptsFingerprint = list.Fingerprints().Prompts.Digest
	if err := reviewed.check(latest); err != nil {
		t.Error(err)
	}
}

func TestAnOptOutIsDatedAndMissesNoProbe(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	r.LeaveToTheRegistry(tides)
	key, _ := r.claim(inDNS)
	for _, hours := range []int{-1, 25} {
		r.refused(BadInput, "from 1 to 24")(r.Service.Choose(ctx, key, Choices{IntervalHours: &hours}))
	}
	if r.choose(key, Choices{IntervalHours: new(1)}); r.report().IntervalSeconds != 3600 || r.Endpoint(tides).DueAt.After(r.Now()) {
		t.Errorf("%+v", r.Endpoint(tides))
	}
	r.choose(key, Choices{OptedOut: new(true)})
	r.choose(key, Choices{OptedOut: new(true)})
	requests := r.server.RequestCount()
	r.days(3, key)
	if got := r.report(); got.Stale || got.Watched || *got.ToolCount != 2 || !strings.Contains(got.Message, "opted out on 2026-09-01") || r.server.RequestCount() != requests {
		t.Errorf("%+v: %s", got.Standing, got.Message)
	}
	testbed.Must(r.Release(ctx, key))
	r.refused(NotActive, "given up")(r.Verify(ctx, key))
	if got := r.history(); got != "claimed interval_changed opted_out claim_ended interval_changed opted_in" || !r.report().Watched {
		t.Error(got)
	}
}

func TestANewerClaimReplacesTheOldAndKeepsItsChoices(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	lost, _ := r.claim(inFile)
	r.choose(lost, Choices{OptedOut: new(true)})
	key, token := r.ask(tides)
	r.publish(token)
	fetched := r.fetched.Load()
	r.refused(TokenNotFound, "opted out")(r.Verify(ctx, key))
	if r.fetched.Load() != fetched {
		t.Error("a pending claim reached an endpoint that opted out")
	}
	if r.days(1, key) != store.ClaimActive || !r.Endpoint(tides).OptedOut {
		t.Error("the recheck did not hand the endpoint over as it was")
	}
	r.refused(NotActive, "replaced")(r.Service.Choose(ctx, lost, Choices{OptedOut: new(false)}))
}

func TestWhatCanBeClaimed(t *testing.T) {
	r := newRig(t)
	r.Put(store.Listing{Ref: "acme/package"})
	r.Put(store.Listing{Ref: "acme/two"}, r.url+"/1", r.url+"/2")
	r.refused(UnknownTarget, "no record")(r.Request(t.Context(), "https://nobody.example/mcp"))
	for target, words := range map[string]string{" ": "Give the endpoint", "acme/package": "no endpoint", "acme/two": "several", secretPrefix + "a": "is a secret"} {
		r.refused(BadInput, words)(r.Request(t.Context(), target))
	}
	key, _ := r.ask(tides)
	r.Pass(keptFor + time.Second)
	r.refused(WrongSecret, "expired")(r.Verify(t.Context(), key))
}

func TestOneCallersFloodBlocksNobodyElse(t *testing.T) {
	r := newRig(t)
	flooder := limit.WithCaller(t.Context(), netip.MustParseAddr("127.0.0.9"))
	var secret string
	for range requestsPerHour {
		secret = testbed.Must(r.Request(flooder, tides)).Secret
	}
	r.refused(TooOften, "1 hour")(r.Request(flooder, tides))

	key, token := r.ask(tides)
	r.publish(token)
	for range verificationsPerHour {
		_, _ = r.Verify(flooder, Key{tides, secret})
	}
	r.refused(TooOften, "Your address has")(r.Verify(flooder, Key{tides, secret}))
	if testbed.Must(r.Verify(t.Context(), key)).Status != store.ClaimActive || r.fetched.Load() != fetchesPerMinute {
		t.Errorf("%d fetches", r.fetched.Load())
	}

	for i := range changesPerHour {
		r.choose(key, Choices{IntervalHours: new(1 + i%2)})
	}
	r.refused(TooOften, "30 changes")(r.Service.Choose(t.Context(), key, Choices{IntervalHours: new(3)}))
	if !r.choose(key, Choices{OptedOut: new(true)}).OptedOut {
		t.Error("opting out had to wait")
	}
}
