package bazaar

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/fetch"
	"github.com/mcplookout/lookout/store"
)

const (
	// Below this many listings, losing half of them is nothing remarkable.
	smallCatalogue = 20
	// maxEventsPerHost keeps one rewritten template from filling a host's history.
	maxEventsPerHost = 10
)

// Summary is what one sync did.
type Summary struct {
	Catalogue string `json:"catalogue"`
	Resources int    `json:"resources"`
	// Added, Changed and Gone count hosts.
	Hosts   int                `json:"hosts"`
	Added   int                `json:"added"`
	Changed int                `json:"changed"`
	Gone    int                `json:"gone"`
	Skipped map[SkipReason]int `json:"skipped"`
	// Doubt says why the sweep was not taken as evidence that anything is absent.
	Doubt string `json:"doubt,omitempty"`
}

// ref returns the ref of a host's listing in a Bazaar: x402/HOST, or x402-http/HOST without TLS.
func ref(origin string) string {
	return strings.NewReplacer("https://", "x402/", "http://", "x402-http/").Replace(origin)
}

type syncer struct {
	archive *store.Store
	now     time.Time
	partial map[string]bool
	Summary
}

// Sync sweeps the catalogue into the archive, one listing a host. What was read before an error is
// stored too. Progress, if set, is told how many resources are read. Only one sync may run at a time.
func (c Catalogue) Sync(ctx context.Context, archive *store.Store, now time.Time, progress func(resources int)) (Summary, error) {
	swept, sweepErr := c.sweep(ctx, progress)
	hosts := swept.Hosts
	s := &syncer{archive: archive, now: now, partial: swept.Partial,
		Summary: Summary{Catalogue: fetch.ServiceName(c.URL), Resources: swept.Listings, Hosts: len(hosts), Skipped: swept.Skipped}}
	if err := s.weigh(ctx, swept); err != nil {
		return s.Summary, errors.Join(sweepErr, err)
	}
	if s.Doubt == "" {
		if err := s.addAbsent(ctx, hosts); err != nil {
			return s.Summary, err
		}
	}
	for _, origin := range slices.Sorted(maps.Keys(hosts)) {
		err := s.syncHost(ctx, origin, hosts[origin])
		if errors.Is(err, store.ErrRefTaken) {
			s.Skipped[nameTaken] += len(hosts[origin])
		} else if err != nil {
			return s.Summary, fmt.Errorf("storing the listing of %s: %w", origin, err)
		}
	}
	return s.Summary, sweepErr
}

// weigh decides whether absence from this sweep means anything. A catalogue's bad day must not delist its hosts.
func (s *syncer) weigh(ctx context.Context, swept *swept) error {
	if !swept.Complete {
		s.Doubt = "the sweep did not reach the end of the list"
		return nil
	}
	if swept.Listings == 0 {
		s.Doubt = "the catalogue listed nothing"
		return nil
	}
	setting := "bazaar_size " + s.Catalogue
	text, err := s.archive.Settings.Get(ctx, setting)
	if err != nil {
		return err
	}
	if before, _ := strconv.Atoi(text); before >= smallCatalogue && 2*swept.Listings < before {
		s.Doubt = fmt.Sprintf("the catalogue gave %d resources after %d the time before", swept.Listings, before)
	}
	return s.archive.Settings.Set(ctx, setting, strconv.Itoa(swept.Listings))
}

// addAbsent adds, with no listings, the hosts that the archive has and the sweep had not.
func (s *syncer) addAbsent(ctx context.Context, hosts map[string][]listing) error {
	for l, err := range s.archive.Listings.Each(ctx, store.SourceBazaar) {
		if err != nil {
			return err
		}
		if origin := l.Details.Remotes[0].URL; l.Status.Listed() && hosts[origin] == nil {
			hosts[origin] = []listing{}
		}
	}
	return nil
}

func (s *syncer) syncHost(ctx context.Context, origin string, listings []listing) error {
	was, resources, err := s.stored(ctx, origin)
	if err != nil {
		return err
	}
	changed, events := s.merge(resources, listings, s.Doubt == "" && !s.partial[origin])
	if len(changed) == 0 {
		return nil
	}

	is := store.Listing{Ref: ref(origin), Kind: store.X402, Source: store.SourceBazaar, Status: store.Gone, Details: was.Details}
	if details, listed := describe(origin, resources); listed {
		is.Status, is.Details = store.Active, details
	}
	switch {
	case was.ID == 0:
		s.Added++
	case is.Status == store.Gone:
		s.Gone++
		events = append(events, s.event("status", "no longer in the Bazaar, which drops a listing after 30 days without a payment", was.Status, is.Status))
	case was.Status == store.Gone:
		s.Changed++
		events = append(events, s.event("status", "listed again", was.Status, is.Status))
	case len(events) > 0:
		s.Changed++
	}
	return s.archive.Resources.PutListed(ctx, s.now, store.ListingUpdate{Listing: is, URLs: []string{origin}, Events: events}, changed)
}

