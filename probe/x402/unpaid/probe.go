// Package unpaid is the x402 probe: it sends the requests whose answers package x402 judges. It never pays, and holds no wallet.
package unpaid

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/probe/x402"
)

// Options describes one cycle.
type Options struct {
	// Origin is the host's scheme, name and port.
	Origin string
	// Resources are the operator's, and Listed a catalogue's. They are asked for in that order, as far as the budget goes.
	Resources, Listed []x402.Resource
	// Discover reads the manifest first, and takes its resources, or else the origin itself, for Resources.
	Discover bool
	// SkipManifest leaves /.well-known/x402 alone.
	SkipManifest bool

	// Trusted lets the origin be loopback or private, but not for Listed or for examples:
	// a catalogue must not choose which paths of an internal host are asked for.
	Trusted bool
	// Allow lists non-public ranges that any request may go to.
	Allow []netip.Prefix
	// Avoid, if set, names URLs that get no request, even when the host redirects to one.
	Avoid func(*url.URL) bool
	// Roots are the certificate authorities to trust; nil means the system's.
	Roots     *x509.CertPool
	UserAgent string
	// Timeout is for one request, and Budget is the time after which no further resource is begun.
	// A request that has begun always gets all of its time.
	Timeout, Budget time.Duration
	// Now dates the observation and judges certificates; nil means time.Now.
	Now func() time.Time
}

// cycle is one run in progress.
type cycle struct {
	Options
	origin    *url.URL
	limits    *suite.X402Budget
	head      *limit.Head
	deadline  time.Time
	transport netguard.Transport
	guarded   netguard.Transport // without the operator's trust
	seen      *x402.Observation
	// over is set once the host cannot be connected to, or has asked to be left alone.
	over bool
}

