package lock

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
)

// loginCredential stands among a locked server's credentials for a login. No header or variable has such a name.
const loginCredential = "lookout login"

// The reasons for which a login did not open a server.
const (
	loginNeeded      = "login_needed"
	loginUnavailable = "login_unavailable"
)

func (s *lockedServer) usesLogin() bool { return slices.Contains(s.Credentials, loginCredential) }

// auditsWithLogin is false for a server that was seen without one, since it may list more to a login.
func (s *lockedServer) auditsWithLogin() bool { return s.usesLogin() || !s.seen() }

// flagCredentials are those that need --use-credentials.
func (s *lockedServer) flagCredentials() []string {
	return slices.DeleteFunc(slices.Clone(s.Credentials), func(name string) bool { return name == loginCredential })
}

// addLogin gives the access the user's login for its URL, unless the entry's own header takes its place.
func (p *project) addLogin(a *access, may consent, locked lockedServer) *obstacle {
	// With a Host of its own, an entry could have the token sent to another site at the same address.
	if a.options.URL == "" || a.options.Header.Get("Authorization") != "" || a.options.Header.Get("Host") != "" {
		return nil
	}
	if may.login && p.Logins != nil {
		a.options.Tokens, _ = p.Logins.Tokens(a.options.URL) // the probe says what is wrong with a URL
	}
	switch {
	case a.options.Tokens != nil:
		a.credentials = slices.Sorted(slices.Values(append(a.credentials, loginCredential)))
	case locked.usesLogin():
		return &obstacle{reason: loginNeeded, message: "it was locked with a login, and there is none here"}
	}
	return nil
}

// tokenObstacle is for a run that gave no observation, which with a login is the token's fault and not the server's.
func (a *access) tokenObstacle(err error) *obstacle {
	reason := loginUnavailable
	if errors.Is(err, probe.ErrLoginNeeded) {
		reason = loginNeeded
	}
	return &obstacle{reason: reason, message: a.values.Remove(err.Error())}
}

// refusal says how the server turned away the credentials, if it did. Such a run says nothing of the server.
func (a *access) refusal(seen *observation.Observation, r *reading, locked lockedServer) *obstacle {
	const refused = "credentials_refused"
	state, keyInURL := r.report.Facts.Availability, a.keyInURL()
	sentAll := len(a.options.Header) > 0 && len(a.withheld) == 0
	openedBefore := len(locked.Credentials) > 0 && !locked.Gated || keyInURL && locked.Surface != nil
	switch why := check.KeyMayBeDead(seen, state, keyInURL, sentAll || a.options.Tokens != nil); {
	case r.obstacle == nil:
	case why != "":
		return &obstacle{reason: refused, message: "it " + why}
	case !r.gated() && (a.options.URL == "" || !check.RefusesCredentials(seen, state)):
	case a.options.Tokens != nil:
		return &obstacle{reason: loginNeeded, message: "it refuses the login's token; " + probe.ErrLoginNeeded.Error()}
	case sentAll || openedBefore:
		return &obstacle{reason: refused, message: "it did not accept the credentials"}
	}
	return nil
}

// keyInURL goes by the URL's looks, and by where its variables stand.
func (a *access) keyInURL() bool {
	u, err := url.Parse(a.options.URL)
	if err != nil {
		return false
	}
	return redact.MayHoldKey(a.options.URL) || slices.Contains(a.credentials, "url") &&
		slices.ContainsFunc(a.resolver.Resolved(), func(value string) bool { return value != "" && strings.Contains(u.RequestURI(), value) })
}
