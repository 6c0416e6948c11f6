package store

import (
	"context"
	"crypto/sha256"
	"math/bits"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/probe/x402"
)

// Resource is one thing that an x402 host sells.
type Resource struct {
	Request x402.Resource
	// Tracked says that the operator named it, and InManifest that the manifest of a host that is tracked as a whole does.
	Tracked, InManifest bool
	// WholeHost is set on the root of a host that is tracked as a whole.
	WholeHost bool
	// Listing is nil if no catalogue ever had it.
	Listing *ResourceListing
	// Seen is nil until it is probed.
	Seen *ResourceObservation
}

// Current reports whether anybody still names the resource.
func (r Resource) Current() bool { return r.Tracked || r.InManifest || r.Listing.Current() }

// ResourceListing is what a catalogue says of a resource. All but Catalogue and Missed is untrusted text.
type ResourceListing struct {
	// Catalogue is its address without a query.
	Catalogue string `json:"catalogue"`
	// Missed counts the complete sweeps in a row that did not have the resource.
	Missed      int      `json:"missed,omitempty"`
	Name        string   `json:"name,omitempty"`
	Description string   `json:"description,omitempty"`
	Website     string   `json:"website,omitempty"`
	Tags        []string `json:"tags,omitempty"`
}

// Current reports whether the catalogue still has the resource. One sweep can miss a row that shifted between pages.
func (l *ResourceListing) Current() bool { return l != nil && l.Missed < 2 }

// ResourceObservation is a resource's latest probe, and the terms that are remembered from earlier ones.
type ResourceObservation struct {
	RunID  string      `json:"run_id"`
	At     time.Time   `json:"at"`
	Result x402.Result `json:"result"`
	// Terms are those of the latest payable challenge, which came at TermsAt.
	Terms   []x402.Terms `json:"terms,omitempty"`
	TermsAt time.Time    `json:"terms_at,omitzero"`
	// Examples are those that the request for Terms carried. Other examples may draw other terms.
	Examples Examples `json:"examples,omitzero"`
	// Withdrawn holds the last terms for each network and asset that is no longer offered,
	// so that a new payee cannot come back as one never seen.
	Withdrawn []x402.Terms `json:"withdrawn,omitempty"`
	// Payees are those that it named before Terms, the latest first.
	Payees []string `json:"payees,omitempty"`
	// Suite is the digest of the suite that read Terms. Another may read the same challenge otherwise.
	Suite string `json:"suite,omitempty"`
}

// Examples are the sample parameters that a catalogue gave for a resource.
type Examples struct {
	Query url.Values        `json:"query,omitempty"`
	Path  map[string]string `json:"path,omitempty"`
}

const (
	fromResources = ` FROM resources r JOIN endpoints e ON e.id = r.endpoint_id`
	// An untracked host keeps its rows, so its operator's marks count only while it is trusted.
	isOperators = `(e.trusted AND (r.tracked OR r.in_manifest))`
	isCurrent   = `(r.listed OR ` + isOperators + `)`
	// The root of a whole host is a resource only if something says so, or for want of any other.
	isOnlyAMark     = `(r.whole_host AND NOT r.listed AND NOT r.in_manifest)`
	isShown         = `NOT (` + isOnlyAMark + ` AND r.probed_at = 0)`
	selectResources = `SELECT r.request, e.trusted AND r.tracked, e.trusted AND r.in_manifest, e.trusted AND r.tracked AND r.whole_host, r.listing, r.seen` + fromResources
)

func scanResource(row scanner) (r Resource, err error) {
	err = row.Scan(jsonColumn{&r.Request}, &r.Tracked, &r.InManifest, &r.WholeHost, jsonColumn{&r.Listing}, jsonColumn{&r.Seen})
	return r, err
}

// X402Host returns the x402 endpoint at an origin.
func (s Endpoints) X402Host(ctx context.Context, origin string) (Endpoint, error) {
	return one(ctx, s.reader, scanEndpoint, selectEndpoints+` WHERE e.identity = $1 AND e.kind = $2`, storable(origin), string(X402))
}

// Page returns a page of a host's resources in the order in which they became known, those that nobody names any more last.
func (s Resources) Page(ctx context.Context, endpointID int64, offset, limit int) ([]Resource, error) {
	return list(ctx, s.reader, scanResource, selectResources+` WHERE r.endpoint_id = $1 AND `+isShown+`
		ORDER BY `+isCurrent+` DESC, r.id LIMIT $2 OFFSET $3`, endpointID, limit, offset)
}

// At returns the resources that a URL means: one for each method, or else those at
// its path with no query, or else those whose placeholders it fills.
func (s Resources) At(ctx context.Context, endpointID int64, address string) ([]Resource, error) {
	const most = 20
	for _, reading := range readings(address) {
		found, err := list(ctx, s.reader, scanResource, selectResources+` WHERE r.address_key = $1 AND r.endpoint_id = $2 ORDER BY r.id LIMIT $3`,
			resourceAddressKey(reading), endpointID, most)
		if len(found) > 0 || err != nil {
			return found, err
		}
	}
	return nil, nil
}

