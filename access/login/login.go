package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
)

const (
	offlineAccess = "offline_access"
	// maxAttempts bounds the logins for a server that asks for more each time that it sees a token.
	maxAttempts = 3
)

// Request says how to log in. What it leaves empty is taken from the last login for the URL.
type Request struct {
	URL string
	// Scopes, if any, are asked for in place of those that the server names.
	Scopes []string
	// Issuer, if set, is the only authorization server to use.
	Issuer string
	// ClientID names a registered client, which may have a secret or a private key in PEM form.
	ClientID, ClientSecret, ClientKey string
	// ClientMetadata is the URL of a client ID metadata document.
	ClientMetadata string
	// ClientCredentials logs in as the client itself, with no person.
	ClientCredentials bool
	// RedirectURL is a loopback address; by default any free port serves.
	RedirectURL string
	NoKeyring   bool
	// Allow lists private ranges that a public server's authorization server may be in.
	Allow []netip.Prefix

	// Asking is told of each request for a token, before it is made.
	Asking func(Info)
	// Approve sends a person to the approval's URL. It may block until ctx ends; an error ends the login.
	Approve func(ctx context.Context, approval *Approval) error
}

// choices are the parts of a Request that logging in again repeats. Forgetting them would widen the
// scopes, or lose a client that was registered by hand.
type choices struct {
	Scopes         []string       `json:"scopes,omitempty"`
	OwnClient      bool           `json:"own_client,omitempty"`
	Issuer         string         `json:"issuer,omitempty"`
	ClientMetadata string         `json:"client_metadata,omitempty"`
	RedirectURL    string         `json:"redirect_url,omitempty"`
	NoKeyring      bool           `json:"no_keyring,omitempty"`
	Allow          []netip.Prefix `json:"allow,omitempty"`
}

// Result is a login that was kept.
type Result struct {
	Info
	// Report is of a run with the new token.
	Report check.Report
}

// flow is one login in progress.
type flow struct {
	Request
	target *url.URL
	// url is the target as it may be shown.
	url string
	web *http.Client
	// guessed says that there was no metadata, and the endpoints are the defaults of 2025-03-26.
	guessed bool
}

// Login obtains a token and keeps it, unless the server refuses it. On failure an earlier login stays.
func (s *Store) Login(ctx context.Context, request Request) (*Result, error) {
	target, err := secureURL(request.URL)
	if err != nil {
		return nil, err
	}
	if target.User != nil {
		return nil, errors.New("the URL has a user name, which is sent in place of a token; leave it out")
	}
	f, path := &flow{Request: request, target: target, url: redact.URL(target.String())}, s.path(target)
	// Nobody should go through a browser for a token that cannot be kept.
	err = s.locked(ctx, path, func() error {
		earlier, err := s.load(ctx, path)
		if earlier != nil {
			f.repeat(earlier)
		} else if errors.Is(err, errors.ErrUnsupported) {
			return err
		}
		return nil
	})
	if err = cmp.Or(err, f.validate()); err != nil {
		return nil, err
	}
	r, report, err := f.run(ctx)
	if err != nil {
		return nil, err
	}
	if !f.NoKeyring {
		r.Key = s.newKey(ctx)
	}
	err = s.locked(ctx, path, func() error {
		earlier, _ := read(path)
		err := s.save(ctx, path, *r)
		if err == nil && earlier != nil {
			s.dropKey(ctx, earlier.Key)
		}
		return err
	})
	if err != nil {
		s.dropKey(ctx, r.Key)
		return nil, err
	}
	r.Keyring = r.Key != ""
	return &Result{r.Info, report}, nil
}

func (f *flow) repeat(earlier *record) {
	was := earlier.Choices
	if len(f.Scopes) == 0 {
		f.Scopes = was.Scopes
	}
	if len(f.Allow) == 0 {
		f.Allow = was.Allow
	}
	f.NoKeyring = f.NoKeyring || was.NoKeyring
	if f.ClientID != "" && f.ClientID != earlier.Client.ID || f.ClientMetadata != "" {
		return
	}
	f.Issuer, f.ClientMetadata, f.RedirectURL = cmp.Or(f.Issuer, was.Issuer), was.ClientMetadata, cmp.Or(f.RedirectURL, was.RedirectURL)
	// A client and its secret belong to one issuer, whichever the server names today.
	if was.OwnClient && sameIssuer(f.Issuer, earlier.Issuer) {
		if f.ClientID == "" {
			f.ClientID, f.ClientCredentials = earlier.Client.ID, f.ClientCredentials || earlier.Grant == clientCredentials
		}
		if f.ClientSecret == "" && f.ClientKey == "" {
			f.ClientSecret, f.ClientKey = earlier.Secrets.ClientSecret, earlier.Secrets.ClientKey
		}
	}
}

func (f *flow) validate() error {
	if f.ClientID == "" {
		f.ClientSecret = "" // it is in the environment for another server
	}
	switch {
	case f.ClientID == "" && (f.ClientCredentials || f.ClientKey != ""):
		return errors.New("--client-credentials and --client-key need a --client-id")
	case f.ClientCredentials && f.ClientSecret == "" && f.ClientKey == "":
		return errors.New("--client-credentials needs the client's secret in LOOKOUT_CLIENT_SECRET, or its --client-key")
	case !slices.Equal(scopesIn(f.Scopes...), union([]string{}, strings.Fields(strings.Join(f.Scopes, " ")))):
		return fmt.Errorf("--scope takes up to %d words of printable ASCII", maxScopes)
	}
	if f.ClientMetadata != "" {
		if address, err := netguard.ParseURL(f.ClientMetadata); err != nil || address.Scheme != "https" || address.Path == "/" {
			return errors.New("--client-metadata takes an https URL with a path, such as https://example.com/lookout.json")
		}
	}
	if f.ClientKey != "" {
		_, _, err := parseKey(f.ClientKey)
		return err
	}
	return nil
}

