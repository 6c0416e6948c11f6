// Package tracking adds and removes the endpoints that the operator names.
package tracking

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/endpoint"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/store"
)

// SelfRef is the listing under which an observatory watches itself.
const SelfRef = "lookout/self"

const maxRef = 200

// Request names an endpoint to track.
type Request struct {
	URL string
	// Name is the ref, as provider/name. Without one, the ref is made from the URL.
	Name string
	// Profile is the client profile. Without one, it stays as it is, or is bare.
	Profile string
}

// Tracked is the outcome of tracking one endpoint.
type Tracked struct {
	Ref string `json:"ref"`
	URL string `json:"url"`
	// Already is set when it was tracked before under that ref.
	Already bool `json:"already_tracked"`
}

// Track lists an endpoint. If it is new it is due at once.
func Track(ctx context.Context, archive *store.Store, request Request, now time.Time) (Tracked, error) {
	address, err := Validate(request)
	if err != nil {
		return Tracked{}, err
	}
	tracked := Tracked{Ref: request.Name, URL: address.String()}
	if tracked.Ref == "" {
		if tracked.Ref, err = refFor(ctx, archive, address); err != nil {
			return Tracked{}, err
		}
	}
	if tracked.Already, err = holds(ctx, archive, tracked); err != nil {
		return Tracked{}, err
	}
	return tracked, archive.PutListings(ctx, now, store.ListingUpdate{
		Listing: store.Listing{Ref: tracked.Ref, Kind: store.MCP, Source: store.SourceOperator, Status: store.Active},
		URLs:    []string{tracked.URL}, Profile: request.Profile,
	})
}

// Validate returns the request's URL, normalised, or says what is wrong with the request.
func Validate(request Request) (*url.URL, error) {
	address, err := endpoint.Parse(request.URL)
	if err != nil {
		return nil, err
	}
	if endpoint.HasCredential(address) {
		return nil, errors.New("the URL carries a credential, and whatever is tracked is visible to all who can reach this instance; " +
			"track it without, or use 'lookout check', which stores nothing")
	}
	if err := (netguard.Policy{}).Trusting(address).CheckURL(address); err != nil {
		return nil, err
	}
	if profile := observation.Profile(cmp.Or(request.Profile, "bare")); profile != observation.Bare && profile != observation.Full {
		return nil, fmt.Errorf("there is no client profile %q; use bare or full", profile)
	}
	if request.Name != "" {
		return address, validateName(request.Name)
	}
	return address, nil
}

func validateName(name string) error {
	provider, rest, _ := strings.Cut(name, "/")
	if len(name) > maxRef || !plainSegment(provider) || !plainSegment(rest) {
		return fmt.Errorf("the name %q is not of the form provider/name, in letters, digits, dots, hyphens and underscores", name)
	}
	if strings.EqualFold(name, SelfRef) {
		return fmt.Errorf("the name %s is the observatory's own; choose another", SelfRef)
	}
	return nil
}

func plainSegment(segment string) bool {
	return strings.Trim(segment, ".") != "" && !strings.ContainsFunc(segment, unusual)
}

func unusual(r rune) bool {
	plain := r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '.' || r == '-' || r == '_'
	return !plain
}

// refFor returns the ref under which the operator tracks a URL already, or else the URL without its scheme.
func refFor(ctx context.Context, archive *store.Store, address *url.URL) (string, error) {
	matches, err := archive.MatchAddress(ctx, address.String(), 100)
	if err != nil {
		return "", err
	}
	for _, m := range matches {
		if l := m.Listing; m.URL == address.String() && !m.Former && l.Kind == store.MCP && l.Source == store.SourceOperator && l.Status.Listed() {
			return l.Ref, nil
		}
	}
	ref := address.Host
	for segment := range strings.SplitSeq(address.Path+"/"+address.RawQuery, "/") {
		if plain := strings.Join(strings.FieldsFunc(segment, unusual), "-"); plainSegment(plain) {
			ref += "/" + plain
		}
	}
	return ref[:min(len(ref), maxRef)], nil
}

// holds reports whether the ref is tracked with that URL, and refuses a ref that is in other use.
func holds(ctx context.Context, archive *store.Store, want Tracked) (bool, error) {
	listing, err := archive.Listing(ctx, want.Ref)
	if errors.Is(err, store.ErrNotFound) || err == nil && listing.Status == store.Untracked {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if listing.Source != store.SourceOperator {
		return false, fmt.Errorf("%s is a listing of the %s; choose another name with --name", want.Ref, listing.Source)
	}
	endpoints, err := archive.EndpointsOf(ctx, listing.ID)
	if err != nil {
		return false, err
	}
	if len(endpoints) > 0 && endpoints[0].URL != want.URL {
		return false, fmt.Errorf("%s is tracked at %s; untrack it first, or choose another name with --name", want.Ref, endpoints[0].URL)
	}
	return true, nil
}

// TrackSelf points the observatory's own listing at its address.
func TrackSelf(ctx context.Context, archive *store.Store, address string, now time.Time) error {
	normal, err := endpoint.Parse(address)
	if err != nil {
		return err
	}
	return archive.PutListings(ctx, now, store.ListingUpdate{
		Listing: store.Listing{Ref: SelfRef, Kind: store.MCP, Source: store.SourceSelf, Status: store.Active,
			Details: store.Details{Title: "Lookout", Description: "This observatory."}},
		URLs: []string{normal.String()},
	})
}

// Untrack stops watching one of the operator's listings. Its history stays.
func Untrack(ctx context.Context, archive *store.Store, listing store.Listing, now time.Time) error {
	if listing.Source != store.SourceOperator && listing.Source != store.SourceSelf {
		return fmt.Errorf("%s comes from the %s, not from 'lookout track', and is watched for as long as it is listed there", listing.Ref, listing.Source)
	}
	endpoints, err := archive.EndpointsOf(ctx, listing.ID)
	if err != nil {
		return err
	}
	update := store.ListingUpdate{Listing: listing}
	update.Listing.Status = store.Untracked
	for _, e := range endpoints {
		update.URLs = append(update.URLs, e.URL)
	}
	return archive.PutListings(ctx, now, update)
}
