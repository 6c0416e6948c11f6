package site

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mcplookout/lookout/store"
)

// The paths at which a browser is given SessionCookie, and loses it.
const (
	SignInPath    = "/sign-in"
	SignOutPath   = "/sign-out"
	SessionCookie = "lookout_session"
)

const sessionLife = 30 * 24 * time.Hour

type signedInKey struct{}

// SignedIn marks the context of a request that had a valid token or session.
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
	session, err := s.Ledger.Archive.Tokens.BeginSession(r.Context(), strings.TrimSpace(r.PostFormValue("token")), s.Ledger.Now().Add(sessionLife))
	if errors.Is(err, store.ErrNotFound) {
		return page{Template: "sign_in", Title: "Sign in", Status: http.StatusForbidden, Data: signInPage{Next: nextPath(r), Refused: true}}, nil
	} else if err != nil {
		return page{}, err
	}
	return s.withSession(r, session, int(sessionLife.Seconds()), nextPath(r)), nil
}

func (s *Site) signOut(r *http.Request) (_ page, err error) {
	if cookie, missing := r.Cookie(SessionCookie); missing == nil && IsSignedIn(r.Context()) {
		err = s.Ledger.Archive.Tokens.EndSession(r.Context(), cookie.Value)
	}
	return s.withSession(r, "", -1, "/"), err
}

func (s *Site) withSession(r *http.Request, session string, seconds int, next string) page {
	return page{Redirect: next, Private: true, Cookies: []*http.Cookie{{Name: SessionCookie, Value: session, Path: "/", MaxAge: seconds,
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(s.origin(r), "https:")}}}
}
