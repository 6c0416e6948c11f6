package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/net/html"

	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/sample"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/score"
	"github.com/mcplookout/lookout/score/model"
	"github.com/mcplookout/lookout/server"
	"github.com/mcplookout/lookout/tools"
)

// sampled is an instance with some days of history.
func sampled(t *testing.T, days int) (*sample.World, http.Handler) {
	w := sample.New(t)
	w.Live(days)
	return w, server.New(server.Options{Store: w.Store, Keys: w.Ledger.Ring, Now: w.Now, MCP: tools.New(tools.Options{Store: w.Store, Keys: w.Ledger.Ring, Now: w.Now})})
}

func get(t testing.TB, h http.Handler, path string) string {
	t.Helper()
	w := ask(h, path, "")
	if w.Code != http.StatusOK {
		t.Fatalf("%s: status %d\n%.2000s", path, w.Code, w.Body)
	}
	return w.Body.String()
}

// document is a parsed page.
type document struct{ *html.Node }

func open(t testing.TB, h http.Handler, path string) document {
	t.Helper()
	return document{must(html.Parse(strings.NewReader(get(t, h, path))))}
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

// text is that of the element with an id, and empty if there is none.
func (d document) text(id string) string {
	var words []string
	for n := range d.Descendants() {
		if attribute(n, "id") != id {
			continue
		}
		for inner := range n.Descendants() {
			if inner.Type == html.TextNode {
				words = append(words, strings.Fields(inner.Data)...)
			}
		}
	}
	return strings.Join(words, " ")
}

func shows(t *testing.T, where, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%s lacks %q: %.1500s", where, want, got)
		}
	}
}

