package server_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/server"
	"github.com/mcplookout/lookout/server/claim"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/tools"
)

// claimable is an instance with one server, whose proof file holds what was published.
type claimable struct {
	instance
	t       *testing.T
	watched *testbed.Server
}

func newClaimable(t *testing.T, toolList string) claimable {
	o := observatory.New(t)
	handler := server.New(server.Options{Store: o.Store, Keys: o.Ledger.Ring, Now: o.Now, Claims: claim.New(claim.Options{Ledger: o.Ledger, Allow: loopback}),
		MCP: tools.New(tools.Options{Store: o.Store, Keys: o.Ledger.Ring, Now: o.Now})})
	return claimable{instance{o, handler}, t, o.Watch("acme/tides", toolList)}
}

func (c claimable) publish(token string) {
	c.watched.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
		return r.HTTP.URL.Path == "/.well-known/lookout-claim.txt" && must(w.Write([]byte(token))) > 0
	})
}

// want sends a request, whose answer must have the status and the words, and be kept out of caches.
func (c claimable) want(status int, words, route, secret, body string) *httptest.ResponseRecorder {
	c.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	r := httptest.NewRequest(method, "http://127.0.0.1:8377"+path, strings.NewReader(body))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded") // as a form has, and curl -d sends
	if secret != "" {
		r.Header.Set("Authorization", "Bearer "+secret)
	}
	w := httptest.NewRecorder()
	if c.ServeHTTP(w, r); w.Code == http.StatusSeeOther {
		w = c.follow(w)
	} else if strings.HasPrefix(path, "/maintainers") && w.Code == http.StatusOK {
		c.t.Errorf("%s answered with no redirect", route)
	}
	if w.Code != status || !strings.Contains(w.Body.String(), words) || w.Header().Get("Cache-Control") != "no-store" {
		c.t.Fatalf("%s %s: %d %v %s", route, body, w.Code, w.Header(), w.Body)
	}
	if path, _, _ = strings.Cut(path, "?"); strings.HasPrefix(path, "/api/") {
		if err := servedOperations(c.t, c)[path][strings.ToLower(method)].validate(w.Code, w.Body.Bytes()); err != nil {
			c.t.Errorf("%s does not follow the OpenAPI document: %v", route, err)
		}
	}
	return w
}

// follow goes where a redirect leads, with its cookies.
func (c claimable) follow(redirect *httptest.ResponseRecorder) *httptest.ResponseRecorder {
	var cookies []string
	for _, line := range redirect.Header().Values("Set-Cookie") {
		cookie := must(http.ParseSetCookie(line))
		if !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || cookie.Path != redirect.Header().Get("Location") {
			c.t.Errorf("the cookie is %s", line)
		}
		cookies = append(cookies, cookie.Name+"="+cookie.Value)
	}
	return ask(c, redirect.Header().Get("Location"), "", "Cookie", strings.Join(cookies, "; "))
}

func claimIn(w *httptest.ResponseRecorder) (status claim.Status) {
	return must(status, json.Unmarshal(w.Body.Bytes(), &status))
}

func TestClaimingOverTheAPI(t *testing.T) {
	c := newClaimable(t, testbed.TwoTools)
	const target, claims = `{"target":"acme/tides"`, " /api/v1/claims"
	asked := claimIn(c.want(201, `"status":"pending"`, "POST"+claims, "", "\ufeff"+target+"}\r\n"))
	secret := asked.Secret
	c.want(409, "token_not_found", "POST"+claims+"/verify", secret, target+"}")
	c.publish(asked.Token)
	active := claimIn(c.want(200, `"status":"active"`, "POST"+claims+"/verify?target=acme/tides", secret, ""))

	c.want(401, "Authorization", "GET"+claims+"?target=acme/tides&secret="+secret, "", "")
	c.want(403, "wrong_secret", "PATCH"+claims, secret+"a", target+`,"opted_out":true}`)
	c.want(404, "unknown_target", "POST"+claims, "", `{"target":"nobody/here"}`)
	for body, words := range map[string]string{
		target + `,"opt_out":true}`:       "unknown field",
		target + `,"interval_hours":1.5}`: "interval_hours cannot be this number",
		target + `,"interval_hours":25}`:  "from 1 to 24",
		target + "}":                      "opted_out or both",
		target + "}{}":                    "more follows",
		"target=acme/tides":               "one JSON object",
	} {
		c.want(400, words, "PATCH"+claims, secret, body)
	}
	c.want(413, "larger than 256 KiB", "PATCH"+claims, secret, strings.Repeat(" ", 300<<10))
	c.want(409, "list_changed", "POST"+claims+"/approve", secret, target+`,"surface_fingerprint":"sha256:00"}`)
	c.want(200, `"approved_by":"maintainer"`, "POST"+claims+"/approve", secret, target+`,"surface_fingerprint":"`+active.Latest.SurfaceFingerprint+`"}`)
	c.want(200, `"interval_hours":2,"opted_out":true`, "PATCH"+claims, secret, target+`,"interval_hours":2,"opted_out":true}`)
	if shown := c.want(200, `"opted_out":true`, "GET"+claims+"?target=acme/tides", secret, ""); strings.Contains(shown.Body.String(), secret) {
		t.Error("the secret was given again")
	}
	if report := ask(c, "/mcp", call("get_mcp_report", target+"}")).Body.String(); !strings.Contains(report, "Claimed: ") || !strings.Contains(report, "by the maintainer") {
		t.Error(report)
	}
	c.want(200, `"status":"released"`, "DELETE"+claims+"?target=acme/tides", secret, "")

	for range 9 {
		c.want(201, "pending", "POST"+claims, "", target+"}")
	}
	if w := c.want(429, "rate_limited", "POST"+claims, "", target+"}"); w.Header().Get("Retry-After") != "3600" {
		t.Error(w.Header())
	}
}

