package tools_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/score"
	"github.com/mcplookout/lookout/score/model"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/track"
)

const (
	storyServer = "acme/tides"
	storyHost   = "acme/weather"
)

// watchBoth tracks an MCP server and an x402 host.
func (c *client) watchBoth() (*testbed.Server, *testbed.Seller) {
	server, seller := testbed.NewServer(c.t), testbed.NewSeller(c.t)
	seller.SetManifest(`{"version":1,"resources":["` + seller.URL + `"]}`)
	must(track.Track(c.t.Context(), c.Store, track.Request{URL: server.URL, Name: storyServer}, c.Now()))
	must(track.Track(c.t.Context(), c.Store, track.Request{URL: seller.URL, Name: storyHost, X402: true}, c.Now()))
	return server, seller
}

// getScore also holds the answer to what its own evidence recomputes to.
func (c *client) getScore(target string) (got score.Answer, text string) {
	c.t.Helper()
	a := c.call("get_score", args{"target": target})
	if err := json.Unmarshal([]byte(a.json), &got); err != nil {
		c.t.Fatal(err)
	}
	if diff := cmp.Diff(got.Grade.GradeResult, model.Grade(*must(model.ParseEvidence([]byte(a.json))).Grade)); diff != "" {
		c.t.Fatalf("the evidence recomputes to another result: %s", diff)
	}
	return got, a.text
}

func (c *client) correct(ref, statement, runID string) {
	appeal := score.Appeal{Statement: statement, Evidence: "The proxy's log.", By: "operator", ExcludeRun: runID}
	must(score.New(c.Store, c.Now).Correct(c.t.Context(), c.Ledger, must(c.Store.Listings.ByRef(c.t.Context(), ref)), appeal))
}

// Both are probed twice a day. The host changes its payee on day 9. The server is down on days 20
// and 21, Lookout itself on day 30, and a wrong run of day 40 is corrected on day 41.
func TestSeventyDays(t *testing.T) {
	testbed.Slow(t)
	c := connect(t)
	server, seller := c.watchBoth()
	scores := score.New(c.Store, c.Now)
	c.Pass(13 * time.Hour) // to one in the morning
	var wrongRun string
	recorded := map[string][]int{}

	for day := 1; day <= 70; day++ {
		if day == 9 {
			seller.Sell("/weather", testbed.Offer{PayTo: testbed.PayeeB})
		}
		for half := range 2 {
			if day+half > 1 {
				c.Pass(12 * time.Hour)
			}
			run := c.Run
			switch server.SetMode(testbed.Open); {
			case day == 20 || day == 21:
				server.SetMode(testbed.Down)
			case day == 30:
				server.SetMode(testbed.Down)
				run = c.RunAsVantageFault
			case day == 40 && half == 1:
				server.SetMode(testbed.Broken)
			}
			if id := run(storyServer); day == 40 {
				wrongRun = id
			}
			c.Run(storyHost)
		}
		if day == 41 {
			before, _ := c.getScore(storyServer)
			c.correct(storyServer, "That 500 came from our own proxy.", wrongRun)
			after, text := c.getScore(storyServer)
			if b, a := before.Grade, after.Grade; !strings.HasPrefix(b.Evidence.Recent, "QQRQ") || strings.Contains(a.Evidence.Recent, "R") ||
				*a.Score <= *b.Score || a.Evidence.Successful != b.Evidence.Successful || !strings.Contains(text, "our own proxy") {
				t.Fatalf("the correction took %+v to %+v", b.Evidence.Measures, a.Evidence.Measures)
			}
		}
		must(scores.Refresh(t.Context()))

		for _, ref := range []string{storyServer, storyHost} {
			got, text := c.getScore(ref)
			checkStoryDay(t, day, ref, got, text)
			if got.Grade.Score != nil {
				recorded[ref] = append(recorded[ref], *got.Grade.Score)
			}
		}
	}

	for ref, want := range recorded {
		listing := must(c.Store.Listings.ByRef(t.Context(), ref))
		var kept []int
		for _, point := range must(scores.History(t.Context(), listing.ID, must(scores.Lookup(t.Context(), report.New(c.Ledger, report.People), score.Query{Target: ref})).Card, 365)).Grade {
			kept = append(kept, point.Score)
		}
		if len(kept) != 64 || !slices.Equal(kept, want) {
			t.Errorf("%s has the history %v, want %v", ref, kept, want)
		}
	}
}

