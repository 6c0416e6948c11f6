// Package catalogue keeps the archive's listings in step with an MCP registry.
package catalogue

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/mcplookout/lookout/internal/fetch"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/source/registry"
)

const (
	fullEvery = 24 * time.Hour
	// An update can commit some time after the moment that it is stamped with.
	overlap = 15 * time.Minute
	// A registry that pages on beyond either of these will never end.
	maxPages, maxRecords = 100_000, 10_000_000
	// Below this many records, losing half of them is nothing remarkable.
	smallRegistry = 20

	nameTaken = "name_taken"
)

// Options says what to sync.
type Options struct {
	Store    *store.Store
	Registry *registry.Client
	// Full reads everything, even if that was done within a day.
	Full bool
	Now  func() time.Time
	// Progress, if set, is told after each page how many records are read. Expected is 0 if unknown.
	Progress func(records, expected int)
}

// Summary is what one sync did.
type Summary struct {
	Registry string `json:"registry"`
	Full     bool   `json:"full"`
	Resumed  bool   `json:"resumed"`
	// Records counts the versions read.
	Records int `json:"records"`
	// Listings counts the registry's active and deprecated listings in the archive afterwards.
	Listings int `json:"listings"`
	Added    int `json:"added"`
	Changed  int `json:"changed"`
	Deleted  int `json:"deleted"`
	Gone     int `json:"gone"`
	// Skipped counts records by the reason why they were not used.
	Skipped map[string]int `json:"skipped"`
	// Doubt says why a full pass was not taken as evidence that anything is absent.
	Doubt string `json:"doubt,omitempty"`
}

type syncer struct {
	Options
	state   state
	summary Summary
	// packages says that a listing which has only packages is watched.
	packages bool
}

// Sync reads what has changed in the registry, or all of it the first time and once a day. What it
// stored before an error stays, and the next sync goes on from there. Only one may run at a time.
func Sync(ctx context.Context, options Options) (Summary, error) {
	s := &syncer{Options: options, summary: Summary{Registry: options.Registry.String(), Skipped: map[string]int{}}}
	var err error
	if s.state, err = loadState(ctx, s.Store.Settings, s.summary.Registry); err != nil {
		return s.summary, err
	}
	if s.packages, err = watchesPackages(ctx, s.Store.Settings); err != nil {
		return s.summary, err
	}
	s.plan()
	err = s.read(ctx)
	if status, ok := errors.AsType[*fetch.StatusError](err); ok && s.summary.Resumed && s.summary.Records == 0 && refusesCursor(status.Status) {
		s.state.Pass, s.Full = nil, s.summary.Full
		s.plan()
		err = s.read(ctx)
	}
	if err != nil {
		if pass := s.state.Pass; pass != nil && pass.Cursor != "" {
			return s.summary, fmt.Errorf("%w; the next sync goes on after record %d", err, pass.Records)
		}
		return s.summary, err
	}
	if err := s.finish(ctx); err != nil {
		return s.summary, err
	}
	s.summary.Listings, err = s.Store.Listings.CountListed(ctx, store.SourceRegistry)
	return s.summary, err
}

func refusesCursor(status int) bool {
	return slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusGone, http.StatusUnprocessableEntity}, status)
}

// plan keeps the pass that was cut short, or starts one.
func (s *syncer) plan() {
	now := s.Now()
	recent := func(t time.Time) bool { return !t.After(now) && now.Sub(t) < fullEvery }
	old := s.state.Pass
	s.summary.Resumed = old != nil && recent(old.Began) && (old.full() || !s.Full)
	if !s.summary.Resumed {
		s.state.Pass = &pass{Began: now.Truncate(time.Millisecond)}
		if !s.Full && !s.state.Watermark.IsZero() && recent(s.state.SweptAt) {
			s.state.Pass.Since = s.state.Watermark.Add(-overlap)
		}
	}
	s.summary.Full = s.state.Pass.full()
}

