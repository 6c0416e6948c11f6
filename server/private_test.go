package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/score"
	"github.com/mcplookout/lookout/server"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/tools"
	"github.com/mcplookout/lookout/watch/track"
)

const hiddenTools = `[{"name":"payroll_export","description":"Exports the zebrafish ledger.","inputSchema":{"type":"object"}}]`

func (s instance) token(t *testing.T) string {
	return must(s.Store.Tokens.Create(t.Context(), store.Token{Name: "ci", CreatedAt: s.Now()}))
}

// question is a request's method, path and body.
type question [3]string

func (q question) put(h http.Handler, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(q[0], "http://127.0.0.1:8377"+q[1], strings.NewReader(q[2]))
	r.RemoteAddr = "192.0.2.1:50000"
	r.Header.Set("Accept", "application/json, text/event-stream")
	if r.Header.Set("Content-Type", "application/x-www-form-urlencoded"); strings.HasPrefix(q[2], "{") {
		r.Header.Set("Content-Type", "application/json")
	}
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

// everyQuestion puts each target in each place of each route and tool that the handler has.
func everyQuestion(h instance, targets ...string) (questions []question) {
	var listed struct {
		Result struct {
			Tools []struct {
				Name        string
				InputSchema struct {
					Required   []string
					Properties map[string]struct{ Type any }
				}
			}
		}
	}
	testbed.Check(json.Unmarshal(ask(h, "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`).Body.Bytes(), &listed))
	for _, target := range targets {
		form := url.Values{"target": {target}, "query": {target}, "q": {target}}.Encode()
		for _, route := range server.Routes(h.Handler) {
			method, path, hasMethod := strings.Cut(strings.TrimSuffix(route, "{$}"), " ")
			if !hasMethod {
				continue // /mcp
			}
			for _, suffix := range []string{"", ".svg"} {
				filled := regexp.MustCompile(`\{.*\}`).ReplaceAllLiteralString(path, url.PathEscape(target)+suffix)
				if method == http.MethodGet {
					questions = append(questions, question{method, filled}, question{method, filled + "?" + form})
				} else {
					questions = append(questions, question{method, filled, form}, question{method, filled, fmt.Sprintf(`{"target":%q}`, target)})
				}
			}
		}
		for _, tool := range listed.Result.Tools {
			arguments := map[string]any{}
			for _, name := range tool.InputSchema.Required {
				if arguments[name] = target; strings.Contains(fmt.Sprint(tool.InputSchema.Properties[name].Type), "array") {
					arguments[name] = []string{target}
				}
			}
			questions = append(questions, question{http.MethodPost, "/mcp", call(tool.Name, string(must(json.Marshal(arguments))))})
		}
	}
	slices.SortFunc(questions, func(a, b question) int { return slices.Compare(a[:], b[:]) })
	return slices.Compact(questions)
}

// The process's own figures and the lag follow the real clock, and a claim's token and secret are random.
var unsteady = regexp.MustCompile(`lookout-(claim|secret)-\w+|(?m:^(go_|process_|lookout_schedule_lag).*$)`)

func TestWithoutATokenEveryAnswerIsAsIfNothingPrivateWereTracked(t *testing.T) {
	t.Run("sqlite", func(t *testing.T) { walkWithoutAToken(t, "") })
	t.Run("postgres", func(t *testing.T) {
		testbed.Slow(t)
		walkWithoutAToken(t, testbed.Postgres(t))
	})
}

func walkWithoutAToken(t *testing.T, database string) {
	o := observatory.NewOn(t, database)
	o.Allow = loopback
	start := func() instance { // anew, so that no quota or cache carries over
		return instance{o, server.New(server.Options{Store: o.Store, Keys: o.Ledger.Ring, Now: o.Now, Metrics: server.NewMetrics(o.Store).Handler(), PublicMetrics: true,
			MCP: tools.New(tools.Options{Store: o.Store, Keys: o.Ledger.Ring, Now: o.Now})})}
	}
	internal, shared := testbed.NewServer(t), testbed.NewServer(t)
	internal.SetTools(hiddenTools)
	o.Put(store.Listing{Ref: "org.example/tides", Source: store.SourceRegistry}, shared.URL)
	scores, began := score.New(o.Store, o.Now), o.Now()
	days := func(refs ...string) { // enough for a grade
		for range 16 {
			o.Pass(24 * time.Hour)
			for _, ref := range refs {
				o.Run(ref)
			}
		}
		o.Pass(began.Add(17 * 24 * time.Hour).Sub(o.Now()))
		must(scores.Refresh(t.Context()))
		testbed.Check(o.Ledger.Advance(t.Context()))
	}
	days("org.example/tides")
	questions := everyQuestion(start(), "corp/vault", "corp/tenant", "vault", "zebrafish", "127.0.0.1", internal.URL, shared.URL, "org.example/tides")
	answers := func(headers ...string) (all []string) {
		s := start()
		for _, q := range questions {
			w := q.put(s, headers...)
			all = append(all, unsteady.ReplaceAllString(fmt.Sprint(w.Code, w.Header().Get("Location"), w.Body), ""))
		}
		return all
	}
	before := answers()

	t.Setenv("TENANT_TOKEN", "t0ken-of-the-tenant")
	o.Pass(began.Sub(o.Now()))
	must(track.Track(t.Context(), o.Store, track.Request{URL: internal.URL, Name: "corp/vault"}, o.Now()))
	must(track.Track(t.Context(), o.Store, track.Request{URL: shared.URL, Name: "corp/tenant", Headers: []string{"Authorization: Bearer ${TENANT_TOKEN}"}}, o.Now()))
	shared.SetTools(hiddenTools)
	o.Run("corp/vault")
	o.Approve("corp/vault")
	o.Choose("corp/vault", true, 0)
	correct(t, o, "corp/vault")
	internal.SetTools(strings.Replace(hiddenTools, "Exports", "Mails", 1))
	days("corp/vault", "corp/tenant")

	for i, after := range answers() {
		q := questions[i]
		if after != before[i] {
			at := 0
			for at < min(len(after), len(before[i])) && after[at] == before[i][at] {
				at++
			}
			t.Errorf("%q:\nbefore: %.200s\nafter:  %.200s", q, before[i][max(at-60, 0):], after[max(at-60, 0):])
		}
	}
	shown := map[string]bool{}
	for i, answer := range answers("Authorization", "Bearer "+start().token(t)) {
		if q := questions[i]; strings.Contains(answer, "corp/vault") && !strings.Contains(before[i], "corp/vault") {
			shown[strings.Split(q[1], "?")[0]] = true
		}
	}
	for _, path := range []string{"/", "/mcp", "/servers", "/feed.atom", "/metrics", "/scores", "/api/v1/search", "/api/v1/report", "/corrections"} {
		if !shown[path] {
			t.Errorf("with a token, %s does not show what is private", path)
		}
	}
}

func TestWhoIsTheOperator(t *testing.T) {
	public := must(url.Parse("https://lookout.example"))
	for name, test := range map[string]struct {
		options server.Options
		headers []string
		sees    bool
	}{
		"loopback":        {sees: true},
		"another machine": {headers: []string{"Peer", "192.0.2.1:1"}},
		"proxied":         {headers: []string{"X-Forwarded-For", "127.0.0.1"}},
		"a trusted proxy": {options: server.Options{TrustedProxies: loopback}},
		"a public URL":    {options: server.Options{PublicURL: public}},
		"a stale cookie":  {options: server.Options{PublicURL: public}, headers: []string{"Cookie", "lookout_session=old"}},
	} {
		s := newInstance(t, test.options)
		must(track.Track(t.Context(), s.Store, track.Request{URL: "http://127.0.0.1:1/mcp", Name: "corp/vault"}, s.Now()))
		if sees := decoded(ask(s, "/api/v1/report?target=vault", "", test.headers...))["status"] == "tracked"; sees != test.sees {
			t.Errorf("%s: sees it: %v", name, sees)
		}
	}
}

func TestAPrivateInstanceAsksForAToken(t *testing.T) {
	s := newInstance(t, server.Options{Private: true, Metrics: http.NotFoundHandler(), PublicMetrics: true})
	s.Watch("acme/tides", testbed.TwoTools)
	token := s.token(t)
	open := regexp.MustCompile(`^/(healthz|readyz|sign-in|sign-out|assets/)`)
	for _, q := range append(everyQuestion(s, "acme/tides"), question{"POST", "/mcp", "{}"}, question{"GET", "/nothing"}) {
		if w := q.put(s); (w.Code == http.StatusUnauthorized) == open.MatchString(q[1]) {
			t.Errorf("%q: %d", q, w.Code)
		}
	}
	if w := ask(s, "/servers?q=a", "", "Accept", "text/html"); w.Header().Get("Location") != "/sign-in?next=%2Fservers%3Fq%3Da" {
		t.Errorf("a browser on this machine: %d %v", w.Code, w.Header())
	}
	if w := (question{"POST", "/sign-in", "token=lookout-token-guess"}).put(s); w.Code != http.StatusForbidden || len(w.Result().Cookies()) > 0 {
		t.Errorf("a wrong token: %d %v", w.Code, w.Header())
	}
	var cookie *http.Cookie
	for next, want := range map[string]string{"/servers?q=a": "/servers?q=a", "//other.example": "/", `/\other.example`: "/", "https://other.example": "/", "/\t/other.example": "/"} {
		w := question{"POST", "/sign-in", url.Values{"token": {token}, "next": {next}}.Encode()}.put(s)
		if cookie = w.Result().Cookies()[0]; w.Header().Get("Location") != want || !cookie.HttpOnly || strings.Contains(token, cookie.Value) || strings.Contains(cookie.Value, token) {
			t.Errorf("next=%q: %v", next, w.Header())
		}
	}
	badge := func() *httptest.ResponseRecorder {
		return ask(s, "/badge/acme/tides.svg", "", "Cookie", cookie.Name+"="+cookie.Value)
	}
	if w := badge(); w.Code != http.StatusOK || w.Header().Get("Cache-Control") != "private, max-age=300" {
		t.Errorf("signed in: %d %v", w.Code, w.Header())
	}
	testbed.Check(s.Store.Tokens.Revoke(t.Context(), "ci"))
	if w, api := badge(), ask(s, "/api/v1/search?query=a", "", "Authorization", "Bearer "+token); w.Code != http.StatusUnauthorized || api.Code != http.StatusUnauthorized {
		t.Errorf("revoked: %d and %d", w.Code, api.Code)
	}
}
