package report

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/store"
)

// packageSearch is how many hits are read to find the listings that declare a package.
const packageSearch = 100

// Release is the release of a package that an answer is about.
type Release struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	Digest  string `json:"digest,omitempty"`
	// CheckedAt is when its registry last offered it.
	CheckedAt *time.Time `json:"checked_at,omitempty"`
	// Problem is why the latest attempt read no list.
	Problem string `json:"problem,omitempty"`
}

// Release shows a release. Its name and version are untrusted text.
func (v *Views) Release(p observation.Package) *Release {
	return &Release{Name: v.ShowName(p.Name), Version: v.screen().name("", p.Version, maxLabel), Digest: oneLine(p.Digest, maxRef)}
}

func (v *Views) releaseOf(e store.Endpoint) *Release {
	spec, err := packages.Parse(e.URL)
	if err != nil {
		return nil
	}
	p := e.Package
	p.Release.Name = spec.Name
	release := v.Release(p.Release)
	if release.CheckedAt, release.Problem = knownTime(p.CheckedAt), p.Problem.Value; release.Problem == "" && p.Failures > 0 {
		release.Problem = string(packages.NoList)
	}
	return release
}

// explainPackage says which release the facts are of, and what is not known.
func (s *State) explainPackage(e store.Endpoint, asked packages.Command) {
	p := e.Package
	if s.ObservedAt != nil {
		s.say("This is release " + text.Quote(s.Package.Version, maxLabel) + " of a package, as it started in a sandbox with no network or keys.")
		version, listed := asked.Spec.Normal().Version, p.Release
		if version != "" && version != listed.Version && !strings.HasSuffix(version, listed.Digest) && asked.Spec.Normal().String() != e.URL {
			s.say("The target asks for another version, or a range, of which this may say nothing.")
		}
		if len(asked.Args) > 0 || asked.Program != "" {
			s.say("It was not started with the target's arguments, which can change its tools.")
		}
	}
	if p.Failures > 0 {
		s.say("It showed no complete list there, which says nothing against it.")
	}
	if p.Problem.Value != "" {
		s.say("Since " + text.Moment(p.Problem.At) + " it could not be read, so a new release would go unseen: " + packages.Reason(p.Problem.Value).Meaning() + ".")
	} else if p.Behind > 0 {
		s.say("A newer release is still to be listed.")
	}
}

// byPackage is for a target that can only be a package.
func (v *Views) byPackage(ctx context.Context, t typed) (matches, error) {
	if t.command.Err != nil {
		return matches{}, nil //nolint:nilerr // a package that cannot be pinned is unknown, which is an answer
	}
	return v.matchPackages(ctx, t.command.Spec)
}

// byPackageName is for a name whose ecosystem is not said.
func (v *Views) byPackageName(ctx context.Context, t typed) (matches, error) {
	return v.matchPackages(ctx, packages.Readings(t.text)...)
}

// matchPackages finds each package's endpoint, or else the listings that declare it.
func (v *Views) matchPackages(ctx context.Context, specs ...packages.Spec) (matches, error) {
	m := matches{way: ByPackage}
	var declaring []store.Listing
	for i, spec := range specs {
		var found []store.Match
		var err error
		for _, address := range slices.Compact([]string{spec.Normal().String(), spec.Whole().String()}) {
			if found, err = v.store.Directory.MatchAddress(ctx, address, fewMatches); err != nil {
				return m, err
			}
			if found = slices.DeleteFunc(found, func(o store.Match) bool { return o.URL != address }); len(found) > 0 {
				break
			}
		}
		found = prefer(prefer(found, func(o store.Match) bool { return !o.Former }), isListed)
		m.found = append(m.found, prefer(found, func(o store.Match) bool { return o.Listing.Source == store.SourceOperator })...)
		if i == 0 && (len(found) == 0 || len(specs) > 1) {
			if declaring, err = v.listingsWith(ctx, spec.Whole().Name); err != nil {
				return m, err
			}
		}
		for _, l := range declaring {
			if len(found) == 0 && declares(l, spec) {
				m.found = append(m.found, store.Match{Listing: l})
			}
		}
	}
	return m, nil
}

func (v *Views) listingsWith(ctx context.Context, name string) (listings []store.Listing, err error) {
	hits, err := v.store.Directory.Search(ctx, store.Query{Text: name, Limit: packageSearch, Whole: true})
	for _, hit := range hits {
		listings = append(listings, hit.Listing)
	}
	return listings, err
}

func declares(l store.Listing, spec packages.Spec) bool {
	return slices.ContainsFunc(l.Details.Packages, func(p store.Package) bool {
		declared, ok := packages.Listed(p.Registry, p.Identifier)
		return ok && declared.Whole() == spec.Whole()
	})
}

// search takes a package's name out of its command, and puts the listings that declare it first.
func (v *Views) search(ctx context.Context, query store.Query) ([]store.Hit, error) {
	command, is := packages.Typed(tidy(query.Text))
	if !is || command.Spec.Name == "" || command.Runner != "" && !namesPackage(command) {
		return v.store.Directory.Search(ctx, query)
	}
	limit := query.Limit
	query.Text, query.Limit = command.Spec.Whole().Name, packageSearch
	hits, err := v.store.Directory.Search(ctx, query)
	rank := func(hit store.Hit) int {
		if declares(hit.Listing, command.Spec) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(hits, func(a, b store.Hit) int { return rank(a) - rank(b) })
	return first(hits, limit), err
}

// namesPackage tells "docker run -i mcp/fetch" from a search for "docker run containers remotely".
func namesPackage(c packages.Command) bool {
	return len(c.Args) == 0 || strings.ContainsAny(c.Spec.Name, "/-") || strings.ContainsAny(c.Args[0], "/-")
}