// agreed asks a tool and the API the same question, and returns the answer that both must give.
func agreed[View any](t *testing.T, h http.Handler, tool, route, target string) (view View) {
	t.Helper()
	var reply struct {
		Result struct{ StructuredContent any }
	}
	var overAPI any
	body := []byte(get(t, h, "/api/v1/"+route+"?target="+target))
	for _, err := range []error{json.Unmarshal(body, &overAPI), json.Unmarshal(body, &view),
		json.Unmarshal(ask(h, "/mcp", call(tool, `{"target":"`+target+`"}`)).Body.Bytes(), &reply)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(reply.Result.StructuredContent, overAPI); diff != "" {
		t.Errorf("%s and the API differ on %s:\n%s", tool, target, diff)
	}
	return view
}

func TestPageAPIBadgeAndToolAgree(t *testing.T) {
	w, h := sampled(t, 11)
	for ref, want := range map[string]struct {
		response string
		stale    bool
	}{
		sample.Tides: {"serving", false}, sample.Notes: {"serving", false}, sample.Vault: {"needs_login", false}, sample.Weather: {"serving", false},
		sample.Ferries: {"silent", false}, sample.Parked: {"not_serving", false}, sample.Paused: {"serving", true},
	} {
		t.Run(ref, func(t *testing.T) {
			r, page, badge := agreed[report.Report](t, h, "get_mcp_report", "report", ref), open(t, h, "/servers/"+ref), get(t, h, "/badge/"+ref+".svg")
			shows(t, "the page", page.text("response")+page.text("observed"), want.response, text.Moment(*r.ObservedAt))
			shows(t, "the badge", badge, strings.ToLower(want.response)+" · "+r.ObservedAt.Format(time.DateOnly))
			if onPage, onBadge := strings.Contains(page.text("observed"), "stale"), strings.Contains(badge, "stale"); r.Stale != want.stale || onPage != want.stale || onBadge != want.stale {
				t.Errorf("stale: the API says %t, the page %t and the badge %t; want %t", r.Stale, onPage, onBadge, want.stale)
			}
			shows(t, "the page", page.text("evidence"), r.RunID)
			if r.X402 != nil {
				shows(t, "the page", page.text("resources"), r.X402.Resources[0].Accepts[0].PayTo, r.X402.Resources[0].Accepts[0].Price)
			} else {
				sameChecksAndTools(t, r, page)
			}
			timeline := open(t, h, "/servers/"+ref+"?view=history")
			for _, e := range agreed[report.History](t, h, "get_mcp_history", "history", ref).Events {
				shows(t, "the timeline", strings.ToLower(timeline.text(fmt.Sprint("event-", e.ID))), strings.ToLower(e.Summary))
				shows(t, "the timeline", timeline.text("changes"), strings.TrimPrefix(e.Window(), "On "))
			}

			grade := agreed[score.Answer](t, h, "get_score", "score", ref).Grade
			if grade.Score == nil {
				t.Fatalf("it has no grade: %v", grade.Missing)
			}
			scoreBadge := get(t, h, "/badge/score/"+ref+".svg")
			shows(t, "the scorecard", open(t, h, "/scores/"+ref).text("grade"), grade.Label())
			shows(t, "the score badge", scoreBadge, grade.Label())
			shows(t, "the ranked list", open(t, h, "/scores?list="+string(grade.Kind)).text("main"), ref+" "+grade.Label())
			if strings.Contains(scoreBadge, "stale") != want.stale {
				t.Errorf("the score badge is %s", scoreBadge)
			}
			if facts := page.text("main") + badge + open(t, h, "/servers").text("main"); strings.Contains(facts, grade.Label()) || strings.Contains(facts, "of 17") {
				t.Errorf("a score or a tally is among the facts: %s", facts)
			}
		})
	}

	trust := agreed[score.Answer](t, h, "get_score", "score", sample.Tides).Trust
	shows(t, "the trust label", trust.Label, strconv.Itoa(*trust.Score), "depth")
	shows(t, "the scorecard", open(t, h, "/scores/"+sample.Tides).text("trust"), trust.Label)
	shows(t, "the trust badge", get(t, h, "/badge/score/"+sample.Tides+".svg?model=trust"), trust.Label)
	for _, stale := range []bool{false, true} {
		for _, shown := range []string{get(t, h, "/badge/score/"+sample.Tides+".svg?model=trust"), open(t, h, "/scores/"+sample.Tides).text("trust")} {
			if strings.Contains(shown, "stale") != stale {
				t.Errorf("stale is %t, but the trust score shows as %s", stale, shown)
			}
		}
		w.Pass(3 * 24 * time.Hour)
	}
}

func TestAnOptOutShowsEverywhereAndHistoryStays(t *testing.T) {
	w, h := sampled(t, 2)
	w.LeaveToTheRegistry(sample.Tides)
	w.Choose(sample.Tides, true, 0)
	w.Pass(30 * 24 * time.Hour)
	if r := agreed[report.Report](t, h, "get_mcp_report", "report", sample.Tides); !r.OptedOut || r.Stale {
		t.Errorf("the API says %+v", r.Standing)
	}
	page := open(t, h, "/servers/"+sample.Tides)
	shows(t, "the page", page.text("response")+page.text("interval")+page.text("runs"), "Opted out", "opted out on 3 Sep 2026", "serving 4")
	shows(t, "the badge", get(t, h, "/badge/"+sample.Tides+".svg"), "<title>lookout: opted out</title>")
	shows(t, "the directory", open(t, h, "/servers").text("main"), "Opted out")
}

func TestAnUnsignedRunShowsNoStates(t *testing.T) {
	i := newInstance(t, server.Options{})
	if err := os.RemoveAll(i.KeyDir); err != nil {
		t.Fatal(err)
	}
	i.Watch("acme/tides", testbed.TwoTools)
	page := open(t, i, "/servers/acme/tides")
	if shows(t, "the page", page.text("main"), "could not sign", "serving", "get_tide"); page.text("checks")+page.text("evidence") != "" {
		t.Errorf("it has states or evidence: %s", page.text("main"))
	}
	shows(t, "/keys", get(t, i, "/keys"), "has no key")
	if w := ask(i, "/api/v1/bundle?target=acme/tides", ""); w.Code != http.StatusNotFound {
		t.Errorf("its bundle: %d %s", w.Code, w.Body)
	}
}

func sameChecksAndTools(t *testing.T, r report.Report, page document) {
	t.Helper()
	if len(r.Checks) != len(suite.Defined().Checks) {
		t.Fatalf("%d checks", len(r.Checks))
	}
	for _, c := range r.Checks {
		row := page.text("check-" + string(c.ID))
		if state, _, _ := strings.Cut(row, " "); state != string(c.State) {
			t.Errorf("%s is %s in the API and %s on the page", c.ID, c.State, state)
		}
		shows(t, string(c.ID), row, c.Message, string(c.Reason), "Remedy", "Limits")
	}
	if r.ToolCount == nil {
		shows(t, "the page", page.text("tool-count"), "not seen")
		return
	}
	shows(t, "the page", page.text("tool-count")+page.text("protocol")+page.text("fingerprints"),
		strconv.Itoa(*r.ToolCount)+" about", *r.ProtocolRevision, *r.Toolset, *r.Schema, *r.Surface)
	for _, tool := range r.Tools {
		shows(t, "the page", page.text(fmt.Sprint("tool-", tool.Position)), tool.Name)
	}
}

func TestAllWithholdTheSameScore(t *testing.T) {
	w, h := sampled(t, 5)
	answer := agreed[score.Answer](t, h, "get_score", "score", sample.Tides)
	if g := answer.Grade; g.Grade != model.NotRated || g.Score != nil || g.Components != nil || g.Evidence.Measures != nil {
		t.Fatalf("below the floor the answer is %+v", g)
	}
	card := open(t, h, "/scores/"+sample.Tides).text("grade")
	shows(t, "the scorecard", card, "NR", answer.Grade.Missing[0])
	for _, hint := range []string{"Reliability", "Points", "Cap", "recent", "of 1000"} {
		if strings.Contains(card, hint) {
			t.Errorf("the scorecard hints with %q: %s", hint, card)
		}
	}
	shows(t, "the badge", get(t, h, "/badge/score/"+sample.Tides+".svg"), "<title>lookout grade: NR</title>")
	if list := open(t, h, "/scores").text("main"); strings.Contains(list, sample.Tides) {
		t.Errorf("it is ranked: %s", list)
	}

	// Its repository is alive, which alone would give 100.
	lone := agreed[score.Answer](t, h, "get_score", "score", sample.Package).Trust
	if lone.Score != nil || !lone.Dimensions[0].Known {
		t.Fatalf("with liveness alone the answer is %+v", lone)
	}
	for _, shown := range []string{open(t, h, "/scores/"+sample.Package).text("trust"), get(t, h, "/badge/score/"+sample.Package+".svg?model=trust")} {
		if shows(t, "the withheld trust score", shown, lone.Label); strings.Contains(shown, "100.0") || strings.Contains(shown, "100 ·") {
			t.Errorf("a lone value shows: %s", shown)
		}
	}

	for range 2 {
		w.Pass(24 * time.Hour)
		w.Run(sample.Tides)
	}
	grade := agreed[score.Answer](t, h, "get_score", "score", sample.Tides).Grade
	shows(t, "past the floor, the scorecard", open(t, h, "/scores/"+sample.Tides).text("grade"), grade.Label(), "Reliability", "of 1000")
}
