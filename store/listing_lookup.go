package store

import (
	"context"
	"net/netip"
	"slices"
	"strings"
)

// Match is a listing that a typed target may mean.
type Match struct {
	Listing Listing
	// EndpointID and URL name the endpoint that matched, when an address did.
	EndpointID int64
	URL        string
	// Former is set when the listing no longer names that endpoint.
	Former bool
}

// MatchRef finds the listings with this ref, in any letter case.
func (s Directory) MatchRef(ctx context.Context, ref string, limit int) ([]Match, error) {
	return list(ctx, s.reader, scanNameMatch, `SELECT `+listingColumns+` FROM listings l WHERE l.ref_key = $1 ORDER BY l.id LIMIT $2`, refKey(ref), limit)
}

// MatchName finds the listings whose ref ends in this name, in any letter case, and with spaces
// or underscores for hyphens.
func (s Directory) MatchName(ctx context.Context, name string, limit int) ([]Match, error) {
	return list(ctx, s.reader, scanNameMatch, `SELECT `+listingColumns+` FROM listings l WHERE l.name_key = $1 ORDER BY l.id LIMIT $2`, nameKey(name), limit)
}

const addressMatches = `SELECT ` + listingColumns + `, e.id, e.url, le.position IS NULL FROM endpoints e
	JOIN listing_endpoints le ON le.endpoint_id = e.id JOIN listings l ON l.id = le.listing_id`

// MatchAddress finds the listings of the endpoints at this URL, whatever its scheme, letter case
// and trailing slash.
func (s Directory) MatchAddress(ctx context.Context, address string, limit int) ([]Match, error) {
	return list(ctx, s.reader, scanAddressMatch, addressMatches+` WHERE e.address_key = $1
		ORDER BY e.url <> $2, le.position IS NULL, l.id LIMIT $3`, addressKey(address), storable(address), limit)
}

// MatchHost finds listings with an endpoint on this host.
func (s Directory) MatchHost(ctx context.Context, host string, limit int) ([]Match, error) {
	return list(ctx, s.reader, scanAddressMatch, addressMatches+` JOIN hosts h ON h.id = e.host_id
		WHERE h.name = $1 AND le.position IS NOT NULL LIMIT $2`, hostKey(host), limit)
}

// MatchSubdomains finds listings with an endpoint on a host below this domain.
func (s Directory) MatchSubdomains(ctx context.Context, domain string, limit int) ([]Match, error) {
	key := hostKey(domain)
	return list(ctx, s.reader, scanAddressMatch, addressMatches+` JOIN hosts h ON h.id = e.host_id
		WHERE h.name > $1 AND h.name < $2 AND le.position IS NOT NULL LIMIT $3`, key+".", key+"/", limit)
}

// OfEndpoint returns the listings that name an endpoint, oldest first.
func (s Listings) OfEndpoint(ctx context.Context, endpointID int64, limit int) ([]Listing, error) {
	return list(ctx, s.reader, scanListing, `SELECT `+listingColumns+` FROM listing_endpoints le JOIN listings l ON l.id = le.listing_id
		WHERE le.endpoint_id = $1 ORDER BY le.position IS NULL, l.id LIMIT $2`, endpointID, limit)
}

func scanNameMatch(row scanner) (Match, error) {
	listing, err := scanListing(row)
	return Match{Listing: listing}, err
}

func scanAddressMatch(row scanner) (m Match, err error) {
	m.Listing, err = scanListing(followedBy(row, &m.EndpointID, &m.URL, &m.Former))
	return m, err
}

func refKey(ref string) string { return strings.ToLower(storable(ref)) }

func nameKey(ref string) string {
	name := refKey(ref[strings.LastIndexByte(ref, '/')+1:])
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return r == ' ' || r == '_' || r == '-' }), "-")
}

func addressKey(address string) string {
	key := refKey(address)
	key = strings.TrimPrefix(strings.TrimPrefix(key, "https://"), "http://")
	path, query, hasQuery := strings.Cut(key, "?")
	path = strings.TrimRight(path, "/")
	if hasQuery {
		return path + "?" + query
	}
	return path
}

// hostKey reverses a name's labels, which sorts a domain's hosts next to it.
func hostKey(host string) string {
	host = strings.TrimSuffix(refKey(host), ".")
	if _, err := netip.ParseAddr(host); err == nil {
		return "[" + host + "]"
	}
	labels := strings.Split(host, ".")
	slices.Reverse(labels)
	return strings.Join(labels, ".")
}
