package server_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mcplookout/lookout/internal/testbed"
	_ "github.com/mcplookout/lookout/internal/testbed/seeded"
	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/server"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/fsck"
	"github.com/mcplookout/lookout/watch/alert"
	"github.com/mcplookout/lookout/watch/track"
)

// behaviour is one way for a server to be in a state. With no state, the run is a fault of ours.
type behaviour struct {
	name   string
	state  availability.State
	mode   testbed.Mode
	status int
	list   string
}

var behaviours = []behaviour{
	{name: "open", state: availability.Serving, mode: testbed.Open},
	{name: "401", state: availability.NeedsLogin, mode: testbed.AuthGated},
	{name: "cursor loop", state: availability.ListUnreadable, mode: testbed.Open, list: `{"tools":[],"nextCursor":"again"}`},
	{name: "404", state: availability.NotServing, status: http.StatusNotFound},
	{name: "parked", state: availability.NotServing, mode: testbed.NotMCP},
	{name: "502", state: availability.NotServing, status: http.StatusBadGateway},
	{name: "403", state: availability.Blocked, status: http.StatusForbidden},
	{name: "429", state: availability.Blocked, status: http.StatusTooManyRequests},
	{name: "down", state: availability.Silent, mode: testbed.Down},
	{name: "our fault", mode: testbed.Down},
}

func (b behaviour) GoString() string { return b.name }

func (b behaviour) apply(mock *testbed.Server) {
	mock.SetMode(b.mode)
	mock.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
		switch {
		case b.status != 0:
			http.Error(w, http.StatusText(b.status), b.status)
		case b.list != "" && r.Method == "tools/list":
			testbed.WriteJSON(w, http.StatusOK, r.Result(b.list))
		default:
			return false
		}
		return true
	})
}

// expected is what a walk should have left, worked out without the code under test.
type expected struct {
	runs     []availability.State
	now      availability.State
	alerted  availability.State
	changes  []string
	ourFault bool
}

// step returns the alert that a run should send, if any.
func (e *expected) step(state availability.State) []string {
	e.runs, e.ourFault = append(e.runs, state), state == ""
	if e.ourFault {
		return nil
	}
	before, alerted := e.now, e.alerted
	if e.now = state; state != before {
		e.changes = append(e.changes, fmt.Sprintf("now %s, was %s", state, before))
	}
	if state == alerted || state == availability.Blocked && before != state {
		return nil
	}
	e.alerted = state
	kind := map[availability.State]string{availability.Silent: "down", availability.NotServing: "down",
		availability.Blocked: "blocked", availability.ListUnreadable: "list_unreadable"}[state]
	if kind == "" {
		kind = map[bool]string{true: "changed", false: "recovered"}[alerted.Up()]
	}
	return []string{"endpoint." + kind + " " + string(state)}
}

// alertsOf returns a function that sends the queued alerts, and gives those that tell of an availability.
func alertsOf(t *testing.T, s instance) func() []string {
	got := make(chan string, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var m struct {
			Type, Text string
			Data       struct{ Availability string }
		}
		if testbed.Check(json.Unmarshal(must(io.ReadAll(r.Body)), &m)); m.Data.Availability != "" && strings.HasSuffix(m.Text, m.Data.Availability) {
			got <- m.Type + " " + m.Data.Availability
		} else if m.Type != "endpoint.changed" {
			got <- m.Type
		}
	}))
	t.Cleanup(receiver.Close)
	webhook := must(alert.Open(t.Context(), alert.Options{Ledger: s.Ledger, URL: must(url.Parse(receiver.URL)), Secret: alert.Secret("key")}))
	return func() (alerts []string) {
		for testbed.Check(webhook.Send(t.Context())); len(got) > 0; {
			alerts = append(alerts, <-got)
		}
		return alerts
	}
}

func TestEveryViewAgreesOnAvailability(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	s := newInstance(t, server.Options{RateLimit: new(0)})
	alerts, walks := alertsOf(t, s), 0
	mock := testbed.NewServer(t)
	rapid.Check(t, func(rt *rapid.T) {
		walks++
		ref := fmt.Sprint("acme/walk", walks)
		behaviours[0].apply(mock)
		s.Put(store.Listing{Ref: ref}, fmt.Sprint(mock.URL, "?walk=", walks))
		defer func() {
			testbed.Check(track.Untrack(t.Context(), s.Store, must(s.Store.Listings.ByRef(t.Context(), ref)), s.Now()))
		}()
		want := expected{now: availability.Serving, alerted: availability.Serving}
		for _, b := range append(behaviours[:1:1], rapid.SliceOfN(rapid.SampledFrom(behaviours), 1, 8).Draw(rt, "walk")...) {
			b.apply(mock)
			if s.Pass(time.Minute); b.state == "" {
				s.RunAsVantageFault(ref)
			} else {
				s.Run(ref)
			}
			if got, want := alerts(), want.step(b.state); !slices.Equal(got, want) {
				rt.Fatalf("after %s the alerts are %q, want %q", b.name, got, want)
			}
		}
		want.inHistory(rt, s, ref)
		want.inViews(rt, s, ref)
	})
	if audit := must(fsck.Run(t.Context(), s.Store, s.Ledger.Ring, func(_, _ int64) {})); !audit.Sound {
		t.Errorf("fsck: %+v", audit.Problems)
	}
}

