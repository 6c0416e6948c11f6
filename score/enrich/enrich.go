// Package enrich keeps dated records of what outside services say of the listings' repositories,
// packages and domains, and reads them back as evidence.
package enrich

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/mcplookout/lookout/internal/contain"
	"github.com/mcplookout/lookout/internal/fetch"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/score/enrich/depsdev"
	"github.com/mcplookout/lookout/score/enrich/github"
	"github.com/mcplookout/lookout/score/enrich/rdap"
	"github.com/mcplookout/lookout/store"
)

const (
	// Every is the time between rounds. It is short of GitHub's hour, so that no quota goes unused.
	Every = 15 * time.Minute
	// DefaultBudget is how long one round goes on asking.
	DefaultBudget = 10 * time.Minute
)

// The services' names, as answers show them.
const (
	serviceGitHub  = "GitHub"
	serviceDepsDev = "deps.dev"
	serviceRDAP    = "RDAP"
)

// Options configures enrichment. An empty address means the public service; another may be private.
type Options struct {
	GitHubAPI, DepsDevAPI, RDAPBootstrap string
	// GitHubToken is optional. It is sent to GitHubAPI, and is never stored or logged.
	GitHubToken string
	Budget      time.Duration
	// Gap, if set, replaces each service's own pause between lookups.
	Gap time.Duration
	Now func() time.Time
}

// Work is what a round works on.
type Work struct {
	Store *store.Store
	Log   zerolog.Logger
	// Progress, if set, is told how many lookups are done, by one goroutine at a time.
	Progress func(done int)
}

// round is one Round under way.
type round struct {
	*Enricher
	Work
	deadline time.Time

	mu   sync.Mutex
	done int
}

func (r *round) count() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.done++; r.Progress != nil {
		r.Progress(r.done)
	}
}

// Enricher runs rounds of lookups, one round at a time.
type Enricher struct {
	Options
	github  *github.Client
	depsdev *depsdev.Client
	rdap    *rdap.Client
}

// New checks the options. It contacts nobody.
func New(o Options) (*Enricher, error) {
	o.GitHubAPI = cmp.Or(o.GitHubAPI, github.DefaultAPI)
	o.DepsDevAPI = cmp.Or(o.DepsDevAPI, depsdev.DefaultAPI)
	o.RDAPBootstrap = cmp.Or(o.RDAPBootstrap, rdap.DefaultBootstrap)
	o.Budget = cmp.Or(o.Budget, DefaultBudget)
	if o.Now == nil {
		o.Now = time.Now
	}
	var problems []error
	client := func(service, address, public string) fetch.Client {
		policy := netguard.Policy{ProxyByName: true}
		if u, err := netguard.ParseURL(address); err != nil {
			problems = append(problems, fmt.Errorf("the address for %s: %w", service, err))
		} else if address != public {
			policy = policy.Trusting(u)
		}
		// A failure is tried again in a later round, so that no lookup holds the others up.
		once := fetch.ServiceClient(policy)
		once.Attempts = 1
		return once
	}
	return &Enricher{
		Options: o,
		github:  &github.Client{Fetch: client(serviceGitHub, o.GitHubAPI, github.DefaultAPI), API: o.GitHubAPI, Token: o.GitHubToken, Now: o.Now},
		depsdev: &depsdev.Client{Fetch: client(serviceDepsDev, o.DepsDevAPI, depsdev.DefaultAPI), API: o.DepsDevAPI},
		rdap:    &rdap.Client{Fetch: client(serviceRDAP, o.RDAPBootstrap, rdap.DefaultBootstrap), Bootstrap: o.RDAPBootstrap, Now: o.Now},
	}, errors.Join(problems...)
}

// Progress is what one round did with one service.
type Progress struct {
	Service  string `json:"service"`
	Answered int    `json:"answered"`
	Failed   int    `json:"failed"`
	// Waiting counts the lookups that are due and left for a later round.
	Waiting int `json:"waiting"`
	// Problem says why the round stopped short or a lookup failed.
	Problem string `json:"problem,omitempty"`
}

// Round looks up what is due, the never-seen first, until the budget or the quotas run out. It then
// settles which listing is credited with what. A service's failure is reported in its Progress;
// the error is the archive's or the context's.
func (e *Enricher) Round(ctx context.Context, work Work) ([]Progress, error) {
	k, err := loadKnowledge(ctx, work.Store)
	if err != nil {
		return nil, fmt.Errorf("reading what to enrich: %w", err)
	}
	r := &round{Enricher: e, Work: work, deadline: time.Now().Add(e.Budget)}
	quota := e.GitHubAPI
	if e.GitHubToken != "" {
		quota += " with a token"
	}
	// GitHub allows 900 requests a minute; the others publish no figure.
	hub := r.newPool(serviceGitHub, quota, 100*time.Millisecond)
	deps := r.newPool(serviceDepsDev, e.DepsDevAPI, 100*time.Millisecond)
	registries := r.newPool(serviceRDAP, e.RDAPBootstrap, 500*time.Millisecond)

	// A package names further packages and repositories, so planning is repeated until nothing is new.
	for answered := -1; answered != hub.Answered+deps.Answered; {
		answered = hub.Answered + deps.Answered
		due := k.due(e.Now())
		group, ctx := errgroup.WithContext(ctx)
		group.Go(contain.Func(func() error { return hub.run(ctx, due.repositories, r.repositoryLookup(k)) }))
		group.Go(contain.Func(func() error { return deps.run(ctx, due.packages, r.packageLookup(k)) }))
		group.Go(contain.Func(func() error { return registries.run(ctx, due.domains, r.domainLookup(k)) }))
		if err := group.Wait(); err != nil {
			return nil, err
		}
	}
	if err := k.relink(ctx, work.Store, e.Now()); err != nil {
		return nil, fmt.Errorf("resolving listings: %w", err)
	}
	return []Progress{hub.Progress, deps.Progress, registries.Progress}, nil
}
