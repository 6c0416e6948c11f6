package track

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/internal/reference"
	"github.com/mcplookout/lookout/store"
)

const maxHeaders, maxHeader = 32, 4096

// placeholder stands for a reference while a URL is checked. It is a plain word.
const placeholder = "reference"

// withoutReferences returns the URL as it is stored and shown, and the URL as it is checked for
// secrets that are written out, which lacks the query's pairs and the user that references stand for.
func withoutReferences(written string) (shown, literal *url.URL, err error) {
	if _, err := reference.Anchor(written, ""); err != nil {
		return nil, nil, err
	}
	shown, err = netguard.ParseURL(reference.Replace(written, redact.Echoed))
	if literal, _ = netguard.ParseURL(reference.Replace(written, placeholder)); err != nil || literal == nil || literal.Host != shown.Host {
		return nil, nil, errors.New("write out the URL's scheme, host and port; a reference can stand in its path, query or password")
	}
	if password, set := literal.User.Password(); password == placeholder || !set && literal.User.Username() == placeholder {
		literal.User = nil
	}
	literal.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(literal.RawQuery, "&"), func(pair string) bool {
		return strings.HasSuffix(pair, "="+placeholder)
	}), "&")
	shown.User = nil
	return shown, literal, nil
}

// literal is the part of a valid request's URL that no reference stands for.
func (r Request) literal(address *url.URL) *url.URL {
	if !reference.In(r.URL) {
		return address
	}
	_, literal, _ := withoutReferences(r.URL)
	return literal
}

// credentials returns what the request itself names, or nil. No error quotes a value.
func (r Request) credentials() (_ *store.Credentials, err error) {
	var c store.Credentials
	if reference.In(r.URL) {
		if c.URL, err = reference.Anchor(strings.TrimSpace(r.URL), r.Dir); err != nil {
			return nil, err
		}
	}
	if len(r.Headers) > maxHeaders {
		return nil, fmt.Errorf("there are over %d headers", maxHeaders)
	}
	for _, header := range r.Headers {
		if header, err = r.checkHeader(header); err != nil {
			return nil, err
		}
		c.Headers = append(c.Headers, header)
	}
	switch c.Login = r.Login != nil && *r.Login; {
	case c.URL == "" && c.Headers == nil && !c.Login:
		return nil, nil
	case r.X402 || !strings.Contains(r.URL, "://"):
		return nil, errors.New("headers, references and logins are for an MCP server's URL")
	case c.Login && hasAuthorization(&c):
		return nil, errors.New("give an Authorization header or a login, not both")
	}
	return &c, nil
}

func hasAuthorization(c *store.Credentials) bool {
	return c != nil && slices.ContainsFunc(c.Headers, func(header string) bool { return strings.HasPrefix(header, "Authorization:") })
}

func (r Request) checkHeader(header string) (string, error) {
	name, value, found := strings.Cut(header, ":")
	name, value = http.CanonicalHeaderKey(strings.TrimSpace(name)), strings.TrimSpace(value)
	switch {
	case !found || !httpguts.ValidHeaderFieldName(name):
		return "", errors.New("write a header as 'Authorization: Bearer ${TOKEN}', in single quotes")
	case len(header) > maxHeader || !httpguts.ValidHeaderFieldValue(value):
		return "", fmt.Errorf("the %.64s header has a control character, or over %d bytes", name, maxHeader)
	case value == "":
		return "", fmt.Errorf("the %s header has no value; in a shell, put it in single quotes", name)
	case slices.Contains([]string{"Content-Length", "Transfer-Encoding", "Connection", "Upgrade", "Expect"}, name):
		return "", fmt.Errorf("the probe sets the %s header itself; leave it out", name)
	}
	value, err := reference.Anchor(value, r.Dir)
	if err != nil {
		return "", fmt.Errorf("the %s header: %w", name, err)
	}
	literal := reference.Replace(value, " ")
	if !r.NotSecret && (redact.MayHoldSecret(literal) || literal == value && redact.SecretHeader(name)) {
		return "", fmt.Errorf("the %s header seems to hold a secret, which would be stored; write ${NAME} or ${file:PATH} in its place "+
			"(in a shell, within single quotes), or add --not-secret if anyone may know it", name)
	}
	return name + ": " + value, nil
}

// choices returns what a valid request makes of a listing's. One that is tracked already keeps what
// the request does not mention, unless the request is declared, and so says all.
func (b *Batch) choices(ctx context.Context, request Request, tracked *Tracked) (*store.Tracking, error) {
	named, err := request.credentials()
	if err != nil {
		return nil, err
	}
	var before store.Tracking
	if tracked.Already {
		stored, err := b.archive.Listings.TrackedAs(ctx, tracked.Ref)
		if before = stored.Tracking; err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	chosen, had := before, cmp.Or(before.Credentials, new(store.Credentials))
	if request.Name == "" && named != nil && named.URL != had.URL && had.URL != "" {
		return nil, inUse(tracked.Ref, had.URL)
	}
	if request.Declared {
		chosen, named = store.Tracking{Declared: true}, cmp.Or(named, new(store.Credentials))
	}
	if named != nil {
		chosen.Credentials, named.Login = named, named.Login || had.Login
	}
	if chosen.Interval = cmp.Or(request.Interval, chosen.Interval); request.Login != nil {
		chosen.NoLogin = !*request.Login
	}
	logins := request.Logins
	if request.X402 {
		logins = nil
	}
	if err := followLogin(&chosen, tracked.URL, logins); err != nil {
		return nil, err
	}
	if request.Public != nil {
		chosen.Public = *request.Public
	} else if before.Credentials == nil && chosen.Credentials != nil {
		chosen.Public = false // that was said of what anyone is shown
	}
	tracked.Credentials = chosen.Credentials
	return &chosen, nil
}

// networkOf is empty unless the address itself tells.
func networkOf(address *url.URL) store.Network {
	switch internal, known := netguard.IsInternal(address.Hostname()); {
	case internal:
		return store.Internal
	case known || address.Scheme != "http" && address.Scheme != "https":
		return store.Internet
	}
	return ""
}

// replaces reports whether a request moves a listing of its own config file to another URL.
func (b *Batch) replaces(ctx context.Context, request Request) bool {
	if !request.Declared {
		return false
	}
	before, err := b.archive.Listings.TrackedAs(ctx, request.Name)
	return err == nil && before.Tracking.Declared
}

// labelled returns the ref for an entry of a client config, or "" if it must be made from the URL.
func (b *Batch) labelled(ctx context.Context, label string, address *url.URL) (string, error) {
	if ref, err := trackedAs(ctx, b.archive, store.MCP, address.String()); ref != "" || err != nil {
		return ref, err
	}
	plain := func(text string) string { return strings.Join(strings.FieldsFunc(text, unusual), "-") }
	if validateName(label) != nil {
		label = plain(address.Hostname()) + "/" + plain(label)
	}
	_, added := b.urls[label]
	if _, taken := holds(ctx, b.archive, store.MCP, Tracked{Ref: label, URL: address.String()}); added || taken != nil || validateName(label) != nil {
		label = ""
	}
	return label, nil
}
