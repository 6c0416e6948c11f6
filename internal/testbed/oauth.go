package testbed

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
)

// The client that an OAuth server knows from the start. It may use the client-credentials grant.
const (
	ClientID     = "testbed-client"
	ClientSecret = "testbed-secret-8d41c7"
)

// OAuth is an authorization server on the origin of the Server that it guards. It agrees to every
// request at once. Its refresh tokens rotate, and one that is used twice ends all tokens.
type OAuth struct {
	server *Server

	mu              sync.Mutex
	codes           map[string]url.Values
	access, refresh map[string]bool // false once spent
	secrets         []string
	grants          []url.Values
	lifetime        int
}

// NewOAuth puts a server behind a login, in place of its interceptor.
func NewOAuth(server *Server) *OAuth {
	o := &OAuth{server: server, codes: map[string]url.Values{}, access: map[string]bool{}, refresh: map[string]bool{}, lifetime: 3600}
	server.Intercept(o.Intercept)
	return o
}

// ExpireTokens ends the access tokens before their time.
func (o *OAuth) ExpireTokens() { o.locked(func() { clear(o.access) }) }

// RevokeAll ends the refresh tokens too.
func (o *OAuth) RevokeAll() { o.locked(func() { clear(o.access); clear(o.refresh) }) }

// SetLifetime sets the expires_in of later tokens.
func (o *OAuth) SetLifetime(seconds int) { o.locked(func() { o.lifetime = seconds }) }

// Secrets returns every token that was issued, and the client's secret.
func (o *OAuth) Secrets() (secrets []string) {
	o.locked(func() { secrets = append([]string{ClientSecret}, o.secrets...) })
	return secrets
}

// Grants returns the forms that were posted to the token endpoint.
func (o *OAuth) Grants() (grants []url.Values) {
	o.locked(func() { grants = append(grants, o.grants...) })
	return grants
}

// Accepts reports whether an access or refresh token still works.
func (o *OAuth) Accepts(token string) (works bool) {
	o.locked(func() { works = o.access[token] || o.refresh[token] })
	return works
}

func (o *OAuth) locked(f func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	f()
}

// Intercept is the Interceptor, for a test that puts its own in front.
func (o *OAuth) Intercept(w http.ResponseWriter, r Request) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	origin := o.server.Origin
	form, _ := url.ParseQuery(string(r.Body))
	switch r.HTTP.URL.Path {
	case "/.well-known/oauth-protected-resource/mcp":
		WriteJSON(w, http.StatusOK, fmt.Sprintf(`{"resource":%q,"authorization_servers":[%q],"scopes_supported":["tides:read","tides:write"]}`, o.server.URL, origin))
	case "/.well-known/oauth-authorization-server":
		WriteJSON(w, http.StatusOK, fmt.Sprintf(`{"issuer":"%[1]s","authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token",`+
			`"registration_endpoint":"%[1]s/register","revocation_endpoint":"%[1]s/revoke","response_types_supported":["code"],`+
			`"code_challenge_methods_supported":["S256"]}`, origin))
	case "/register":
		WriteJSON(w, http.StatusCreated, `{"client_id":"registered-`+rand.Text()+`","token_endpoint_auth_method":"none"}`)
	case "/authorize":
		asked, code := r.HTTP.URL.Query(), rand.Text()
		o.codes[code] = asked
		http.Redirect(w, r.HTTP, asked.Get("redirect_uri")+"?"+url.Values{"code": {code}, "state": asked["state"]}.Encode(), http.StatusFound)
	case "/token":
		o.grants = append(o.grants, maps.Clone(form))
		o.serveToken(w, r.HTTP, form)
	case "/revoke":
		delete(o.access, form.Get("token"))
		delete(o.refresh, form.Get("token"))
	default:
		if o.access[strings.TrimPrefix(r.HTTP.Header.Get("Authorization"), "Bearer ")] {
			return false
		}
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+origin+`/.well-known/oauth-protected-resource/mcp"`)
		WriteJSON(w, http.StatusUnauthorized, `{"error":"invalid_token"}`)
	}
	return true
}

func (o *OAuth) serveToken(w http.ResponseWriter, request *http.Request, form url.Values) {
	if refusal := o.spend(request, form); refusal != "" {
		WriteJSON(w, http.StatusBadRequest, fmt.Sprintf(`{"error":%q,"error_description":"Refused: %s"}`, refusal, form.Get("refresh_token")))
		return
	}
	issue := func(kind map[string]bool) string {
		token := "token-1" + rand.Text()
		kind[token], o.secrets = true, append(o.secrets, token)
		return token
	}
	answer := struct {
		Access   string `json:"access_token"`
		Type     string `json:"token_type"`
		Lifetime int    `json:"expires_in"`
		Refresh  string `json:"refresh_token,omitempty"`
	}{Access: issue(o.access), Type: "Bearer", Lifetime: o.lifetime}
	if form.Get("grant_type") != "client_credentials" {
		answer.Refresh = issue(o.refresh)
	}
	WriteJSON(w, http.StatusOK, string(Must(json.Marshal(answer))))
}

// spend uses up a grant, and returns the error code if it is no good.
func (o *OAuth) spend(request *http.Request, form url.Values) string {
	if form.Get("resource") != o.server.URL {
		return "invalid_target"
	}
	switch form.Get("grant_type") {
	case "client_credentials":
		if id, secret, _ := request.BasicAuth(); id != ClientID || secret != ClientSecret {
			return "invalid_client"
		}
	case "authorization_code":
		asked, sum := o.codes[form.Get("code")], sha256.Sum256([]byte(form.Get("code_verifier")))
		delete(o.codes, form.Get("code"))
		if asked.Get("code_challenge") != base64.RawURLEncoding.EncodeToString(sum[:]) || asked.Get("redirect_uri") != form.Get("redirect_uri") {
			return "invalid_grant"
		}
	case "refresh_token":
		unspent, known := o.refresh[form.Get("refresh_token")]
		if known && !unspent {
			clear(o.access)
			clear(o.refresh)
		}
		if !unspent {
			return "invalid_grant"
		}
		o.refresh[form.Get("refresh_token")] = false
	default:
		return "unsupported_grant_type"
	}
	return ""
}
