package server

import (
	"context"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/server/site"
	"github.com/mcplookout/lookout/store"
)

// withoutToken are the routes that even a private instance answers to anyone: its health, and what it takes to sign in.
var withoutToken = []string{"/healthz", "/readyz", site.SignInPath, site.SignOutPath, "/assets/site.css", "/assets/icon.svg"}

// admit decides who is asking, before any route is. A request that is not the operator's reads the
// archive as the public does. It answers, and returns nil for, one that may not go on.
func (s *server) admit(w http.ResponseWriter, r *http.Request) *http.Request {
	w.Header().Set("Vary", "Authorization, Cookie, "+tokenHeader)
	public := r.WithContext(store.AsPublic(r.Context()))
	token := tokenOf(r)
	valid, err := s.signedIn(r, token)
	switch {
	case err != nil:
		s.fail(w, r, err)
	case valid:
		return r.WithContext(site.SignedIn(r.Context()))
	case slices.Contains(withoutToken, r.URL.Path):
		return public
	case token != "":
		w.Header().Set("WWW-Authenticate", `Bearer realm="Lookout", error="invalid_token"`)
		refuse(w, r, http.StatusUnauthorized, "That token is not one of this instance's, or was revoked. Its operator makes one with 'lookout token create NAME'.")
	case s.Private && r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html"):
		w.Header().Set("Cache-Control", "no-store")
		http.Redirect(w, r, site.SignInFor(r), http.StatusSeeOther)
	case s.Private:
		w.Header().Set("WWW-Authenticate", `Bearer realm="Lookout"`)
		refuse(w, r, http.StatusUnauthorized, "This instance is private. Send a token from 'lookout token create NAME' in the header Authorization: Bearer.")
	case s.direct(r):
		return r
	default:
		return public
	}
	return nil
}

// tokenHeader carries a token where Authorization has something else, such as a claim's secret.
const tokenHeader = "Lookout-Token"

// signedIn goes by a request's token, or else by its browser's session.
func (s *server) signedIn(r *http.Request, token string) (bool, error) {
	switch session, err := r.Cookie(site.SessionCookie); {
	case r.URL.Path == "/healthz" || r.URL.Path == "/readyz":
	case token != "":
		return s.Store.Tokens.Valid(r.Context(), token)
	case err == nil:
		return s.Store.Tokens.ValidSession(r.Context(), session.Value, s.Now())
	}
	return false, nil
}

// tokenOf leaves alone a Bearer value that is no token.
func tokenOf(r *http.Request) string {
	scheme, value, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if value = strings.TrimSpace(value); strings.EqualFold(scheme, "Bearer") && strings.HasPrefix(value, store.TokenPrefix) {
		return value
	}
	return r.Header.Get(tokenHeader)
}

// direct reports a client on this machine, of an instance that is not known to be behind a proxy.
func (s *server) direct(r *http.Request) bool {
	peer := peerAddress(r)
	return fromThisMachine(r) && s.PublicURL == nil &&
		!slices.ContainsFunc(s.TrustedProxies, func(p netip.Prefix) bool { return p.Contains(peer) })
}

// keepFromSharedCaches sees that an answer to a token's holder reaches nobody else.
func keepFromSharedCaches(ctx context.Context, header http.Header) {
	if caching := header.Get("Cache-Control"); site.IsSignedIn(ctx) && caching != "no-store" {
		header.Set("Cache-Control", strings.TrimSuffix("private, "+strings.TrimPrefix(caching, "public, "), ", "))
	}
}
