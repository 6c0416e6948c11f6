package probe

import (
	"bytes"
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/probe/internal/diagnose"
	"github.com/mcplookout/lookout/probe/observation"
)

// web is a run over HTTP.
type web struct {
	*run
	policy netguard.Policy
	pool   pool
	trace  *httptrace.ClientTrace
	// target is the URL that was given, and address where redirects have led.
	target, address *url.URL
	// discoveringAuth is set while auth documents are fetched, which may be on other hosts.
	discoveringAuth bool

	// session is the id to send, and sessions are all that must be ended.
	session  string
	sessions []session

	// stream is set once the server has turned out to speak HTTP+SSE.
	stream        *stream
	streamsOpened int
}

func (r *run) overHTTP() error {
	target, err := netguard.ParseURL(r.opts.URL)
	if err != nil {
		return err
	}
	r.record.Credentials = len(r.opts.Header) > 0 || redact.HasCredential(target)
	if user := target.User; user != nil && r.opts.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		r.opts.Header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	r.secrets.AddHeader(r.opts.Header)
	r.secrets.AddURL(target)
	for _, secret := range r.opts.Secrets {
		r.secrets.AddCredential(secret)
		if decoded, err := url.PathUnescape(secret); err == nil {
			r.secrets.AddCredential(decoded)
		}
	}
	target.User = nil

	w := &web{run: r, target: target, address: target, policy: netguard.Policy{Allow: r.opts.Allow}, trace: httptrace.ContextClientTrace(r.ctx)}
	if r.opts.Trusted {
		w.policy = w.policy.Trusting(target)
	}
	r.link, r.record.Target = w, w.redact(target)
	defer w.pool.closeAll()
	defer w.closeStream()
	defer w.endSessions()
	r.converse()
	w.discoverAuth()
	return nil
}

// redact returns a URL as it may be recorded.
func (w *web) redact(u *url.URL) string {
	clean := *u
	if path := w.secrets.Remove(u.Path); path != u.Path {
		clean.Path, clean.RawPath = path, ""
	}
	return printable(redact.RecordedURL(&clean), 2048)
}

// printable keeps a header's text within what the canonical form carries unchanged.
func printable(text string, limit int) string {
	return strings.Map(func(r rune) rune {
		if r > '~' || r < ' ' && r != '\t' {
			return '?'
		}
		return r
	}, text[:min(len(text), limit)])
}

// httpRequest is a request before redirects.
type httpRequest struct {
	method  string
	url     *url.URL
	header  http.Header
	body    []byte
	timeout time.Duration
}

// fetch sends a request, follows the redirects that may be followed, and records
// the outcome in rep. Unless it returns nil, the caller must release the response.
func (w *web) fetch(req httpRequest, rep *reply) *response {
	for first := true; ; first = false {
		if first && w.avoids(req.url) {
			rep.Failure = observation.AddressRefused
			return nil
		}
		// Pages have a budget of their own. Enough is held back to end every session.
		if !rep.Step.IsList() || !first {
			if w.requests+len(w.sessions) >= w.limits.Requests {
				rep.Failure = observation.TooManyRequests
				return nil
			}
			w.requests++
		}
		resp, failure := w.roundTrip(w.build(req), req.timeout, rep.Step != observation.Call)
		if rep.Failure = failure; failure != "" {
			return nil
		}
		location := resp.header.Get("Location")
		if location == "" || !slices.Contains([]int{301, 302, 303, 307, 308}, resp.status) {
			w.recordHead(resp, rep)
			return resp
		}
		w.pool.release(resp)
		if req.url = w.follow(req.url, resp.status, location, rep); req.url == nil {
			rep.Status, rep.Millis = resp.status, millisSince(resp.sent)
			return nil
		}
	}
}

func (w *web) avoids(u *url.URL) bool { return w.opts.Avoid != nil && w.opts.Avoid(u) }

func (w *web) build(req httpRequest) *http.Request {
	built := &http.Request{Method: req.method, URL: req.url, Host: req.url.Host, Header: req.header.Clone()}
	built.Header["User-Agent"] = []string{w.opts.UserAgent}
	built.Header["Accept-Encoding"] = []string{"gzip"}
	if req.body != nil {
		built.ContentLength = int64(len(req.body))
		built.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(req.body)), nil }
		built.Body, _ = built.GetBody()
	}
	if !w.discoveringAuth && netguard.Origin(req.url) == netguard.Origin(w.target) {
		for name, values := range w.opts.Header {
			if built.Header[name] = values; name == "Host" {
				built.Host = values[0]
			}
		}
	}
	return built
}

// follow records a redirect, and returns its destination if it may be followed.
func (w *web) follow(from *url.URL, status int, location string, rep *reply) *url.URL {
	hop := observation.Redirect{Status: status, From: w.redact(from)}
	to := resolve(from, location)
	if to != nil {
		hop.To = w.redact(to)
	}
	switch {
	case to == nil, hop.LeavesOrigin(), hop.Upgrades() && w.opts.Confined:
		rep.Failure, to = observation.RedirectUnfollowed, nil
	case w.avoids(to):
		rep.Failure, to = observation.AddressRefused, nil
	case len(rep.Redirects) >= w.limits.Redirects:
		rep.Failure, to = observation.TooManyRedirects, nil
	case hop.Upgrades() && w.opts.Trusted && netguard.Origin(from) == netguard.Origin(w.target):
		w.policy = w.policy.Trusting(to)
	}
	hop.Followed = to != nil
	rep.Redirects = append(rep.Redirects, hop)
	return to
}

// resolve returns the http or https URL that a server's reference leads to, or nil.
func resolve(base *url.URL, reference string) *url.URL {
	escaper := strings.NewReplacer(" ", "%20", "{", "%7B", "}", "%7D")
	joined, err := base.Parse(escaper.Replace(strings.TrimSpace(reference)))
	if err != nil {
		return nil
	}
	joined.User = nil
	normal, err := netguard.ParseURL(joined.String())
	if err != nil {
		return nil
	}
	return normal
}

// recordHead keeps the few headers that matter and do not change between runs.
func (w *web) recordHead(resp *response, rep *reply) {
	rep.Status, rep.Millis = resp.status, millisSince(resp.sent)
	switch resp.status {
	case http.StatusUnauthorized, http.StatusForbidden:
		values := resp.header.Values("Www-Authenticate")
		if renamed := resp.header.Values("X-Amzn-Remapped-Www-Authenticate"); len(values) == 0 && len(renamed) > 0 {
			values = renamed
			rep.note(observation.RenamedChallenge)
		}
		for _, value := range values[:min(len(values), 8)] {
			if len(value) > 8192 {
				value, _, _ = strings.Cut(value, " ") // cut anywhere else, it would look malformed
			}
			scrubbed := w.secrets.Remove(value)
			if scrubbed != value {
				rep.note(observation.SecretEchoed)
			}
			rep.Challenges = append(rep.Challenges, printable(scrubbed, 8192))
		}
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		rep.RetryAfter = diagnose.RetryAfter(resp.header, w.opts.Now())
	}
	if resp.header.Get("Cf-Mitigated") != "" || resp.header.Get("X-Amzn-Waf-Action") != "" || resp.header.Get("X-Vercel-Mitigated") != "" || resp.header.Get("Sg-Captcha") != "" {
		rep.note(observation.BotChallenge)
	}
	w.throttled = w.throttled || rep.Throttled()
}