// readings lists what a URL may be listed as, most literal first: with up to three of its last segments as placeholders.
func readings(address string) []string {
	const mostSegments, mostPlaceholders = 6, 3
	path, _, _ := strings.Cut(address, "?")
	segments := strings.Split(addressKey(path), "/")
	all := []string{address, path}
	for placeholders := 1; placeholders <= mostPlaceholders; placeholders++ {
		for mask := range uint(1) << min(len(segments)-1, mostSegments) {
			if bits.OnesCount(mask) != placeholders {
				continue
			}
			reading := slices.Clone(segments)
			for rest := mask; rest != 0; rest &= rest - 1 {
				reading[len(reading)-1-bits.TrailingZeros(rest)] = ":"
			}
			all = append(all, strings.Join(reading, "/"))
		}
	}
	return slices.Compact(all)
}

// resourceAddressKey leaves out the names of placeholders.
func resourceAddressKey(address string) []byte {
	segments := strings.Split(addressKey(address), "/")
	for i, segment := range segments {
		if strings.HasPrefix(segment, ":") {
			segments[i] = ":"
		}
	}
	return shortHash(strings.Join(segments, "/"))
}

// ByRequest returns the resource with this URL, method and tool.
func (s Resources) ByRequest(ctx context.Context, endpointID int64, request x402.Resource) (Resource, error) {
	return one(ctx, s.reader, scanResource, selectResources+` WHERE r.endpoint_id = $1 AND r.request_key = $2`, endpointID, requestKey(request))
}

// Due returns the resources for a host's next cycle: those that have waited longest.
// The operator's get at least half of the slots, so that a large catalogue cannot crowd them out.
func (s Resources) Due(ctx context.Context, endpointID int64, limit int) ([]Resource, error) {
	longestWaiting := func(which string) ([]Resource, error) {
		return list(ctx, s.reader, scanResource, selectResources+` WHERE r.endpoint_id = $1 AND r.probeable AND NOT `+isOnlyAMark+` AND `+which+`
			ORDER BY r.probed_at, r.id LIMIT $2`, endpointID, limit)
	}
	own, err := longestWaiting(isOperators)
	if err != nil {
		return nil, err
	}
	listed, err := longestWaiting(`r.listed AND NOT ` + isOperators)
	due := slices.Concat(own[:min(len(own), max(limit/2, limit-len(listed)))], listed)
	return due[:min(len(due), limit)], err
}

// ResourceCounts counts the resources that somebody still names.
type ResourceCounts struct {
	Known     int `json:"known"`
	Probeable int `json:"probeable"`
	Probed    int `json:"probed"`
	// Valid counts those whose latest conclusive answer was a valid challenge.
	Valid int `json:"with_valid_terms"`
	// Unread counts those whose latest answer may have held terms that Lookout could not see.
	Unread int `json:"-"`
}

// Count counts a host's resources; for a host that nobody names any more, all that it had.
func (s Resources) Count(ctx context.Context, endpointID int64) (ResourceCounts, error) {
	return one(ctx, s.reader, func(row scanner) (c ResourceCounts, err error) {
		err = row.Scan(&c.Known, &c.Probeable, &c.Probed, &c.Valid, &c.Unread)
		return c, err
	}, `SELECT count(*), count(*) FILTER (WHERE r.probeable), count(*) FILTER (WHERE r.probed_at > 0), count(*) FILTER (WHERE r.terms_valid),
		count(*) FILTER (WHERE r.unread)`+fromResources+` WHERE r.endpoint_id = $1 AND `+isShown+` AND `+isCurrentOrLast, endpointID)
}

const isCurrentOrLast = `(` + isCurrent + ` OR e.due_at IS NULL)`

// addResources makes a host findable by what it sells.
func (t *tx) addResources(ctx context.Context, d *document, endpointID int64) {
	const most = 500
	resources := txList(ctx, t, scanResource, selectResources+` WHERE r.endpoint_id = $1 AND `+isCurrent+` ORDER BY r.id LIMIT $2`, endpointID, most)
	d.add("x402", levelTopic)
	for _, r := range resources {
		address, _, _ := strings.Cut(addressKey(r.Request.URL), "?")
		_, path, _ := strings.Cut(address, "/")
		d.add(path+" "+r.Request.Tool, levelTool)
		if l := r.Listing; l != nil {
			d.add(l.Name+" "+l.Description+" "+strings.Join(l.Tags, " "), levelMention)
		}
	}
}

func requestKey(r x402.Resource) []byte { return shortHash(r.Method + " " + r.URL + " " + r.Tool) }

func shortHash(text string) []byte {
	sum := sha256.Sum256([]byte(text))
	return sum[:16]
}