// run logs in, and tries the token. It goes round again only if the server then asks for something new.
func (f *flow) run(ctx context.Context) (*record, check.Report, error) {
	asked, err := f.firstChallenge(ctx)
	if err != nil {
		return nil, check.Report{}, err
	}
	var r *record
	for range maxAttempts {
		at, err := f.discover(ctx, asked)
		if err != nil {
			return nil, check.Report{}, err
		}
		next := f.prepare(at, r)
		if r != nil && next.Issuer == r.Issuer && len(next.Requested) == len(r.Requested) {
			break
		}
		r = next
		if err := f.obtain(ctx, at, r); err != nil {
			return nil, check.Report{}, err
		}
		seen, err := f.probe(ctx, http.Header{"Authorization": {"Bearer " + r.Secrets.Access}})
		if err != nil {
			return nil, check.Report{}, err
		}
		if seen.Challenge() == nil {
			return r, check.Run(seen, nil), nil
		}
		asked = parseChallenge(seen.Challenge().Challenges)
	}
	why := ""
	if len(asked.scopes) > 0 {
		why = "; it asks for the scopes " + strings.Join(asked.scopes, " ")
	}
	return nil, check.Report{}, fmt.Errorf("%s refuses the token that %s gave, so nothing was kept%s", f.url, shown(r.Issuer), why)
}

// prepare starts the record of an attempt. The scopes of the attempt before it, if any, are kept.
func (f *flow) prepare(at *authority, before *record) *record {
	r := &record{
		Info:     Info{URL: f.url, Issuer: at.Issuer, Grant: authorizationCode, LoggedIn: time.Now().UTC().Truncate(time.Second)},
		Resource: at.resource, TokenEndpoint: at.TokenEndpoint, RevocationEndpoint: at.RevocationEndpoint, Requested: at.scopes,
	}
	if len(f.Scopes) > 0 {
		r.Requested = scopesIn(f.Scopes...)
	} else if before != nil && before.Issuer == at.Issuer {
		r.Requested = union(before.Requested, at.scopes)
	}
	if f.ClientCredentials {
		r.Grant = clientCredentials
	} else if len(r.Requested) > 0 && slices.Contains(at.ScopesSupported, offlineAccess) {
		// Alone, it would take the place of the scopes that the issuer gives by default.
		r.Requested = union(r.Requested, []string{offlineAccess})
	}
	if f.ClientID != "" {
		f.Issuer = at.Issuer
	}
	r.Scopes = append([]string{}, r.Requested...)
	r.Choices = choices{f.Scopes, f.ClientID != "", f.Issuer, f.ClientMetadata, f.RedirectURL, f.NoKeyring, f.Allow}
	return r
}

func (f *flow) obtain(ctx context.Context, at *authority, r *record) error {
	if f.Asking != nil {
		f.Asking(r.Info)
	}
	if r.Grant == authorizationCode {
		return f.authorize(ctx, at, r)
	}
	if err := f.identify(ctx, at, "", r); err != nil {
		return err
	}
	return r.obtain(ctx, f.web, r.machineGrant())
}

// firstChallenge asks as a client without a token would, and learns whether the server is a private one.
func (f *flow) firstChallenge(ctx context.Context) (challenge, error) {
	var private, other atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{ConnectDone: func(_, address string, err error) {
		if peer, _ := netip.ParseAddrPort(address); err == nil && (netguard.Policy{}).Check("", peer.Addr()) != nil {
			private.Store(true)
		} else if err == nil {
			other.Store(true)
		}
	}})
	seen, err := f.probe(traced, nil)
	if err != nil {
		return challenge{}, err
	}
	if seen.LocalFault() && seen.ProxyFault != "" {
		return challenge{}, errors.New(seen.ProxyFault)
	}
	internal := private.Load() && !other.Load() || (netguard.Policy{}).CheckURL(f.target) != nil
	f.web = reach{netguard.Policy{Allow: f.Allow}.Trusting(f.target), internal}.client()
	if refusal := seen.Challenge(); refusal != nil {
		return parseChallenge(refusal.Challenges), nil
	}
	if !slices.ContainsFunc(seen.Exchanges, func(x observation.Exchange) bool {
		return x.Status >= 200 && x.Status < 300 || x.Status == http.StatusForbidden
	}) {
		report := check.Run(seen, nil)
		if certificate := report.Result(check.TLSCertificate); certificate.State == check.Failed {
			return challenge{}, fmt.Errorf("the certificate of %s is not trusted. %s", f.url, certificate.Message)
		}
		return challenge{}, fmt.Errorf("%s did not ask for a login. %s", f.url, report.Result(check.DiscoveryHandshake).Message)
	}
	return challenge{}, nil // it may list more to those who log in
}

func (f *flow) probe(ctx context.Context, header http.Header) (*observation.Observation, error) {
	return probe.Run(ctx, probe.Options{URL: f.target.String(), Header: header, Trusted: true, Confined: true})
}
