package site

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/mcplookout/lookout/server/claim"
)

// A claim's forms answer with a redirect to its page, so that Back and reload send nothing again.
// What that page needs goes in two cookies, whose path is the claim's own.
const (
	claimCookie, resultCookie = "claim", "result"
	claimOpenFor              = time.Hour
)

// openClaim is the claim that a browser has open. New is set until a form is sent, to show the secret.
type openClaim struct {
	Target, Secret string
	New            bool
}

// formResult says what a form did, unless there is a Refusal. It is shown once.
type formResult struct {
	Done    string
	Refusal *claim.Refusal
}

func (s *Site) toClaim(r *http.Request, status *claim.Status, open openClaim, result formResult) page {
	path := "/maintainers/claim/" + status.Token
	open.Target = status.EndpointURL
	return page{Redirect: path, Private: true, Cookies: []*http.Cookie{
		s.cookie(r, claimCookie, path, encodeCookie(open), claimOpenFor),
		s.cookie(r, resultCookie, path, encodeCookie(result), time.Minute),
	}}
}

func (s *Site) showClaim(r *http.Request) (page, error) {
	open := readCookie[openClaim](r, claimCookie)
	if open.Secret == "" {
		return notOpened("", &claim.Refusal{Reason: claim.WrongSecret,
			Message: "This browser does not have that claim open. A claim stays open for an hour, and needs cookies. Give its secret to return to it."})
	}
	view := claimView{Key: claim.Key{Target: open.Target, Secret: open.Secret}, formResult: readCookie[formResult](r, resultCookie)}
	var err error
	if view.Claim, err = s.Claims.Status(r.Context(), view.Key); err != nil {
		return notOpened(open.Target, err)
	}
	if open.New {
		view.Claim.Secret = open.Secret
	}
	p, err := s.claimPage(r.Context(), view)
	p.Cookies = []*http.Cookie{s.cookie(r, resultCookie, "/maintainers/claim/"+view.Claim.Token, "", -time.Second)}
	return p, err
}

func (s *Site) cookie(r *http.Request, name, path, value string, life time.Duration) *http.Cookie {
	return &http.Cookie{Name: name, Value: value, Path: path, MaxAge: int(life.Seconds()), HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: strings.HasPrefix(s.origin(r), "https:")}
}

func encodeCookie[T openClaim | formResult](value T) string {
	encoded, _ := json.Marshal(value) // neither type can fail
	return base64.RawURLEncoding.EncodeToString(encoded)
}

// readCookie gives the zero value for a cookie that is absent or malformed.
func readCookie[T openClaim | formResult](r *http.Request, name string) (value T) {
	if cookie, err := r.Cookie(name); err == nil {
		encoded, _ := base64.RawURLEncoding.DecodeString(cookie.Value)
		_ = json.Unmarshal(encoded, &value)
	}
	return value
}