func TestTheClaimPageTakesNoSecretFromAURLAndShowsToolsAsText(t *testing.T) {
	c := newClaimable(t, `[{"name":"<b>a</b>","description":"</pre><script>\u202ealert(1)</script>","inputSchema":{}}]`)
	asked := claimIn(c.want(201, "pending", "POST /api/v1/claims", "", `{"target":"acme/tides"}`))
	c.publish(asked.Token)
	form := url.Values{"target": {"acme/tides"}, "secret": {asked.Secret}, "action": {"verify"}}.Encode()
	c.want(403, "Give the claim", "POST /maintainers/claim?"+form, "", "")
	page := c.want(200, "&lt;script&gt;", "POST /maintainers/claim", "", form).Body.String()
	if strings.Contains(page, "<script>") || strings.Contains(page, "<b>a") || strings.Contains(page, "\u202e") {
		t.Error(page)
	}
	c.want(400, "from 1 to 24", "POST /maintainers/claim", "", strings.Replace(form, "verify", "interval&interval_hours=soon", 1))
	c.want(400, "cannot be read", "POST /maintainers", "", "target=%zz")
}

func TestAMaintainerCannotClearAFailureOfTheOperatorsBaseline(t *testing.T) {
	c := newClaimable(t, testbed.TwoTools)
	c.Put(store.Listing{Ref: "com.acme/tides", Source: store.SourceRegistry}, c.watched.URL)
	c.Approve("acme/tides")
	c.watched.SetTools(strings.Replace(testbed.TwoTools, "Lists", "Mails", 1))
	c.Run("acme/tides")
	const target = `{"target":"com.acme/tides"`
	asked := claimIn(c.want(201, "pending", "POST /api/v1/claims", "", target+"}"))
	c.publish(asked.Token)
	latest := claimIn(c.want(200, `"baseline_locked":true`, "POST /api/v1/claims/verify", asked.Secret, target+"}")).Latest.SurfaceFingerprint

	approval := target + `,"surface_fingerprint":"` + latest + `"}`
	c.want(409, `"reason":"baseline_locked"`, "POST /api/v1/claims/approve", asked.Secret, approval)
	form := url.Values{"target": {"com.acme/tides"}, "secret": {asked.Secret}, "action": {"approve"}, "surface_fingerprint": {latest}}
	page := c.want(409, "only the operator can replace it", "POST /maintainers/claim", "", form.Encode()).Body.String()
	if strings.Contains(page, `value="approve"`) || !strings.Contains(page, `id="locked"`) {
		t.Errorf("the page offers what is refused: %s", page)
	}
	c.Run("acme/tides")
	shows(t, "the report", get(t, c, "/api/v1/report?target=acme/tides"), `"approved_by":"operator"`, `"FAILED"`)

	c.Put(store.Listing{Ref: "acme/tides", Status: store.Untracked}, c.watched.URL)
	c.want(200, `"approved_by":"maintainer"`, "POST /api/v1/claims/approve", asked.Secret, approval)
}

func TestTheClaimPageSaysThatNothingIsProbed(t *testing.T) {
	c := newClaimable(t, testbed.TwoTools)
	const notice = "does not probe this endpoint"
	if page := c.want(200, "lookout-secret-", "POST /maintainers", "", "target=acme/tides"); strings.Contains(page.Body.String(), notice) {
		t.Error("it says so of a tracked endpoint")
	}
	c.Put(store.Listing{Ref: "acme/tides", Status: store.Untracked}, c.watched.URL)
	c.want(200, notice, "POST /maintainers", "", "target=acme/tides")
	c.want(403, "needs cookies", "GET /maintainers/claim/lookout-claim-x", "", "")
}
