package report

import (
	"context"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/store"
)

// Status is what came of a target.
type Status string

// The statuses. The first three are a lookup's, the others those of an observation on request.
const (
	Tracked   Status = "tracked"
	Unknown   Status = "unknown"
	Ambiguous Status = "ambiguous"
	Observed  Status = "observed"
	Rejected  Status = "rejected"
	Denied    Status = "denied"
)

// Way is how a target was matched.
type Way string

// The ways.
const (
	ByRef       Way = "ref"
	ByURL       Way = "url"
	ByFormerURL Way = "former_url" // which no listing names any more
	ByDomain    Way = "domain"
	ByName      Way = "name"
	ByPackage   Way = "package"
)

// Resolution is what a target means in the archive. Listing and Endpoints are raw: show Subject instead.
type Resolution struct {
	Subject Subject
	// Listing is set when Subject.Status is Tracked.
	Listing store.Listing
	// Endpoints holds the one that an address named. For a ref, a name or a domain it holds the
	// listing's, the main one first; a package-only listing has none.
	Endpoints []store.Endpoint
	// Resources is set when a URL named some of an x402 host's.
	Resources []store.Resource

	// asked is the package that the target names, if it names one.
	asked packages.Command
}

// Err explains a target that is unknown or ambiguous, for a command that needs just one meaning.
func (r Resolution) Err() error {
	if r.Subject.Status == Tracked {
		return nil
	}
	return ArgumentError(r.Subject.Explain())
}

// matches is what one way of reading a target found.
type matches struct {
	way       Way
	found     []store.Match
	resources []store.Resource
	// near is set when they are no answer, but worth offering.
	near bool
	// more is set when there are too many to have read them all.
	more bool
}

// Resolve finds what a target means: a ref, a URL, a domain, a bare name or a package, tried in that order.
// It never picks one of several meanings. An unknown or ambiguous target is no error.
func (v *Views) Resolve(ctx context.Context, target string) (Resolution, error) {
	t := readTarget(target)
	var m matches
	if t.text != "" && len(t.text) <= maxTargetBytes {
		ways := []func(context.Context, typed) (matches, error){v.byRef, v.byAddress, v.byResource, v.byDomain, v.byName, v.byPackageName}
		if t.isPackage {
			ways = append(ways[:0], v.byPackage)
		}
		for _, try := range ways {
			next, err := try(ctx, t)
			if err != nil {
				return Resolution{}, err
			}
			if len(next.found) > 0 && (!next.near || len(m.found) == 0) {
				m = next
			}
			if len(m.found) > 0 && !m.near {
				break
			}
		}
	}
	if len(m.found) == 0 || m.near || !m.agree() {
		return Resolution{Subject: v.unresolved(target, t, m)}, nil
	}
	r := Resolution{Listing: m.found[0].Listing, Resources: m.resources, asked: t.command}
	if m.way == ByPackage && !t.isPackage {
		r.asked.Spec = packages.Readings(t.text)[0]
	}
	var err error
	if r.Endpoints, err = v.endpointsOf(ctx, m); err != nil {
		return Resolution{}, err
	}
	r.Subject = v.resolved(target, t, m, r)
	return r, nil
}

// agree reports whether all matches lead to the same facts.
func (m matches) agree() bool {
	head := m.found[0]
	oneListing := !slices.ContainsFunc(m.found, func(o store.Match) bool { return o.Listing.ID != head.Listing.ID })
	oneEndpoint := head.EndpointID != 0 && !slices.ContainsFunc(m.found, func(o store.Match) bool { return o.EndpointID != head.EndpointID })
	return !m.more && (oneEndpoint || oneListing && m.way != ByURL && (m.way != ByPackage || !slices.ContainsFunc(m.found, func(o store.Match) bool { return o.EndpointID != 0 })))
}

func (v *Views) endpointsOf(ctx context.Context, m matches) ([]store.Endpoint, error) {
	head := m.found[0]
	if m.way == ByPackage && head.EndpointID == 0 {
		return nil, nil // what its listing's address shows need not be what the package does
	}
	if m.way == ByURL || m.way == ByPackage {
		e, err := v.store.Endpoints.ByID(ctx, head.EndpointID)
		return []store.Endpoint{e}, err
	}
	endpoints, err := v.store.Endpoints.OfListing(ctx, head.Listing.ID)
	if err != nil {
		return nil, err
	}
	if m.way == ByDomain {
		return slices.DeleteFunc(endpoints, func(e store.Endpoint) bool {
			return !slices.ContainsFunc(m.found, func(o store.Match) bool { return o.EndpointID == e.ID })
		}), nil
	}
	if len(endpoints) > 0 || head.Listing.Status.Listed() {
		return endpoints, nil
	}
	// What was seen of a withdrawn listing stays on record.
	former, err := v.store.Endpoints.FormerOf(ctx, head.Listing.ID, 1)
	if err != nil || len(former) == 0 {
		return nil, err
	}
	e, err := v.store.Endpoints.ByID(ctx, former[0])
	return []store.Endpoint{e}, err
}

// A first read takes few matches, which nearly always settles it.
const fewMatches, manyMatches = 12, 1000

