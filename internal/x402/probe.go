// Package x402 sends the unpaid requests whose answers package probe/x402 judges. It never pays, and holds no wallet.
package x402

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/mcplookout/lookout/internal/endpoint"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/probe/x402"
)

// The budget of one cycle.
const (
	// MaxResources is how many of a host's resources one cycle asks for.
	MaxResources = 20

	requestTimeout   = 10 * time.Second
	cycleBudget      = 40 * time.Second
	maxRedirects     = 3
	maxChallengeSize = 256 << 10
	maxManifestSize  = 4 << 20
)

// Options describes one cycle.
type Options struct {
	// Origin is the host's scheme, name and port.
	Origin string
	// Resources are asked for in order, as far as the budget goes. With none, the manifest's are.
	Resources []x402.Resource
	// SkipManifest leaves /.well-known/x402 alone, unless there are no Resources.
	SkipManifest bool
	Policy       netguard.Policy
	UserAgent    string
	// Timeout is for one request, and Budget is the time after which no further resource is begun.
	// A request that has begun always gets all of its time.
	Timeout, Budget time.Duration
	// Now dates the observation; the default is time.Now.
	Now func() time.Time
}

// Probe runs one cycle. The error is for unusable options or a cancelled ctx only.
func Probe(ctx context.Context, options Options) (*x402.Observation, error) {
	if options.Now == nil {
		options.Now = time.Now
	}
	c := newCycle(options)
	defer c.transport.CloseIdleConnections()

	resources := options.Resources
	discover := len(resources) == 0
	if discover {
		c.fetchManifest(ctx)
		resources = FromManifest(x402.Judge(c.seen).Manifest)
		if len(resources) == 0 {
			resources = []x402.Resource{{URL: options.Origin + "/", Method: http.MethodGet, MethodGuessed: true}}
		}
		if c.over {
			// What kept the manifest from us is what the host showed.
			last := c.seen.Manifest[len(c.seen.Manifest)-1]
			c.seen.Attempts = append(c.seen.Attempts, last)
		}
	}

	deadline := time.Now().Add(cmp.Or(options.Budget, cycleBudget))
	for i, resource := range resources[:min(len(resources), MaxResources)] {
		if c.over || i > 0 && time.Now().After(deadline) {
			break
		}
		if err := c.ask(ctx, resource); err != nil {
			return nil, err
		}
	}
	if !discover && !options.SkipManifest && !c.over && c.seen.Answered() {
		c.fetchManifest(ctx)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return c.seen, nil
}

// Look asks once for a resource that a user named, whose origin may therefore be loopback or private.
func Look(ctx context.Context, rawURL, method, userAgent string) (x402.Result, error) {
	resource, u, err := Typed(rawURL, method)
	if err != nil {
		return x402.Result{}, err
	}
	seen, err := Probe(ctx, Options{
		Origin: endpoint.Origin(u), Resources: []x402.Resource{resource}, SkipManifest: true,
		Policy: netguard.Policy{}.Trusting(u), UserAgent: userAgent,
	})
	if err != nil {
		return x402.Result{}, err
	}
	return x402.Judge(seen).Results[0], nil
}

// FromManifest returns those of a manifest's resources that can be probed.
func FromManifest(manifest x402.Manifest) []x402.Resource {
	var resources []x402.Resource
	for _, named := range manifest.Resources {
		if resource, _, err := Typed(named.URL, named.Method); err == nil {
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
	case endpoint.Origin(u) != c.Origin:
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
	c.send(ctx, &attempt, u, http.StatusPaymentRequired, maxChallengeSize)
	c.seen.Attempts = append(c.seen.Attempts, attempt)
	return nil
}

func (c *cycle) fetchManifest(ctx context.Context) {
	for _, path := range []string{"/.well-known/x402", "/.well-known/x402.json"} {
		u, err := endpoint.Parse(c.Origin + path)
		if err != nil {
			return
		}
		attempt := x402.Attempt{URL: u.String(), Method: http.MethodGet}
		c.send(ctx, &attempt, u, http.StatusOK, maxManifestSize)
		c.seen.Manifest = append(c.seen.Manifest, attempt)
		if c.over || attempt.Body != "" || attempt.Failure != "" && attempt.Failure != observation.RedirectUnfollowed {
			return
		}
	}
}
