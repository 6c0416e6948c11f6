package probe

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/probe/internal/wire"
	"github.com/mcplookout/lookout/probe/observation"
)

// discoverAuth reads the resource's and the authorization server's metadata after a challenge.
func (w *web) discoverAuth() {
	var challenged *reply
	shaken := false
	for _, rep := range w.replies {
		if rep.Supplementary {
			continue
		}
		if rep.Challenged() && (!shaken || rep.Step != observation.Discover) {
			challenged = rep
		} else if rep.Step == observation.Initialize && rep.succeeded() {
			challenged, shaken = nil, true // only discover was gated
		}
	}
	if challenged == nil || w.throttled {
		return
	}
	w.discoveringAuth = true
	defer func() { w.discoveringAuth = false }()

	var resource canon.Value
	if link, found := wire.ParseChallenges(challenged.Challenges).ResourceMetadata(); !found {
		resource = w.firstDocument(observation.ResourceMetadata, wellKnown(w.address, "oauth-protected-resource"), rootOf(w.address, "oauth-protected-resource"))
	} else if u := resolve(w.address, link); u != nil {
		resource = w.firstDocument(observation.ResourceMetadata, u)
	}

	if !resource.Exists() {
		// 2025-03-26 has no resource metadata, and looks on the server's own origin.
		w.firstDocument(observation.ServerMetadata, rootOf(w.address, "oauth-authorization-server"))
	} else if issuers := resource.Get("authorization_servers").Strings(); len(issuers) > 0 {
		if issuer, err := netguard.ParseURL(issuers[0]); err == nil {
			appended := &url.URL{Scheme: issuer.Scheme, Host: issuer.Host, Path: strings.TrimSuffix(issuer.Path, "/") + "/.well-known/openid-configuration"}
			w.firstDocument(observation.ServerMetadata, wellKnown(issuer, "oauth-authorization-server"), wellKnown(issuer, "openid-configuration"), appended)
		}
	}
}

// wellKnown puts a well-known name between a URL's host and its path.
func wellKnown(u *url.URL, name string) *url.URL {
	known := rootOf(u, name)
	known.RawPath = known.Path + strings.TrimSuffix(u.EscapedPath(), "/")
	known.Path += strings.TrimSuffix(u.Path, "/")
	return known
}

func rootOf(u *url.URL, name string) *url.URL {
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: "/.well-known/" + name}
}

// firstDocument tries the addresses in turn until one gives a document.
func (w *web) firstDocument(step observation.Step, addresses ...*url.URL) canon.Value {
	tried := map[string]bool{}
	for _, u := range addresses {
		if tried[u.String()] || w.throttled {
			continue
		}
		tried[u.String()] = true
		rep := w.begin(step)
		rep.URL = w.redact(u)
		if document := w.document(u, rep); document.Exists() {
			return document
		}
		if rep.hopeless() || rep.Failure == observation.OtherOrigin || w.over() {
			break
		}
	}
	return canon.Value{}
}

func (w *web) document(u *url.URL, rep *reply) canon.Value {
	if w.opts.Confined && netguard.Origin(u) != netguard.Origin(w.target) {
		rep.Failure = observation.OtherOrigin
		return canon.Value{}
	}
	if w.over() {
		rep.Failure = observation.Timeout
		return canon.Value{}
	}
	resp := w.fetch(httpRequest{http.MethodGet, u, http.Header{"Accept": {"application/json"}}, nil, w.opts.Budget.Discover}, rep)
	if resp == nil {
		return canon.Value{}
	}
	defer w.pool.release(resp)
	if resp.status != http.StatusOK {
		return canon.Value{}
	}
	b, err := w.open(resp, rep)
	var text []byte
	if err == nil && rep.Content == observation.JSON {
		if text, err = wire.NextJSON(b.Reader); errors.Is(err, io.EOF) && len(text) > 0 && resp.length < 0 {
			err = io.ErrUnexpectedEOF // nothing shows that the reply was meant to end here
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		rep.Failure = readFailure(err)
		return canon.Value{}
	}

	text, echoed := w.secrets.RemoveJSON(text)
	tree, limit := w.parse(text)
	if rep.Failure = limit; !isMetadata(tree) {
		return canon.Value{}
	}
	if rep.Body = w.keep(text); echoed {
		rep.note(observation.SecretEchoed)
	}
	return tree
}

// isMetadata tells a document, however defective, from what a catch-all route returns.
func isMetadata(tree canon.Value) bool {
	for _, field := range []string{"resource", "authorization_servers", "issuer", "authorization_endpoint", "token_endpoint"} {
		if tree.Get(field).Exists() {
			return true
		}
	}
	return false
}
