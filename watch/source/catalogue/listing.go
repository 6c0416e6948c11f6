package catalogue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/store"
)

// A transaction of this many listings holds SQLite's one writer for a few milliseconds.
const listingsPerWrite = 25

// One listing must not make us call on any number of addresses.
const maxEndpoints = 10

// store brings the archive up to date with names whose versions have all been read.
func (s *syncer) store(ctx context.Context, groups []*versions) error {
	for batch := range slices.Chunk(groups, listingsPerWrite) {
		named := store.SeenListings{Sweep: s.state.Sweeps}
		if s.state.Pass.full() {
			named.Sweep++
		}
		for _, v := range batch {
			if err := s.compare(ctx, v, &named); err != nil {
				return fmt.Errorf("syncing %s: %w", v.Name, err)
			}
		}
		if err := s.Store.Listings.PutSeen(ctx, s.Now(), named); err != nil {
			return err
		}
	}
	return nil
}

func (s *syncer) compare(ctx context.Context, v *versions, named *store.SeenListings) error {
	seen, err := s.Store.Listings.LastListed(ctx, v.Name)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	old := seen.Listing
	if err == nil && (old.Source != store.SourceRegistry || old.Kind != store.MCP) {
		if old.Status != store.Untracked || old.Kind != store.MCP {
			s.summary.Skipped[nameTaken]++
			return nil
		}
		old = store.Listing{} // the operator has given the name up
	}
	current, err := s.current(ctx, v, old)
	switch {
	case err != nil:
		return err
	case old.Ref == "" && current.Ref == "":
	case reflect.DeepEqual(current, old):
		named.Unchanged = append(named.Unchanged, old.ID)
	case old.Ref == "":
		s.summary.Added++
		named.Updates = append(named.Updates, update(current, nil, s.packages))
	case s.state.Watermark.IsZero() && !old.FirstSeenAt.Before(s.state.Pass.Began):
		// Still new in this pass, from a registry that does not keep a name's versions together.
		named.Updates = append(named.Updates, update(current, nil, s.packages))
	default:
		events := changes(seen, current, s.Now())
		if current.Status == store.Deleted && old.Status != store.Deleted {
			s.summary.Deleted++
		} else if len(events) > 0 {
			s.summary.Changed++
		}
		named.Updates = append(named.Updates, update(current, events, s.packages))
	}
	return nil
}

// current returns the listing as the registry now has it, or old if what was read does not settle that.
func (s *syncer) current(ctx context.Context, v *versions, old store.Listing) (store.Listing, error) {
	known := old.Ref != ""
	message, deleted := v.Deleted[old.Details.Version]
	best, first := v.Best, earliest(old.Details.PublishedAt, v.First)
	switch {
	case v.hasLatest():
	case v.Defective && known: // the version that could not be read may be the latest
		return old, nil
	case s.state.Pass.full() && v.enough(old):
	default:
		// When a version is deleted, the registry promotes its predecessor without marking that as updated.
		// And a sweep that ends early may end between two versions.
		records, err := s.Registry.Versions(ctx, v.Name)
		if err != nil {
			return old, err
		}
		all := versions{}
		for _, record := range records {
			if record.Name == v.Name {
				all.add(record)
			}
		}
		if first = earliest(first, all.First); all.Defective && !all.hasLatest() {
			return old, nil
		}
		best = cmp.Or(all.Best, best)
		settled := all.hasLatest() || all.Best != nil && all.Best.Unmarked
		if !settled && known && !deleted && best != nil && best.Details.Version != old.Details.Version {
			best = nil
		}
	}

	current := old
	switch {
	case best != nil:
		current.Ref, current.Kind, current.Source = v.Name, store.MCP, store.SourceRegistry
		current.Status, current.Details = best.Status, best.Details
		current.Details.Remotes = checkRemotes(best.Details.Remotes)
	case known && deleted:
		current.Status, current.Details.StatusMessage = store.Deleted, message
	}
	current.Details.PublishedAt = first
	return current, nil
}

// enough reports whether what a sweep read settles a listing, though no version is marked as the latest.
func (v *versions) enough(old store.Listing) bool {
	_, deleted := v.Deleted[old.Details.Version]
	switch best := v.Best; {
	case best == nil:
		return old.Ref == "" || old.Status == store.Deleted
	case !best.Unmarked:
		return false
	case old.Ref == "" || deleted:
		return true
	case best.Details.Version == old.Details.Version:
		return !best.Details.UpdatedAt.Before(old.Details.UpdatedAt)
	default: // an older version may have been updated since
		return !cmp.Or(best.Details.PublishedAt, best.Details.UpdatedAt).Before(old.Details.UpdatedAt)
	}
}

// checkRemotes says of each remote that is no endpoint why it is not.
func checkRemotes(published []store.Remote) []store.Remote {
	remotes := slices.Clone(published)
	endpoints := 0
	for i := range remotes {
		remote := &remotes[i]
		u, err := netguard.ParseURL(remote.URL)
		switch {
		case errors.Is(err, netguard.ErrTemplate) || hasPlaceholder(remote.URL):
			remote.NotProbed = "the URL is a template"
		case err != nil:
			remote.NotProbed = "not a usable http or https URL"
		case redact.HasCredential(u):
			remote.URL, remote.NotProbed = redact.RecordedURL(u), "the URL carries a credential"
		case remote.Type != "" && remote.Type != "sse" && remote.Type != "http" && !strings.HasPrefix(remote.Type, "streamable"):
			remote.NotProbed = "unknown transport"
		case endpoints == maxEndpoints:
			remote.NotProbed = fmt.Sprintf("only the first %d addresses of a listing are probed", maxEndpoints)
		default:
			endpoints++
		}
	}
	return remotes
}

// hasPlaceholder finds the ways in which publishers mark a value to fill in, beside the registry's {braces}.
func hasPlaceholder(url string) bool {
	url = strings.ToLower(url)
	return strings.ContainsAny(url, "<>") || strings.Contains(url, "%7b") || strings.Contains(url, "%3c")
}

// update gives a listing its endpoints, Streamable HTTP before the older transport.
func update(l store.Listing, events []store.Event, packages bool) store.ListingUpdate {
	var urls []string
	for _, older := range [...]bool{false, true} {
		for _, remote := range l.Details.Remotes {
			if remote.NotProbed != "" || (remote.Type == "sse") != older {
				continue
			}
			if u, err := netguard.ParseURL(remote.URL); err == nil && !slices.Contains(urls, u.String()) {
				urls = append(urls, u.String())
			}
		}
	}
	if spec := packageOf(l); packages && spec != "" {
		urls = []string{spec}
	}
	return store.ListingUpdate{Listing: l, URLs: urls, Events: events}
}