// read goes through the pages, holding one at a time.
func (s *syncer) read(ctx context.Context) error {
	digest := func(cursor string) [sha256.Size]byte { return sha256.Sum256([]byte(cursor)) }
	cursors := map[[sha256.Size]byte]bool{digest(s.state.Pass.Cursor): true}
	for {
		p := *s.state.Pass
		page, err := s.Registry.Page(ctx, p.Cursor, p.Since)
		if err != nil {
			return fmt.Errorf("reading the registry: %w", err)
		}
		s.count(&p, page.Records)
		groups := group(p.Open, page.Records)
		if p.Cursor, p.Open = page.Next, nil; page.Next != "" && len(groups) > 0 {
			groups, p.Open = groups[:len(groups)-1], groups[len(groups)-1]
		}
		if err := s.store(ctx, groups); err != nil {
			return err
		}
		if s.state.Pass = &p; s.Progress != nil {
			s.Progress(p.Records, s.expected())
		}
		if page.Next == "" {
			return nil
		}
		if cursors[digest(page.Next)] || p.Pages >= maxPages || p.Records >= maxRecords {
			s.state.Pass = nil // resuming would go round again
			return errors.Join(fmt.Errorf("the registry's pages never end: they repeat, or pass %d pages or %d records; nothing was marked gone",
				maxPages, maxRecords), s.state.save(ctx, s.Store.Settings))
		}
		cursors[digest(page.Next)] = true
		if err := s.state.save(ctx, s.Store.Settings); err != nil {
			return err
		}
	}
}

func (s *syncer) count(p *pass, records []registry.Record) {
	p.Pages++
	p.Records += len(records)
	s.summary.Records += len(records)
	for _, record := range records {
		if record.Defect != "" {
			p.Defects++
			s.summary.Skipped[string(record.Defect)]++
		} else if record.Details.UpdatedAt.After(p.Newest) {
			p.Newest = record.Details.UpdatedAt
		}
	}
}

func (s *syncer) expected() int {
	if s.summary.Full {
		return s.state.Records
	}
	return 0
}

// finish records a pass that reached the last page.
func (s *syncer) finish(ctx context.Context) error {
	p := s.state.Pass
	s.state.Pass = nil
	if p.full() {
		s.summary.Doubt = doubt(p, s.state.Records)
		if p.Records > 0 {
			s.state.Records = p.Records
		}
		if s.summary.Doubt == "" {
			s.state.Sweeps, s.state.SweptAt = s.state.Sweeps+1, p.Began
		} else {
			s.state.SweptAt = time.Time{} // try again at the next sync
		}
	}
	// An update made during the pass may lie on a page that was read before it. The registry's own
	// times guard against our clock being ahead.
	if s.summary.Doubt == "" && !p.Newest.IsZero() && (p.full() || p.Newest.After(s.state.Watermark)) {
		s.state.Watermark = earliest(p.Began, p.Newest)
	}
	if err := s.state.save(ctx, s.Store.Settings); err != nil || !p.full() || s.summary.Doubt != "" {
		return err
	}
	return s.markGone(ctx)
}

func doubt(p *pass, recordsBefore int) string {
	switch {
	case p.Records == 0:
		return "the registry listed nothing"
	case p.Defects*2 > p.Records:
		return "most records could not be read"
	case recordsBefore >= smallRegistry && p.Records*2 < recordsBefore:
		return fmt.Sprintf("the registry gave %d records after %d the time before", p.Records, recordsBefore)
	}
	return ""
}

// markGone ends the listings that the last two sweeps both lacked.
func (s *syncer) markGone(ctx context.Context) error {
	for after := int64(0); ; {
		absent, err := s.Store.Listings.NotSeenSince(ctx, store.SourceRegistry, s.state.Sweeps-2, after, listingsPerWrite)
		if err != nil || len(absent) == 0 {
			return err
		}
		var updates []store.ListingUpdate
		for _, seen := range absent {
			gone := seen.Listing
			gone.Status, after = store.Gone, gone.ID
			updates = append(updates, update(gone, changes(seen, gone, s.Now()), s.packages))
		}
		if err := s.Store.Listings.Put(ctx, s.Now(), updates...); err != nil {
			return err
		}
		s.summary.Gone += len(updates)
	}
}
