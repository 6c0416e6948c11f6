package track

import (
	"cmp"
	"context"
	"errors"
	"net/url"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/reference"
	"github.com/mcplookout/lookout/probe/x402/unpaid"
	"github.com/mcplookout/lookout/store"
)

// ErrMethodAlone is the mistake of giving --method without --x402.
var ErrMethodAlone = errors.New("--method is for x402 resources; add --x402")

func parse(request Request) (*url.URL, error) {
	switch {
	case request.X402 && request.Profile != "":
		return nil, errors.New("--profile is for MCP servers, and cannot go with --x402")
	case reference.In(request.URL):
		shown, _, err := withoutReferences(request.URL)
		return shown, err
	case request.X402:
		_, address, err := unpaid.ParseResource(request.URL, request.Method)
		return address, err
	case request.Method != "":
		return nil, ErrMethodAlone
	}
	return netguard.ParseURL(request.URL)
}

// addResource stores an x402 resource at once. All of a host's resources share one listing, by default HOST/x402.
func (b *Batch) addResource(ctx context.Context, request Request) (Tracked, error) {
	resource, address, err := unpaid.ParseResource(request.URL, request.Method)
	if err != nil {
		return Tracked{}, err
	}
	origin := netguard.Origin(address)
	if whole := unpaid.WholeHost(origin); resource.URL == whole.URL && request.Method == "" {
		resource = whole
	}
	known, err := trackedAs(ctx, b.archive, store.X402, origin)
	if err != nil {
		return Tracked{}, err
	}
	tracked := Tracked{Ref: cmp.Or(request.Name, known, address.Host+"/x402"), URL: origin, Resource: resource.URL}
	hostTracked, err := holds(ctx, b.archive, store.X402, tracked)
	if err != nil {
		return Tracked{}, err
	}
	if hostTracked {
		e, err := b.archive.Endpoints.X402Host(ctx, origin)
		if err != nil {
			return Tracked{}, err
		}
		stored, err := b.archive.Resources.ByRequest(ctx, e.ID, resource)
		if tracked.Already = err == nil && stored.Tracked && stored.WholeHost == resource.MethodGuessed; tracked.Already && request.Public == nil {
			return tracked, nil
		}
	}
	if !tracked.Already && !request.Plain(address) {
		return Tracked{}, ErrNotPlain
	}
	chosen, err := b.choices(ctx, request, &Tracked{Ref: tracked.Ref, Already: hostTracked})
	if err != nil {
		return Tracked{}, err
	}
	return tracked, b.archive.Resources.Track(ctx, b.now, store.ListingUpdate{
		Listing: store.Listing{Ref: tracked.Ref, Kind: store.X402, Source: store.SourceOperator, Status: store.Active},
		URLs:    []string{origin}, Tracking: chosen, Network: networkOf(address),
	}, resource)
}