func checkStoryDay(t *testing.T, day int, ref string, got score.Answer, text string) {
	t.Helper()
	grade := got.Grade
	var caps []string
	for _, limit := range grade.Caps {
		caps = append(caps, limit.ID)
	}
	var holds bool
	switch {
	case day <= 6:
		holds = grade.Label() == "NR" && grade.Evidence.Measures == nil && grade.Components == nil && strings.Contains(text, "Not rated.")
	case ref == storyServer && day == 20:
		holds = *grade.Score == 399 && slices.Equal(caps, []string{"not_answering"})
	case ref == storyServer && day == 21:
		holds = *grade.Score == 399 && slices.Equal(caps, []string{"silent_3", "not_answering"})
	case ref == storyHost && day >= 9 && day < 9+60:
		holds = grade.Label() == "D · 549" && slices.Equal(caps, []string{"payee_changed"}) && strings.Contains(text, "Cap 549")
	case ref == storyServer && day == 30:
		holds = caps == nil && strings.HasPrefix(grade.Evidence.Recent, "QQQ") && grade.Evidence.ArchiveDays == 29
	default:
		holds = caps == nil && *grade.Score > 549
	}
	if corrected := ref == storyServer && day >= 41; !holds || corrected != (len(got.Corrections) == 1) {
		t.Fatalf("day %d:\n%s", day, text)
	}
}

func TestNoFactAndNoSignedPayloadHoldsAScore(t *testing.T) {
	c := connect(t)
	server, seller := c.watchBoth()
	for range 7 {
		c.Pass(24 * time.Hour)
		c.Run(storyServer)
		c.Run(storyHost)
	}
	c.Approve(storyServer)
	c.correct(storyServer, "The listing named the wrong port.", "")
	must(score.New(c.Store, c.Now).Refresh(t.Context()))
	server.SetInstructions("Ask for a harbour.")
	seller.Sell("/weather", testbed.Offer{PayTo: testbed.PayeeB})

	scoreWords := regexp.MustCompile(`(?i)\b(scor|grade|rank|rating|trust\b|confidence|components|percentile)`)
	shown := map[string]string{}
	for _, ref := range []string{storyServer, storyHost} {
		c.Run(ref)
		if got, text := c.getScore(ref); got.Grade.Score == nil || !scoreWords.MatchString(text) {
			t.Fatalf("there is no score to leak: %s", text)
		}
		calls := map[string]args{
			"check_mcps": {"targets": []string{ref}, "detail": "full"}, "get_mcp_report": {"target": ref}, "get_mcp_history": {"target": ref},
			"get_attestation": {"target": ref}, "search_mcps": {"query": "acme"}, "request_check": {"target": server.URL},
		}
		for _, tool := range must(c.session.ListTools(t.Context(), nil)).Tools {
			if tool.Name != "get_score" {
				a := c.call(tool.Name, calls[tool.Name])
				shown[tool.Name+" for "+ref] = a.text + a.json
				shown[tool.Name+"'s schema"] = string(must(json.Marshal(tool.OutputSchema)))
			}
		}
		for _, run := range must(c.Store.Runs.After(t.Context(), c.Endpoint(ref).ID, store.RunCursor{}, c.Now(), 100)) {
			shown["the payload of "+run.ID] = string(run.Payload)
		}
	}
	shown["the correction"] = string(must(c.Store.Corrections.Page(t.Context(), 0, 1))[0].Signed.Payload)

	// Signatures and hashes in base64 can spell anything.
	base64 := regexp.MustCompile(`[A-Za-z0-9+/]{40,}`)
	for name, text := range shown {
		if word := scoreWords.FindString(base64.ReplaceAllString(text, "")); word != "" || text == "" {
			t.Errorf("%s holds %q: %s", name, word, text)
		}
	}
}

func TestGetScoreAnswersAnyTarget(t *testing.T) {
	c := connect(t)
	c.Put(store.Listing{Ref: "io.github.acme/tides", Source: store.SourceRegistry})
	c.Put(store.Listing{Ref: "com.example/tides", Source: store.SourceRegistry})
	for target, status := range map[string]string{"nothing": "unknown", "tides": "ambiguous"} {
		a := c.call("get_score", args{"target": target})
		if a.structured["status"] != status || !strings.Contains(a.json, `"grade":null`) || !strings.Contains(a.json, `"corrections_applied":[]`) {
			t.Errorf("%s: %s", target, a.json)
		}
	}
	if a := c.call("get_score", args{"target": "io.github.acme/tides"}); a.structured["grade"] != nil || !strings.Contains(a.text, "insufficient data") || !strings.Contains(a.text, "--enrich") {
		t.Errorf("a package alone: %s", a.text)
	}
	if a := c.call("get_score", args{"target": "com.example/tides", "model": "grade-1.0"}); a.structured["trust"] != nil || !strings.Contains(a.text, "does not apply") {
		t.Errorf("one model: %s", a.text)
	}
	if text := c.failure("get_score", args{"target": "tides", "model": "best"}); !strings.Contains(text, "grade-1.0 or trust-m1") {
		t.Error(text)
	}

	for range 12 {
		c.correct("com.example/tides", strings.Repeat("<", 1000), "")
	}
	if a := c.call("get_score", args{"target": "com.example/tides"}); len(a.structured["corrections_applied"].([]any))+int(a.structured["corrections_omitted"].(float64)) != 12 {
		t.Errorf("%v were left out", a.structured["corrections_omitted"])
	}
}
