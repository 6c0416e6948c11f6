package enrich

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/mcplookout/lookout/internal/score/entity"
	"github.com/mcplookout/lookout/internal/source/depsdev"
	"github.com/mcplookout/lookout/internal/store"
)

// mostPackages bounds the lookups that one listing can cause.
const mostPackages = 5

// subject is what a registry listing names. Its Method is empty if that is no repository on GitHub.
type subject struct {
	entity.Candidate
	packages []depsdev.ID
}

func subjectOf(l store.Listing) subject {
	s := subject{Candidate: entity.Candidate{Ref: l.Ref, Published: cmp.Or(l.Details.PublishedAt, l.FirstSeenAt), Gone: !l.Status.Listed()}}
	declared := cmp.Or(l.Details.Repository, &store.Repository{})
	s.Repository, s.Method, _ = entity.Locate(l.Ref, declared.URL, declared.Subfolder)
	for _, p := range l.Details.Packages {
		if id, ok := depsdev.NewID(p.Registry, p.Identifier); ok && len(s.packages) < mostPackages && !slices.Contains(s.packages, id) {
			s.packages = append(s.packages, id)
		}
	}
	return s
}

// HostOf returns the host name of an endpoint.
func HostOf(e store.Endpoint) string {
	u, err := url.Parse(e.URL)
	if err != nil {
		return ""
	}
	return u.Hostname()
}

// knowledge is all that a round works from. While lanes run, each writes only its own map.
type knowledge struct {
	subjects []subject
	// listedPackages gives the namespaces that name each package.
	listedPackages map[depsdev.ID][]entity.Namespace
	hostDomains    []string

	repositories map[string]repositoryRecord
	packages     map[string]packageRecord
	domains      map[string]domainRecord
}

func loadKnowledge(ctx context.Context, archive *store.Store) (k *knowledge, err error) {
	k = &knowledge{listedPackages: map[depsdev.ID][]entity.Namespace{}}
	for page := (store.ListingPage{Limit: pageSize}); ; {
		listings, err := archive.Listings(ctx, page)
		if err != nil {
			return nil, err
		}
		if len(listings) == 0 {
			break
		}
		for _, l := range listings {
			if err := k.add(ctx, archive, l); err != nil {
				return nil, err
			}
			page.After = l.Ref
		}
	}
	if k.repositories, err = repositories.all(ctx, archive); err != nil {
		return nil, err
	}
	if k.packages, err = packages.all(ctx, archive); err != nil {
		return nil, err
	}
	k.domains, err = domains.all(ctx, archive)
	return k, err
}

func (k *knowledge) add(ctx context.Context, archive *store.Store, l store.Listing) error {
	switch {
	case l.Source == store.SourceRegistry:
		s := subjectOf(l)
		k.subjects = append(k.subjects, s)
		for _, id := range s.packages {
			if namespace := entity.NamespaceOf(l.Ref); !s.Gone && !slices.Contains(k.listedPackages[id], namespace) {
				k.listedPackages[id] = append(k.listedPackages[id], namespace)
			}
		}
	case l.Kind == store.X402 && l.Status.Listed():
		endpoints, err := archive.EndpointsOf(ctx, l.ID)
		if err != nil {
			return err
		}
		for _, e := range endpoints {
			if domain := entity.SiteOf(HostOf(e)).Domain; domain != "" {
				k.hostDomains = append(k.hostDomains, domain)
			}
		}
	}
	return nil
}

// agenda is the names to look up, most pressing first.
type agenda struct{ repositories, packages, domains []string }

func (k *knowledge) due(now time.Time) agenda {
	repositories, packages, domains := queue{}, queue{}, queue{}
	wantSource := func(record packageRecord) {
		if source, ok := record.source(); ok {
			repositories.want(source.Key(), k.repositories[source.Key()].lookup, now, secondary)
		}
	}
	for _, s := range k.subjects {
		if s.Method != "" && !s.Gone {
			repositories.want(s.Repository.Key(), k.repositories[s.Repository.Key()].lookup, now, primary)
		}
	}
	for id := range k.listedPackages {
		record := k.packages[string(id)]
		if !record.Graph && record.Problem == "" {
			record.lookup = lookup{} // it was known only as another's dependency
		}
		packages.want(string(id), record.lookup, now, primary)
		if wantSource(record); record.Package == nil {
			continue
		}
		for _, dependency := range record.Package.Dependencies {
			packages.want(string(dependency), k.packages[string(dependency)].lookup, now, secondary)
			wantSource(k.packages[string(dependency)])
		}
	}
	for _, domain := range k.hostDomains {
		domains.want(domain, k.domains[domain].lookup, now, primary)
	}
	return agenda{repositories.names(), packages.names(), domains.names()}
}

// What was never looked up goes ahead of any renewal, and a listing's own ahead of its dependencies.
const (
	primary   = 1
	secondary = 2
)

// queue gives each name that is due its place in line: its tier if it is new, else its due time.
type queue map[string]int64

func (q queue) want(name string, l lookup, now time.Time, tier int64) {
	place := tier
	if !l.DueAt.IsZero() {
		// A due time further ahead than any life was set before the clock was put back.
		if wait := l.DueAt.Sub(now); wait > 0 && wait <= domainLife {
			return
		}
		place = l.DueAt.Unix()
	}
	q[name] = min(place, cmp.Or(q[name], place))
}

func (q queue) names() []string {
	return slices.SortedFunc(maps.Keys(q), func(a, b string) int { return cmp.Or(cmp.Compare(q[a], q[b]), cmp.Compare(a, b)) })
}
