package probe

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/probe/observation"
)

// Budget is what a run may take. A zero field stands for the figure in checks.json,
// which holds the other limits too. Results' messages always quote that file.
type Budget struct {
	// Run bounds the whole run.
	Run time.Duration
	// Discover bounds the wait for server/discover, a notification or an auth document.
	Discover time.Duration
	// Start is the time for a stdio server's first answer, after which Run begins.
	Start time.Duration
	// Close is the time for ending sessions and processes, even after Run is spent.
	Close time.Duration
	// RunBytes lowers the limit on the decoded bytes of all replies. It cannot raise it.
	RunBytes int
}

// Options says what to probe, and how. Exactly one of URL and Command is needed.
type Options struct {
	// URL is an http or https endpoint.
	URL string
	// Header is sent to the URL's origin only. Its values are never recorded,
	// and are taken out of replies that echo them.
	Header http.Header
	// Tokens, if set, gives a bearer token that is sent as Header is, unless that has an Authorization.
	// If the server refuses the token and a renewed one, Run fails with ErrLoginNeeded.
	Tokens TokenSource
	// Secrets are values within the URL or a header. They too are taken out of the record.
	Secrets []string
	// Trusted lets the URL's origin be a loopback or private address. It is for
	// a URL that the operator typed.
	Trusted bool
	// Allow lists non-public ranges that the URL, and the auth metadata that it
	// links to, may lead to. Link-local addresses are never contacted.
	Allow []netip.Prefix
	// Roots are the certificate authorities to trust; nil means the system's.
	Roots *x509.CertPool

	// Command is a stdio server's program and arguments. No shell reads them.
	Command []string
	// Env holds NAME=value pairs, added to a minimal environment.
	Env []string
	// Dir is the command's working folder; "" means ours.
	Dir string
	// Launcher, if set, starts the server. Command and Env then only name it, and say which values
	// are secrets.
	Launcher Launcher

	// Profile is Bare unless set.
	Profile observation.Profile
	// Confined makes a run that calls no tool and never leaves the URL's origin.
	Confined bool
	// Avoid, if set, names URLs that get no request, even when the server redirects or links to one.
	Avoid func(*url.URL) bool
	// UserAgent tells the server who is looking; "" means Lookout-Probe and its version.
	UserAgent string
	// Budget gives the run other limits than the usual ones.
	Budget Budget
	// Now dates the observation and judges certificates; nil means time.Now.
	// Deadlines always follow the real clock.
	Now func() time.Time
}

// complete validates the options and fills in the defaults.
func (o *Options) complete() error {
	if (o.URL == "") == (len(o.Command) == 0) {
		return errors.New("give either a URL or a command to probe")
	}
	if o.Profile = cmp.Or(o.Profile, observation.Bare); o.Profile != observation.Bare && o.Profile != observation.Full {
		return fmt.Errorf("there is no client profile %q; use bare or full", o.Profile)
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.UserAgent = cmp.Or(o.UserAgent, netguard.UserAgent("")); !httpguts.ValidHeaderFieldValue(o.UserAgent) {
		return errors.New("the user agent has a control character")
	}
	for _, pair := range o.Env {
		if name, _, found := strings.Cut(pair, "="); !found || name == "" || strings.ContainsRune(pair, 0) {
			return errors.New("an environment variable must be written as NAME=value")
		}
	}
	b, usual := &o.Budget, suite.Defined().Budget
	if min(b.Run, b.Discover, b.Start, b.Close) < 0 || b.RunBytes < 0 {
		return errors.New("a figure in the budget is negative")
	}
	b.Run, b.Start, b.Close = cmp.Or(b.Run, usual.Run.Duration()), cmp.Or(b.Start, usual.Start.Duration()), cmp.Or(b.Close, usual.Close.Duration())
	b.RunBytes = min(cmp.Or(b.RunBytes, usual.RunBytes), usual.RunBytes)
	// A shortened run must leave time for initialize after a silent discover.
	b.Discover = cmp.Or(b.Discover, min(usual.Discover.Duration(), b.Run/3))
	return o.completeHeader()
}

// completeHeader replaces Header by a checked copy. Its errors quote no value.
func (o *Options) completeHeader() error {
	given := o.Header
	o.Header = make(http.Header, len(given))
	for name, values := range given {
		if !httpguts.ValidHeaderFieldName(name) {
			return errors.New(`a header's name is not valid; write headers like "Authorization: Bearer TOKEN"`)
		}
		switch name = http.CanonicalHeaderKey(name); name {
		case "Content-Length", "Transfer-Encoding", "Connection", "Upgrade", "Expect":
			return fmt.Errorf("the probe sets the %s header itself; leave it out", name)
		}
		for _, value := range values {
			if value = strings.TrimSpace(value); !httpguts.ValidHeaderFieldValue(value) {
				return fmt.Errorf("the value of the %s header has a line break or control character", name)
			}
			o.Header.Add(name, value)
		}
	}
	return nil
}
