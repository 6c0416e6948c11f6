package enrich

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/mcplookout/lookout/score/enrich/depsdev"
	"github.com/mcplookout/lookout/score/entity"
	"github.com/mcplookout/lookout/store"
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

// knowledge is all that a round works from: names and records, but no listings, which are read a
// page at a time. While pools run, each writes only its own map.
type knowledge struct {
	// named says which listings name each repository, and listedPackages which namespaces each package.
	named          map[string]naming
	listedPackages map[depsdev.ID]namers
	hostDomains    map[string]bool

	repositories map[string]repositoryRecord
	packages     map[string]packageRecord
	domains      map[string]domainRecord
}

// naming is the first listing that names a repository, whether another does, and whether any is still listed.
type naming struct {
	ref             string
	several, listed bool
}

// namers is the first namespace that names a package, and whether another does.
type namers struct {
	first   entity.Namespace
	several bool
}

func (n namers) besides(namespace entity.Namespace) bool { return n.several || n.first != namespace }

func loadKnowledge(ctx context.Context, archive *store.Store) (k *knowledge, err error) {
	k = &knowledge{named: map[string]naming{}, listedPackages: map[depsdev.ID]namers{}, hostDomains: map[string]bool{}}
	for l, err := range archive.Listings.Each(ctx, "") {
		if err == nil {
			err = k.add(ctx, archive, l)
		}
		if err != nil {
			return nil, err
		}
	}
	if k.repositories, err = repositories.All(ctx, archive.Scores); err != nil {
		return nil, err
	}
	if k.packages, err = packages.All(ctx, archive.Scores); err != nil {
		return nil, err
	}
	k.domains, err = domains.All(ctx, archive.Scores)
	return k, err
}

func (k *knowledge) add(ctx context.Context, archive *store.Store, l store.Listing) error {
	switch {
	case l.Source == store.SourceRegistry:
		s, namespace := subjectOf(l), entity.NamespaceOf(l.Ref)
		if s.Method != "" {
			before, again := k.named[s.Repository.Key()]
			k.named[s.Repository.Key()] = naming{ref: cmp.Or(before.ref, l.Ref), several: again, listed: before.listed || !s.Gone}
		}
		for _, id := range s.packages {
			if before, again := k.listedPackages[id]; !s.Gone {
				k.listedPackages[id] = namers{first: cmp.Or(before.first, namespace), several: again && before.besides(namespace)}
			}
		}
	case l.Kind == store.X402 && l.Status.Listed():
		endpoints, err := archive.Endpoints.OfListing(ctx, l.ID)
		if err != nil {
			return err
		}
		for _, e := range endpoints {
			if domain := entity.SiteOf(HostOf(e)).Domain; domain != "" {
				k.hostDomains[domain] = true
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
			repositories.want(source.Key(), k.repositories[source.Key()].lookupState, now, secondary)
		}
	}
	for key, naming := range k.named {
		if naming.listed {
			repositories.want(key, k.repositories[key].lookupState, now, primary)
		}
	}
	for id := range k.listedPackages {
		record := k.packages[string(id)]
		if !record.Graph && record.Problem == "" {
			record.lookupState = lookupState{} // it was known only as another's dependency
		}
		packages.want(string(id), record.lookupState, now, primary)
		if wantSource(record); record.Package == nil {
			continue
		}
		for _, dependency := range record.Package.Dependencies {
			packages.want(string(dependency), k.packages[string(dependency)].lookupState, now, secondary)
			wantSource(k.packages[string(dependency)])
		}
	}
	for domain := range k.hostDomains {
		domains.want(domain, k.domains[domain].lookupState, now, primary)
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

func (q queue) want(name string, l lookupState, now time.Time, tier int64) {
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