func (v *Views) byRef(ctx context.Context, t typed) (matches, error) {
	if t.hasScheme {
		return matches{}, nil
	}
	segments := strings.Split(strings.TrimRight(t.text, "/"), "/")
	for i := range segments {
		segments[i] = strings.TrimSpace(segments[i])
	}
	ref := strings.Join(segments, "/")
	found, err := v.store.Directory.MatchRef(ctx, ref, manyMatches)
	return matches{way: ByRef, found: prefer(found, func(m store.Match) bool { return m.Listing.Ref == ref })}, err
}

func (v *Views) byAddress(ctx context.Context, t typed) (matches, error) {
	if !t.hasHost() {
		return matches{}, nil
	}
	address := t.address.String()
	found, err := v.store.Directory.MatchAddress(ctx, address, fewMatches)
	if err == nil && len(found) == fewMatches && (!t.hasScheme || found[0].URL != address) {
		found, err = v.store.Directory.MatchAddress(ctx, address, manyMatches)
	}
	if !t.hasScheme && t.namesOnlyHost() {
		// Every x402 host is at its bare domain, which can as well mean an MCP server there.
		found = slices.DeleteFunc(found, func(o store.Match) bool { return o.Listing.Kind == store.X402 })
	}
	m := matches{way: ByURL, found: found}
	if t.hasScheme {
		// What answers over http need not be what answers over https.
		sameScheme := func(o store.Match) bool { return strings.HasPrefix(o.URL, t.address.Scheme+"://") }
		m.found, m.near = prefer(found, sameScheme), !slices.ContainsFunc(found, sameScheme)
	}
	_, spelling, _ := strings.Cut(address, "://")
	m.found = prefer(m.found, func(o store.Match) bool { return strings.HasSuffix(o.URL, "://"+spelling) })
	m.found = prefer(m.found, func(o store.Match) bool { return !o.Former })
	m.found = prefer(m.found, isListed)
	return m, err
}

func (v *Views) byDomain(ctx context.Context, t typed) (matches, error) {
	if !t.hasHost() {
		return matches{}, nil
	}
	host := strings.TrimSuffix(t.address.Hostname(), ".")
	m, err := readHosts(ctx, v.store.Directory.MatchHost, host, t)
	if err != nil || len(m.found) > 0 {
		return m, err
	}
	// The hosts below a public suffix, such as workers.dev, have nothing to do with one another.
	domain := strings.TrimPrefix(host, "www.")
	if suffix, _ := publicsuffix.PublicSuffix(domain); suffix == domain || isIP(host) {
		return matches{}, nil
	}
	m, err = readHosts(ctx, v.store.Directory.MatchSubdomains, domain, t)
	m.near = m.near || t.hasScheme
	return m, err
}

func readHosts(ctx context.Context, read func(context.Context, string, int) ([]store.Match, error), host string, t typed) (m matches, err error) {
	fits := func(o store.Match) bool {
		u, err := url.Parse(o.URL)
		return err == nil && (!t.hasScheme || u.Scheme == t.address.Scheme) && (u.Port() == t.address.Port() || t.address.Port() == "" && !t.hasScheme)
	}
	for _, limit := range []int{fewMatches, manyMatches} {
		found, err := read(ctx, host, limit)
		if err != nil {
			return matches{}, err
		}
		m = matches{way: ByDomain, found: prefer(prefer(found, fits), notUntracked), near: !t.namesOnlyHost() || !slices.ContainsFunc(found, fits)}
		if len(found) < limit || !t.namesOnlyHost() || !m.near && !m.agree() {
			m.found = listedFirst(m.found)
			return m, nil
		}
	}
	m.more = true
	return m, nil
}

func (v *Views) byName(ctx context.Context, t typed) (matches, error) {
	name := strings.TrimRight(t.text, "/")
	if strings.Contains(name, "/") {
		return matches{}, nil
	}
	found, err := v.store.Directory.MatchName(ctx, name, fewMatches)
	if err != nil {
		return matches{}, err
	}
	// Anyone can call a listing "acme.com", so such a name does not stand for the domain.
	_, realSuffix := publicsuffix.PublicSuffix(strings.ToLower(name))
	m := matches{way: ByName, found: listedFirst(prefer(found, notUntracked)), near: realSuffix && strings.Contains(name, "."), more: len(found) == fewMatches}
	if len(m.found) < 2 {
		return m, nil
	}
	for i := range m.found {
		endpoints, err := v.store.Endpoints.OfListing(ctx, m.found[i].Listing.ID)
		if err != nil {
			return matches{}, err
		}
		if len(endpoints) > 0 {
			m.found[i].EndpointID, m.found[i].URL = endpoints[0].ID, endpoints[0].URL
		}
	}
	return m, nil
}

// prefer keeps the matches that pass a test, unless none does.
func prefer(found []store.Match, test func(store.Match) bool) []store.Match {
	if !slices.ContainsFunc(found, test) {
		return found
	}
	return slices.DeleteFunc(slices.Clone(found), func(m store.Match) bool { return !test(m) })
}

func isListed(m store.Match) bool { return m.Listing.Status.Listed() }

// A listing that its catalogue withdrew still counts as a meaning: another may have taken its name.
func notUntracked(m store.Match) bool { return m.Listing.Status != store.Untracked }

func listedFirst(found []store.Match) []store.Match {
	slices.SortStableFunc(found, func(a, b store.Match) int {
		switch {
		case isListed(a) == isListed(b):
			return int(a.Listing.ID - b.Listing.ID)
		case isListed(a):
			return -1
		}
		return 1
	})
	return found
}

func isIP(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}
