package site

import (
	"context"
	"net/http"
	"net/url"
	"strings"
)

// The paths at which a browser is given TokenCookie, and loses it.
const (
	SignInPath  = "/sign-in"
	SignOutPath = "/sign-out"
	TokenCookie = "lookout_token"
)

const cookieSeconds = 30 * 24 * 60 * 60

type signedInKey struct{}

// SignedIn marks the context of a request that had a valid token.
func SignedIn(ctx context.Context) context.Context {
	return context.WithValue(ctx, signedInKey{}, true)
}

// IsSignedIn reports that mark.
func IsSignedIn(ctx context.Context) bool { return ctx.Value(signedInKey{}) != nil }

// SignInFor returns the address of the sign-in page that leads back to a request's.
func SignInFor(r *http.Request) string {
	return SignInPath + "?next=" + url.QueryEscape(r.URL.RequestURI())
}

type signInPage struct {
	Next              string
	SignedIn, Refused bool
}

// nextPath is never on another site.
func nextPath(r *http.Request) string {
	next := r.FormValue("next")
	u, err := url.Parse(next)
	if err != nil || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.Contains(u.Path, `\`) {
		return "/"
	}
	return next
}

func showSignIn(r *http.Request) (page, error) {
	return page{Template: "sign_in", Title: "Sign in", Private: true, Data: signInPage{Next: nextPath(r), SignedIn: IsSignedIn(r.Context())}}, nil
}

func (s *Site) signIn(r *http.Request) (page, error) {
	token := strings.TrimSpace(r.PostFormValue("token"))
	valid, err := s.Ledger.Archive.Tokens.Valid(r.Context(), token)
	if !valid {
		return page{Template: "sign_in", Title: "Sign in", Status: http.StatusForbidden, Data: signInPage{Next: nextPath(r), Refused: true}}, err
	}
	return s.withToken(r, token, cookieSeconds, nextPath(r)), nil
}

func (s *Site) signOut(r *http.Request) (page, error) { return s.withToken(r, "", -1, "/"), nil }

func (s *Site) withToken(r *http.Request, token string, seconds int, next string) page {
	return page{Redirect: next, Private: true, Cookies: []*http.Cookie{{Name: TokenCookie, Value: token, Path: "/", MaxAge: seconds,
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(s.origin(r), "https:")}}}
}
