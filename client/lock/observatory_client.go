package lock

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/internal/fetch"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/keys"
)

// DefaultMaxAge is how much older than our own run a record may be, and still be held against it.
const DefaultMaxAge = 15 * time.Minute

const maxAnswer = 1 << 20

// ObservatoryOptions name the observatory whose record an audit consults.
type ObservatoryOptions struct {
	// URL is empty for none.
	URL string
	// Token, if set, is sent to it.
	Token string
	// Keys is its key document. By default the one that it serves is used.
	Keys *keys.Document
	// Share lists private ranges whose servers may be named to it.
	Share  []netip.Prefix
	MaxAge time.Duration
}

// observatoryClient reads an observatory's signed runs.
type observatoryClient struct {
	ObservatoryOptions
	base   *url.URL
	client fetch.Client

	keysOnce sync.Once
	keysErr  error
}

func newObservatoryClient(options ObservatoryOptions) (*observatoryClient, error) {
	if options.URL == "" {
		return nil, nil
	}
	base, err := netguard.ParseURL(options.URL)
	if err != nil {
		return nil, fmt.Errorf("--observatory: %w", err)
	}
	// People know an observatory by the address in their client's config.
	base.Path, base.RawPath, base.RawQuery = strings.TrimSuffix(strings.TrimSuffix(base.Path, "/"), "/mcp"), "", ""
	options.MaxAge = cmp.Or(options.MaxAge, DefaultMaxAge)
	return &observatoryClient{ObservatoryOptions: options, base: base, client: fetch.Client{
		HTTP: fetch.ObservatoryClient(base, options.Token), Attempts: 3, Backoff: 250 * time.Millisecond,
	}}, nil
}

// mayName reports whether every address of a server is public or shared. A loopback server may
// be named to a loopback observatory, since the name then stays on this machine.
func (c *observatoryClient) mayName(ctx context.Context, u *url.URL) bool {
	addresses := addressesOf(ctx, u)
	notLoopback := func(a netip.Addr) bool { return !a.IsLoopback() }
	if len(addresses) > 0 && !slices.ContainsFunc(addresses, notLoopback) {
		if own := addressesOf(ctx, c.base); len(own) > 0 && !slices.ContainsFunc(own, notLoopback) {
			return true
		}
	}
	policy := netguard.Policy{Allow: c.Share}
	return len(addresses) > 0 && !slices.ContainsFunc(addresses, func(a netip.Addr) bool { return policy.Check(netguard.HostPort(u), a) != nil })
}

func addressesOf(ctx context.Context, u *url.URL) []netip.Addr {
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", u.Hostname())
	for i := range addresses {
		addresses[i] = addresses[i].Unmap()
	}
	return addresses
}

func (c *observatoryClient) get(ctx context.Context, path string, query url.Values) (*fetch.Response, error) {
	u := c.base.JoinPath(path)
	u.RawQuery = query.Encode()
	return c.client.Do(ctx, fetch.Request{URL: u.String(), MaxBytes: maxAnswer})
}

func (c *observatoryClient) keyDocument(ctx context.Context) (*keys.Document, error) {
	c.keysOnce.Do(func() {
		if c.Keys != nil {
			return
		}
		var response *fetch.Response
		if response, c.keysErr = c.get(ctx, ".well-known/lookout-keys.json", nil); c.keysErr == nil {
			if c.keysErr = response.Err(); c.keysErr == nil {
				c.Keys, c.keysErr = keys.ParseDocument(response.Body)
			}
		}
	})
	if c.keysErr != nil {
		return nil, fmt.Errorf("reading its keys: %w", c.keysErr)
	}
	return c.Keys, nil
}

// signedRun returns a verified run of the endpoint, by default the latest, or nil if there is none.
func (c *observatoryClient) signedRun(ctx context.Context, target, runID string) (*attest.Run, error) {
	document, err := c.keyDocument(ctx)
	if err != nil {
		return nil, err
	}
	query := url.Values{"target": {target}}
	if runID != "" {
		query.Set("run_id", runID)
	}
	response, err := c.get(ctx, "api/v1/attestation", query)
	if err != nil || response.Status == http.StatusNotFound {
		return nil, err
	}
	var answer struct {
		Envelope *attest.Envelope `json:"envelope"`
		Proof    *attest.Proof    `json:"proof"`
		// What is shown to credentials says nothing of what we are shown without them.
		Credentials bool `json:"credentials"`
	}
	if err := response.JSON(&answer); err != nil || answer.Envelope == nil || answer.Credentials {
		return nil, err
	}
	statement, err := attest.Verify(*answer.Envelope, document)
	if err == nil && answer.Proof != nil {
		_, err = answer.Proof.Verify(statement, document)
	}
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("its record does not verify: %w", err)
	}
	if statement.Type != attest.TypeRun {
		return nil, nil
	}
	var run attest.Run
	if json.Unmarshal(statement.Payload, &run) != nil {
		return nil, errors.New("its signed run is malformed")
	}
	// A lookup is lenient: it may answer with another endpoint of the same listing or host.
	if strings.TrimSuffix(run.EndpointURL, "/") != strings.TrimSuffix(target, "/") {
		return nil, nil
	}
	return &run, nil
}

// firstRunWith returns the run that saw the latest change of tools, if it has the fingerprint.
// History is not signed, so it serves only to find that run.
func (c *observatoryClient) firstRunWith(ctx context.Context, latest *attest.Run) (*attest.Run, error) {
	response, err := c.get(ctx, "api/v1/history", url.Values{"target": {latest.EndpointURL}, "limit": {"50"}})
	if err != nil {
		return nil, err
	}
	var history struct {
		Events []struct {
			RunID        string `json:"run_id"`
			AffectsModel *bool  `json:"affects_model"`
		} `json:"events"`
	}
	if err := response.JSON(&history); err != nil {
		return nil, err
	}
	for _, event := range history.Events {
		if event.AffectsModel == nil || event.RunID == "" {
			continue
		}
		if event.RunID == latest.RunID {
			return latest, nil
		}
		run, err := c.signedRun(ctx, latest.EndpointURL, event.RunID)
		if run == nil || run.SurfaceFingerprint == nil || *run.SurfaceFingerprint != *latest.SurfaceFingerprint {
			return nil, err
		}
		return run, nil
	}
	return nil, nil
}
