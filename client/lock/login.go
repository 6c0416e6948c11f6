package lock

import (
	"errors"
	"slices"

	"github.com/mcplookout/lookout/probe"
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
	if a.options.URL == "" || a.options.Header.Get("Authorization") != "" {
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
