package login

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/testbed"
)

const (
	resourcePath = "/.well-known/oauth-protected-resource/mcp"
	serverPath   = "/.well-known/oauth-authorization-server"
)

func TestUnsoundServersAreRefusedAndTheOldLoginStays(t *testing.T) {
	const endpoints = `"issuer":"ORIGIN","token_endpoint":"ORIGIN/token","code_challenge_methods_supported":["S256"]`
	for _, c := range []struct {
		path       string
		status     int
		body, want string
	}{
		{resourcePath, 200, `{"resource":"ORIGIN/mc","authorization_servers":["ORIGIN"]}`, "describes itself as"},
		{resourcePath, 200, `{"resource":"ORIGIN/mcp"}`, "names no authorization server"},
		{resourcePath, 200, `{"resource":"ORIGIN/mcp","pad":"` + strings.Repeat("a", maxDocument) + `"}`, "over the limit"},
		{resourcePath, 503, ``, "HTTP 503"},
		{serverPath, 404, ``, "publishes no metadata"},
		{serverPath, 200, `{"issuer":"ORIGIN/\u001b[2J"}`, "another issuer"},
		{serverPath, 200, `{"issuer":"ORIGIN","token_endpoint":"ORIGIN/token"}`, "PKCE"},
		{serverPath, 200, `{` + endpoints + `,"authorization_endpoint":"file:///notes"}`, "must start with https"},
		{serverPath, 200, `{` + endpoints + `,"authorization_endpoint":"ORIGIN/authorize"}`, "--client-id"},
		{"/register", 403, "\x1b[2JForbidden", "--client-id"},
		{"/token", 200, `{"access_token":"made-up-12345","token_type":"Bearer"}`, "refuses the token"},
		{"/token", 200, `{"access_token":"bound-12345","token_type":"DPoP"}`, "only bearer tokens"},
	} {
		t.Run(c.want, func(t *testing.T) {
			r := newRig(t)
			r.login(Request{})
			r.answer(c.path, c.status, c.body)
			if _, err := r.try(Request{}); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\x1b") {
				t.Errorf("got %q", err)
			}
			if err := r.run(); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestSecretsTravelOnlyEncryptedOrOnThisMachine(t *testing.T) {
	for address, allowed := range map[string]bool{
		"https://tides.example/mcp": true, "http://localhost:3000/mcp": true, "http://[::1]/mcp": true,
		"http://tides.example/mcp": false, "http://10.0.0.5/mcp": false, "http://localhost.tides.example/mcp": false,
	} {
		if _, err := secureURL(address); (err == nil) != allowed {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestAPublicServerCannotNameAPrivateAddress(t *testing.T) {
	private := testbed.NewServer(t)
	if _, err := get(t.Context(), reach{}.client(), private.URL); !errors.Is(err, netguard.ErrRefused) || private.RequestCount() > 0 {
		t.Errorf("got %v", err)
	}
	allowed := reach{policy: netguard.Policy{Allow: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}}
	if _, err := get(t.Context(), allowed.client(), private.URL); err != nil {
		t.Error(err)
	}
}

func TestOnlyTheAwaitedAnswerCounts(t *testing.T) {
	r := newRig(t)
	r.login(Request{Approve: func(ctx context.Context, approval *Approval) error {
		redirect := testbed.Must(url.Parse(approval.URL)).Query().Get("redirect_uri")
		response, err := http.Get(redirect + "?code=stray&state=other")
		if err != nil {
			return err
		}
		if response.Body.Close(); response.StatusCode != http.StatusBadRequest {
			t.Errorf("a stray answer got %s", response.Status)
		}
		return agree(ctx, approval)
	}})
	_, err := r.try(Request{Approve: func(_ context.Context, approval *Approval) error {
		return approval.Deliver(" 'http://127.0.0.1/callback?error=access_denied&state=" + approval.state + "'\r")
	}})
	if err == nil || !strings.Contains(err.Error(), "access_denied") {
		t.Errorf("a refusal gave %v", err)
	}
}

func TestAServerThatWantsMoreScopesIsAskedAgainUnlessTheyWereNarrowed(t *testing.T) {
	r := newRig(t)
	var asked []string
	r.server.Intercept(func(w http.ResponseWriter, request testbed.Request) bool {
		if request.HTTP.URL.Path == "/authorize" {
			asked = strings.Fields(request.HTTP.URL.Query().Get("scope"))
		}
		if request.Method != "tools/list" || slices.Contains(asked, "tides:list") {
			return r.oauth.Intercept(w, request)
		}
		w.Header().Set("WWW-Authenticate", `Bearer error="insufficient_scope", scope="tides:list"`)
		w.WriteHeader(http.StatusForbidden)
		return true
	})
	if _, err := r.try(Request{Scopes: []string{"tides:read"}}); err == nil || !strings.Contains(err.Error(), "tides:list") || len(asked) != 1 {
		t.Errorf("narrowed to %v: %v", asked, err)
	}
	if got := r.login(Request{}).Scopes; !slices.Equal(got, []string{"tides:read", "tides:write", "tides:list"}) {
		t.Errorf("the scopes are %v", got)
	}
}

func TestAClientsSecretStaysWithItsIssuer(t *testing.T) {
	r, other := newRig(t), newRig(t)
	machine := Request{ClientID: testbed.ClientID, ClientSecret: testbed.ClientSecret, ClientCredentials: true}
	r.login(machine)
	if again := r.login(Request{}); again.Grant != clientCredentials {
		t.Errorf("logging in again used the grant %s", again.Grant)
	}
	r.answer(resourcePath, 200, `{"resource":"ORIGIN/mcp","authorization_servers":["`+other.server.Origin+`"]}`)
	for _, request := range []Request{{}, machine} {
		if _, err := r.try(request); err == nil || !strings.Contains(err.Error(), "--issuer") || other.server.RequestCount() > 0 {
			t.Errorf("got %v", err)
		}
	}
}