var change = regexp.MustCompile(`now \w+, was \w+`)

func (e *expected) inHistory(t *rapid.T, s instance, ref string) {
	var history report.History
	testbed.Check(json.Unmarshal(ask(s, "/api/v1/history?limit=50&target="+ref, "").Body.Bytes(), &history))
	var events []string
	for _, event := range history.Events {
		if event.Availability != "" {
			events = append(events, fmt.Sprintf("now %s, was %s", event.Availability, event.Previous))
		} else if event.Kind != store.EventAuthChanged {
			t.Errorf("the history has %+v", event)
		}
	}
	feed := regexp.MustCompile(`<title>.*</title>`).ReplaceAllString(ask(s, "/feed.atom?target="+ref, "").Body.String(), "")
	for view, got := range map[string][]string{
		"history": events, "feed": change.FindAllString(feed, -1),
		"history page": change.FindAllString(strings.ToLower(ask(s, "/servers/"+ref+"?view=history", "").Body.String()), -1),
	} {
		if slices.Reverse(got); !slices.Equal(got, e.changes) {
			t.Errorf("the %s has %q, want %q", view, got, e.changes)
		}
	}
}

func (e *expected) inViews(t *rapid.T, s instance, ref string) {
	const word = `(serving|needs_login|list_unreadable|not_serving|blocked|silent)`
	page, row := ask(s, "/servers/"+ref, "").Body.String(), ask(s, "/servers?availability="+string(e.now), "").Body.String()
	lookup := ask(s, "/mcp", call("check_mcps", `{"targets":["`+ref+`"]}`)).Body.String()
	search := ask(s, "/mcp", call("search_mcps", `{"query":"`+ref+`"}`)).Body.String()
	for view, shown := range map[string][2]string{
		"check_mcps":          {lookup, `"availability":"` + word},
		"check_mcps, as text": {lookup, `Observed [^\\]*?, ` + word + `:`},
		"search_mcps":         {search, `"availability":"` + word},
		"report":              {ask(s, "/api/v1/report?target="+ref, "").Body.String(), `"availability": ?"` + word},
		"report page":         {page, `id="response">.*?</svg>` + word},
		"badge":               {ask(s, "/badge/"+ref+".svg", "").Body.String(), `lookout: ` + word},
		"directory":           {row, `(?s)>` + ref + `</a>.*?</svg>` + word},
		"overview":            {ask(s, "/", "").Body.String(), `availability=` + word},
	} {
		if found := regexp.MustCompile(shown[1]).FindStringSubmatch(shown[0]); found == nil || found[1] != string(e.now) {
			t.Errorf("%s shows %q, want %s", view, found, e.now)
		}
	}
	var strip []availability.State
	for _, cell := range regexp.MustCompile(`<rect class="\w+" x=[^>]*><title>[^<]*?: (?:`+word+`|`+report.NotReachable+`)`).FindAllStringSubmatch(page, -1) {
		strip = append(strip, availability.State(cell[1]))
	}
	if !slices.Equal(strip, e.runs) {
		t.Errorf("the uptime strip shows %q, want %q", strip, e.runs)
	}
	for view, says := range map[string]bool{
		"check_mcps": strings.Contains(lookup, report.NotReachable), "directory": strings.Contains(row, report.NotReachable),
	} {
		if says != e.ourFault {
			t.Errorf("%s says that it is not reachable: %v", view, says)
		}
	}
	for _, marked := range []bool{strings.Contains(search, `From an earlier run`), strings.Contains(row, "<p>earlier run</p>")} {
		if marked != (e.now != availability.Serving) {
			t.Errorf("while %s, its tools are marked as from an earlier run: %v", e.now, marked)
		}
	}
	if strings.Contains(lookup, `"state":"FAILED"`) {
		t.Errorf("something FAILED: %s", lookup)
	}
}