// Probe runs one cycle. The error is for unusable options or a cancelled ctx only.
func Probe(ctx context.Context, options Options) (*x402.Observation, error) {
	origin, err := netguard.ParseURL(options.Origin)
	if err != nil {
		return nil, err
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	options.Roots = cmp.Or(options.Roots, netguard.Roots())
	return limit.Fit(ctx, func(ctx context.Context) (*x402.Observation, error) { return runCycle(ctx, options, origin) })
}

func runCycle(ctx context.Context, options Options, origin *url.URL) (*x402.Observation, error) {
	limits := &suite.Defined().X402Budget
	options.Timeout = cmp.Or(options.Timeout, limits.Request.Duration())
	deadline := time.Now().Add(cmp.Or(options.Budget, limits.Cycle.Duration()))
	c := &cycle{Options: options, origin: origin, limits: limits, head: new(limit.Head), deadline: deadline, seen: &x402.Observation{
		Format: x402.Format, Origin: options.Origin, ObservedAt: options.Now().UTC().Truncate(time.Second),
		Attempts: []x402.Attempt{}, Bodies: map[string][]byte{},
	}}
	c.transport, c.guarded = c.newTransport(c.Trusted), c.newTransport(false)
	defer c.transport.CloseIdleConnections()
	defer c.guarded.CloseIdleConnections()

	if c.Discover {
		c.discover(ctx)
	}
	if err := c.askAll(ctx, c.Resources, c.askOwn); err != nil {
		return nil, err
	}
	if err := c.askListed(ctx); err != nil {
		return nil, err
	}
	if !c.Discover && !c.SkipManifest && !c.over && (c.seen.Answered() || len(c.seen.Attempts) == 0) {
		c.fetchManifest(ctx)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return c.seen, nil
}

func (c *cycle) newTransport(trusted bool) netguard.Transport {
	policy := netguard.Policy{Allow: c.Allow}
	if trusted {
		policy = policy.Trusting(c.origin)
	}
	transport := policy.ProbeTransport()
	dial := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, hostPort string) (net.Conn, error) {
		conn, err := dial(ctx, network, hostPort)
		if err != nil {
			return nil, err
		}
		return c.head.Watch(ctx, conn), nil
	}
	// HTTP/2 would read megabytes ahead, and unpack headers, where no budget sees it.
	transport.ForceAttemptHTTP2, transport.MaxResponseHeaderBytes = false, int64(c.limits.HeaderBytes)
	transport.TLSClientConfig = &tls.Config{RootCAs: c.Roots, Time: c.Now}
	transport.TLSHandshakeTimeout = c.Timeout + time.Second // the request's own deadline comes first
	return transport
}

func (c *cycle) discover(ctx context.Context) {
	c.fetchManifest(ctx)
	if c.Resources = FromManifest(x402.Judge(c.seen).Manifest); len(c.Resources) == 0 {
		c.Resources = []x402.Resource{WholeHost(c.Origin)}
	}
	if c.over {
		// What kept the manifest from us is all that the host showed.
		c.seen.Attempts = append(c.seen.Attempts, c.seen.Manifest[len(c.seen.Manifest)-1])
	}
}

// WholeHost is the resource that stands for a host whose resources are to come from its manifest.
func WholeHost(origin string) x402.Resource {
	return x402.Resource{URL: origin + "/", Method: http.MethodGet, MethodGuessed: true}
}

func (c *cycle) askAll(ctx context.Context, resources []x402.Resource, ask func(context.Context, x402.Resource) error) error {
	for _, resource := range resources {
		if asked := len(c.seen.Attempts); c.over || asked == c.limits.Resources || asked > 0 && time.Now().After(c.deadline) {
			break
		}
		if err := cmp.Or(ask(ctx, resource), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// askOwn sends a catalogue's examples only where a catalogue's resources may go. Elsewhere it asks without them.
func (c *cycle) askOwn(ctx context.Context, resource x402.Resource) error {
	if !c.Trusted || len(resource.Query)+len(resource.Path) == 0 {
		return c.ask(ctx, resource)
	}
	guarded := c.withoutTrust()
	err := guarded.ask(ctx, resource)
	last := len(c.seen.Attempts) - 1
	if err != nil || c.seen.Attempts[last].Failure != observation.AddressRefused {
		c.over = guarded.over
		return err
	}
	c.seen.Attempts = c.seen.Attempts[:last]
	resource.Query, resource.Path = nil, nil
	return c.ask(ctx, resource)
}

func (c *cycle) askListed(ctx context.Context) error {
	if !c.Trusted || len(c.Listed) == 0 || c.over {
		return c.askAll(ctx, c.Listed, c.ask)
	}
	guarded := c.withoutTrust()
	err := guarded.askAll(ctx, c.Listed, guarded.ask)
	_, c.over = c.seen.Backoff()
	return err
}

// withoutTrust returns a cycle that adds to the same observation, and reaches only public and allowed addresses.
func (c *cycle) withoutTrust() *cycle {
	guarded := *c
	guarded.transport = c.guarded
	return &guarded
}

// ProbeOne asks once for a resource that a user named, whose origin may therefore be loopback or private.
func ProbeOne(ctx context.Context, rawURL, method, userAgent string) (*x402.Observation, error) {
	resource, u, err := ParseResource(rawURL, method)
	if err != nil {
		return nil, err
	}
	return Probe(ctx, Options{
		Origin: netguard.Origin(u), Resources: []x402.Resource{resource}, SkipManifest: true,
		Trusted: true, UserAgent: userAgent,
	})
}

// FromManifest returns those of a manifest's resources that can be probed.
func FromManifest(manifest x402.Manifest) []x402.Resource {
	var resources []x402.Resource
	for _, named := range manifest.Resources {
		if resource, _, err := ParseResource(named.URL, named.Method); err == nil {
			resource.MethodGuessed = named.Method == ""
			resources = append(resources, resource)
		}
	}
	return resources
}

func (c *cycle) ask(ctx context.Context, resource x402.Resource) error {
	u, complete, err := target(resource)
	switch {
	case err != nil:
		return fmt.Errorf("probing a resource of %s: %w", c.Origin, err)
	case netguard.Origin(u) != c.Origin:
		return fmt.Errorf("a resource of %s is on another origin", c.Origin)
	case resource.Unprobed() != "":
		return errors.New(resource.Unprobed())
	}
	attempt := x402.Attempt{
		URL:           resource.URL,
		Method:        resource.Method,
		InputWithheld: resource.Method == http.MethodPost && resource.DeclaresInput,
		Guessed:       resource.MethodGuessed || !complete,
	}
	c.send(ctx, &attempt, u, http.StatusPaymentRequired, c.limits.ChallengeBytes)
	c.seen.Attempts = append(c.seen.Attempts, attempt)
	return nil
}

func (c *cycle) fetchManifest(ctx context.Context) {
	for _, path := range []string{"/.well-known/x402", "/.well-known/x402.json"} {
		u, err := netguard.ParseURL(c.Origin + path)
		if err != nil {
			return
		}
		attempt := x402.Attempt{URL: u.String(), Method: http.MethodGet}
		c.send(ctx, &attempt, u, http.StatusOK, c.limits.ManifestBytes)
		c.seen.Manifest = append(c.seen.Manifest, attempt)
		if c.over || attempt.Body != "" || attempt.Failure != "" && attempt.Failure != observation.RedirectUnfollowed {
			return
		}
	}
}
