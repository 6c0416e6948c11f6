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

	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
)

// Budget bounds one run.
type Budget = check.Budget

// Options says what to look at, and how. Exactly one of URL and Command is needed.
type Options struct {
	// URL is an http or https endpoint.
	URL string
	// Header is sent to the URL's origin only. Its values are never recorded,
	// and are taken out of replies that echo them.
	Header http.Header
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

	// Profile is Bare unless set.
	Profile observation.Profile
	// Confined makes a run that calls no tool and never leaves the URL's origin.
	Confined bool
	// Avoid, if set, names URLs that get no request, even when the server redirects or links to one.
	Avoid func(*url.URL) bool
	// PublicURL is the observatory's address, which the User-Agent links to.
	PublicURL string
	// Budget overrides the limits in checks.json; a zero field keeps that limit.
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
	if !httpguts.ValidHeaderFieldValue(o.PublicURL) {
		return errors.New("the public URL has a control character")
	}
	for _, pair := range o.Env {
		if name, _, found := strings.Cut(pair, "="); !found || name == "" || strings.ContainsRune(pair, 0) {
			return errors.New("an environment variable must be written as NAME=value")
		}
	}
	b, usual := &o.Budget, check.Suite().Budget
	*b = Budget{
		Run: cmp.Or(b.Run, usual.Run), Discover: cmp.Or(b.Discover, usual.Discover),
		Start: cmp.Or(b.Start, usual.Start), Close: cmp.Or(b.Close, usual.Close),
		Requests: cmp.Or(b.Requests, usual.Requests), Pages: cmp.Or(b.Pages, usual.Pages),
		Redirects: cmp.Or(b.Redirects, usual.Redirects), Tools: cmp.Or(b.Tools, usual.Tools),
		ReplyBytes: cmp.Or(b.ReplyBytes, usual.ReplyBytes), RunBytes: cmp.Or(b.RunBytes, usual.RunBytes),
		Values: cmp.Or(b.Values, usual.Values),
	}
	// A shortened run must leave time for initialize after a silent discover.
	if b.Discover == usual.Discover {
		b.Discover = min(b.Discover, b.Run/3)
	}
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
