package track

import (
	"context"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcplookout/lookout/internal/reference"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/store"
)

// Logins gives the tokens for a URL, or nil if there is no login for it.
type Logins interface {
	Tokens(url string) (probe.TokenSource, error)
}

// followLogin adds the login for a URL to a listing's credentials, or takes out one that is not wanted.
// A logout takes none out: a watch must not go blind without a word.
func followLogin(chosen *store.Tracking, address string, logins Logins) error {
	var c store.Credentials
	if chosen.Credentials != nil {
		c = *chosen.Credentials
	}
	if c.URL != "" {
		address, _, _ = reference.Expand(c.URL) // if that fails, so do its runs
	}
	if chosen.NoLogin || hasAuthorization(&c) {
		c.Login = false
	} else if !c.Login && logins != nil && strings.Contains(address, "://") {
		tokens, err := logins.Tokens(address)
		if err != nil && c.URL == "" {
			return err
		}
		c.Login = tokens != nil
	}
	if chosen.Credentials = &c; c.URL == "" && c.Headers == nil && !c.Login {
		chosen.Credentials = nil
	}
	return nil
}

// FollowLogins gives each tracked server that has come to have a login an endpoint of its own, which
// is read with that login. It returns their refs.
func FollowLogins(ctx context.Context, archive *store.Store, logins Logins, now time.Time) (refs []string, err error) {
	all, err := archive.Listings.Tracked(ctx)
	if err != nil {
		return nil, err
	}
	usesLogin := func(t store.Tracking) bool { return t.Credentials != nil && t.Credentials.Login }
	for _, t := range all {
		if t.Listing.Kind != store.MCP || !t.Listing.Status.Listed() || usesLogin(t.Tracking) {
			continue
		}
		if err := followLogin(&t.Tracking, t.Endpoint.URL, logins); err != nil {
			return refs, err
		}
		if !usesLogin(t.Tracking) {
			continue
		}
		// What was made public without a login is not made so with one.
		t.Tracking.Public = t.Tracking.Public && (t.Tracking.Declared || t.Endpoint.Credentials != nil)
		update := store.ListingUpdate{Listing: t.Listing, URLs: []string{t.Endpoint.URL}, Profile: t.Endpoint.Profile, Tracking: &t.Tracking}
		if err := archive.Listings.Put(ctx, now, update); err != nil {
			return refs, err
		}
		refs = append(refs, t.Listing.Ref)
	}
	return refs, nil
}

// Locate looks up where those endpoints are of which that is not known yet. Until then they are private.
func Locate(ctx context.Context, archive *store.Store, tracked ...store.Tracked) error {
	var lookups errgroup.Group
	lookups.SetLimit(16)
	for _, t := range tracked {
		if e := t.Endpoint; e.Network == "" && e.Credentials == nil && ctx.Err() == nil {
			lookups.Go(func() error {
				if network := store.NetworkOf(ctx, e.URL); network != "" {
					return archive.Endpoints.SetNetwork(ctx, e.ID, network)
				}
				return nil
			})
		}
	}
	return lookups.Wait()
}

// Declared is a server of a config file.
type Declared struct {
	Request
	Line int
}

// LineError is a mistake on a line of a config file.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return e.Err.Error() }

// Declare tracks these servers, and untracks those that were declared before and are not now, whose refs
// it returns. It does all of that or, as after a *LineError, none.
func Declare(ctx context.Context, archive *store.Store, servers []Declared, now time.Time) (untracked []string, err error) {
	before, err := archive.Listings.Tracked(ctx)
	if err != nil {
		return nil, err
	}
	batch := NewBatch(archive, now)
	for _, server := range servers {
		server.Declared = true
		if _, err := batch.Add(ctx, server.Request); store.Unavailable(err) {
			return nil, err
		} else if err != nil {
			return nil, &LineError{server.Line, err}
		}
	}
	for _, t := range before {
		if _, stays := batch.urls[t.Listing.Ref]; !stays && t.Tracking.Declared && t.Listing.Status.Listed() {
			t.Listing.Status, untracked = store.Untracked, append(untracked, t.Listing.Ref)
			batch.updates = append(batch.updates, store.ListingUpdate{Listing: t.Listing, URLs: []string{t.Endpoint.URL}})
		}
	}
	return untracked, archive.Listings.Put(ctx, now, batch.updates...)
}
