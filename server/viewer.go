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
	w.Header().Set("Vary", "Authorization, Cookie")
	public := r.WithContext(store.AsPublic(r.Context()))
	token, inHeader := tokenOf(r)
	var valid bool
	if token != "" && r.URL.Path != "/healthz" && r.URL.Path != "/readyz" {
		var err error
		if valid, err = s.Store.Tokens.Valid(r.Context(), token); err != nil {
			s.fail(w, r, err)
			return nil
		}
	}
	switch {
	case valid:
		return r.WithContext(site.SignedIn(r.Context()))
	case slices.Contains(withoutToken, r.URL.Path):
		return public
	case inHeader:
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

// tokenOf leaves alone a Bearer value that is no token, such as a claim's secret.
func tokenOf(r *http.Request) (token string, inHeader bool) {
	scheme, value, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if value = strings.TrimSpace(value); strings.EqualFold(scheme, "Bearer") && strings.HasPrefix(value, store.TokenPrefix) {
		return value, true
	}
	if cookie, err := r.Cookie(site.TokenCookie); err == nil {
		return cookie.Value, false
	}
	return "", false
}

// direct reports a client on this machine. A reverse proxy here makes every client look like one, and so does a rebound name.
func (s *server) direct(r *http.Request) bool {
	peer := peerAddress(r)
	return fromThisMachine(r) && s.PublicURL == nil && s.hosts.accept(r.Host) &&
		!slices.ContainsFunc(s.TrustedProxies, func(p netip.Prefix) bool { return p.Contains(peer) })
}

// keepFromSharedCaches sees that an answer to a token's holder reaches nobody else.
func keepFromSharedCaches(ctx context.Context, header http.Header) {
	if caching := header.Get("Cache-Control"); site.IsSignedIn(ctx) && caching != "no-store" {
		header.Set("Cache-Control", strings.TrimSuffix("private, "+strings.TrimPrefix(caching, "public, "), ", "))
	}
}
