// Package track adds and removes the endpoints that the operator names.
package track

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/store"
)

// SelfRef is the listing under which an observatory watches itself.
const SelfRef = "lookout/self"

// Request names an endpoint to track.
type Request struct {
	URL string
	// Name is the ref, as provider/name. Without one, the ref is made from the URL.
	Name string
	// Profile is the client profile. Without one, it stays as it is, or is full.
	Profile string
	// X402 says that the URL is an x402 resource, asked for with Method, or a whole x402 host.
	X402   bool
	Method string
	// NotSecret says that anyone may know the URL, although it is not plain.
	NotSecret bool
	// Start, if set, is what a package is started with.
	Start *Start
	// Label, in want of a name, is what a client's config calls it.
	Label string
	// Headers are of the form "Name: value". They and the URL can have references, whose files' paths start in Dir.
	Headers []string
	Dir     string
	// Login requires or forbids a login. If it is nil, one is used if Logins has it.
	Login  *bool
	Logins Logins
	// Public, Interval and Declared are as in store.Tracking. Nil and zero leave one as it is.
	Public   *bool
	Interval time.Duration
	Declared bool
}

// Tracked is the outcome of tracking one endpoint.
type Tracked struct {
	Ref string `json:"ref"`
	URL string `json:"endpoint_url"`
	// Resource is the x402 resource; URL is then its host's origin, as in every other answer.
	Resource string `json:"resource_url,omitempty"`
	// Already is set when it was tracked before under that ref.
	Already bool `json:"already_tracked"`
	// OptedOut is set when its maintainer wants no contact, which the operator should know although the runs go on.
	OptedOut bool `json:"opted_out,omitempty"`
	// Credentials are references, and hold no secret.
	Credentials *store.Credentials `json:"credentials,omitempty"`
}

// Track lists an endpoint. If it is new it is due at once.
func Track(ctx context.Context, archive *store.Store, request Request, now time.Time) (Tracked, error) {
	batch := NewBatch(archive, now)
	tracked, err := batch.Add(ctx, request)
	if err != nil {
		return Tracked{}, err
	}
	return tracked, batch.Commit(ctx)
}

// Batch tracks many endpoints in few transactions.
type Batch struct {
	archive *store.Store
	now     time.Time
	updates []store.ListingUpdate
	// urls holds the URL of each ref that was added.
	urls map[string]string
}

// NewBatch returns an empty batch.
func NewBatch(archive *store.Store, now time.Time) *Batch {
	return &Batch{archive: archive, now: now, urls: map[string]string{}}
}

// Add checks a request and adds it to the batch. An error concerns that request alone.
func (b *Batch) Add(ctx context.Context, request Request) (Tracked, error) {
	if request.IsPackage() {
		return b.addPackage(ctx, request)
	}
	address, err := Validate(request)
	if err != nil {
		return Tracked{}, err
	}
	optOuts, err := b.archive.Endpoints.HostOptOuts(ctx, address.Hostname())
	if err != nil {
		return Tracked{}, err
	}
	optedOut := func(kind store.Kind, url string) bool {
		return slices.ContainsFunc(optOuts.OptedOut, func(e store.Endpoint) bool { return e.Kind == kind && e.URL == url })
	}
	if request.X402 {
		tracked, err := b.addResource(ctx, request)
		tracked.OptedOut = optedOut(store.X402, netguard.Origin(address))
		return tracked, err
	}
	tracked := Tracked{Ref: request.Name, URL: address.String(), OptedOut: optedOut(store.MCP, address.String())}
	if !request.Plain(address) {
		if ref, err := trackedAs(ctx, b.archive, store.MCP, tracked.URL); ref == "" {
			return Tracked{}, cmp.Or(err, ErrNotPlain)
		}
	}
	if tracked.Ref == "" && request.Label != "" {
		if tracked.Ref, err = b.labelled(ctx, request.Label, address); err != nil {
			return Tracked{}, err
		}
	}
	if tracked.Ref == "" {
		if tracked.Ref, err = refFor(ctx, b.archive, address); err != nil {
			return Tracked{}, err
		}
	}
	if added, found := b.urls[tracked.Ref]; found {
		if tracked.Already = added == tracked.URL; !tracked.Already {
			return Tracked{}, inUse(tracked.Ref, added)
		}
		return tracked, nil
	}
	if tracked.Already, err = holds(ctx, b.archive, store.MCP, tracked); err != nil && !b.replaces(ctx, request) {
		return Tracked{}, err
	}
	chosen, err := b.choices(ctx, request, &tracked)
	if err != nil {
		return Tracked{}, err
	}
	b.urls[tracked.Ref] = tracked.URL
	b.updates = append(b.updates, store.ListingUpdate{
		Listing: store.Listing{Ref: tracked.Ref, Kind: store.MCP, Source: store.SourceOperator, Status: store.Active},
		URLs:    []string{tracked.URL}, Profile: request.Profile, Tracking: chosen, Network: networkOf(address),
	})
	return tracked, nil
}

// Commit stores what was added, in transactions short enough for a running server to get between.
func (b *Batch) Commit(ctx context.Context) error {
	for updates := range slices.Chunk(b.updates, 200) {
		if err := b.archive.Listings.Put(ctx, b.now, updates...); err != nil {
			return err
		}
	}
	return nil
}

func inUse(ref, url string) error {
	return fmt.Errorf("%s is tracked at %s; untrack it first, or choose another name with --name", ref, url)
}

// holds reports whether the ref is tracked with that URL, and refuses a ref that is in other use.
func holds(ctx context.Context, archive *store.Store, kind store.Kind, want Tracked) (bool, error) {
	listing, err := archive.Listings.ByRef(ctx, want.Ref)
	if err == nil && listing.Kind != kind {
		return false, fmt.Errorf("%s is the name of an %s listing; choose another with --name", want.Ref, listing.Kind)
	}
	if errors.Is(err, store.ErrNotFound) || err == nil && listing.Status == store.Untracked {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if listing.Source != store.SourceOperator {
		return false, fmt.Errorf("%s is a listing of the %s; choose another name with --name", want.Ref, listing.Source)
	}
	endpoints, err := archive.Endpoints.OfListing(ctx, listing.ID)
	if err != nil {
		return false, err
	}
	if len(endpoints) > 0 && endpoints[0].URL != want.URL {
		return false, inUse(want.Ref, endpoints[0].URL)
	}
	return true, nil
}

// Self points the observatory's own listing at its address.
func Self(ctx context.Context, archive *store.Store, address string, now time.Time) error {
	normal, err := netguard.ParseURL(address)
	if err != nil {
		return err
	}
	return archive.Listings.Put(ctx, now, store.ListingUpdate{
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
	endpoints, err := archive.Endpoints.OfListing(ctx, listing.ID)
	if err != nil {
		return err
	}
	update := store.ListingUpdate{Listing: listing}
	update.Listing.Status = store.Untracked
	for _, e := range endpoints {
		update.URLs = append(update.URLs, e.URL)
	}
	return archive.Listings.Put(ctx, now, update)
}