// stored returns a host's listing, which is zero if it is new, and the resources that a catalogue has had.
func (s *syncer) stored(ctx context.Context, origin string) (store.Listing, map[resourceKey]store.Resource, error) {
	byKey := map[resourceKey]store.Resource{}
	listing, err := s.archive.Listings.ByRef(ctx, ref(origin))
	if errors.Is(err, store.ErrNotFound) || err == nil && listing.Source != store.SourceBazaar {
		return store.Listing{}, byKey, nil
	}
	if err != nil {
		return listing, nil, err
	}
	endpoints, err := s.archive.Endpoints.OfListing(ctx, listing.ID)
	if len(endpoints) == 0 {
		return listing, byKey, err
	}
	resources, err := s.archive.Resources.Page(ctx, endpoints[0].ID, 0, math.MaxInt32)
	for _, r := range resources {
		if r.Listing != nil {
			byKey[keyOf(r.Request)] = r
		}
	}
	return listing, byKey, err
}

// merge brings resources up to date, and returns those that differ. A resource that comes or goes
// is no event: that follows its customers' payments, not its seller's edits.
func (s *syncer) merge(resources map[resourceKey]store.Resource, listings []listing, whole bool) (changed []store.Resource, events []store.Event) {
	absent := maps.Clone(resources)
	for _, l := range choose(listings, resources) {
		key := keyOf(l.Resource)
		delete(absent, key)
		was := resources[key]
		is := store.Resource{Request: l.Resource, Listing: &store.ResourceListing{
			Catalogue: s.Catalogue, Name: l.Name, Description: l.Description, Website: l.Website, Tags: l.Tags,
		}}
		if reflect.DeepEqual(was.Request, is.Request) && reflect.DeepEqual(was.Listing, is.Listing) {
			continue
		}
		if old := was.Listing; old != nil && old.Catalogue == s.Catalogue {
			fields := reworded(old, l)
			if len(fields) > 0 && s.Doubt != "" {
				// The entry with the stored words may be in the part that was not read.
				is.Listing.Name, is.Listing.Description, is.Listing.Website, is.Listing.Tags = old.Name, old.Description, old.Website, old.Tags
				fields = nil
			}
			for _, field := range fields[:min(len(fields), maxEventsPerHost-len(events))] {
				events = append(events, s.event(key.method+" "+strings.TrimPrefix(key.url, l.Origin), "listed "+field[0]+" changed", field[1], field[2]))
			}
		}
		resources[key], changed = is, append(changed, is)
	}
	for _, r := range absent {
		if whole && r.Listing.Current() && r.Listing.Catalogue == s.Catalogue {
			r.Listing.Missed++
			changed = append(changed, r)
		}
	}
	return changed, events
}

// choose keeps one entry of each resource, whatever their order: that closest to the stored words,
// so that a duplicate is no change, and among equals that with the least digest.
func choose(listings []listing, resources map[resourceKey]store.Resource) (chosen []listing) {
	index := map[resourceKey]int{}
	for _, l := range listings {
		key := keyOf(l.Resource)
		i, repeats := index[key]
		if !repeats {
			index[key], chosen = len(chosen), append(chosen, l)
			continue
		}
		old, this, that := resources[key].Listing, l.digest(), chosen[i].digest()
		if cmp.Or(len(reworded(old, l))-len(reworded(old, chosen[i])), bytes.Compare(this[:], that[:])) < 0 {
			chosen[i] = l
		}
	}
	return chosen
}

// reworded gives the name, and the text before and after, of each field that differs.
func reworded(old *store.ResourceListing, l listing) [][3]string {
	if old == nil {
		return nil
	}
	return slices.DeleteFunc([][3]string{
		{"name", old.Name, l.Name}, {"description", old.Description, l.Description},
		{"website", old.Website, l.Website}, {"tags", strings.Join(old.Tags, ", "), strings.Join(l.Tags, ", ")},
	}, func(field [3]string) bool { return field[1] == field[2] })
}

func (s *syncer) event(path, summary string, before, after any) store.Event {
	detail := store.EventDetail{Path: path, Summary: summary}
	detail.Before, _ = json.Marshal(before) // both are strings
	detail.After, _ = json.Marshal(after)
	return store.Event{Kind: store.EventListingChanged, At: s.now, Detail: detail}
}

// describe takes a host's words from the first of its resources that has them, since a Bazaar has no entry for the host itself.
func describe(origin string, resources map[resourceKey]store.Resource) (details store.Details, listed bool) {
	details.Remotes = []store.Remote{{Type: "x402", URL: origin}}
	keys := slices.SortedFunc(maps.Keys(resources), func(a, b resourceKey) int {
		return cmp.Or(cmp.Compare(a.url, b.url), cmp.Compare(a.method, b.method), cmp.Compare(a.tool, b.tool))
	})
	for _, key := range keys {
		if l := resources[key].Listing; l.Current() {
			listed = true
			details.Title = cmp.Or(details.Title, l.Name)
			details.Description = cmp.Or(details.Description, l.Description)
			details.WebsiteURL = cmp.Or(details.WebsiteURL, l.Website)
		}
	}
	return details, listed
}
