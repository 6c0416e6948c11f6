package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
)

type forgotten struct {
	Refs []string `json:"refs"`
	URLs []string `json:"endpoint_urls"`
	// MovedRefs stay, and lose only what tells of those URLs.
	MovedRefs []string `json:"moved_refs"`
	store.Amount
	Events int64 `json:"events"`
	// Notes say what could bring it back, and where copies remain.
	Notes []string `json:"notes"`
	removalResult
}

func newForgetCommand(a *app) *cobra.Command {
	var flags removalFlags
	cmd := &cobra.Command{
		Use:   "forget TARGET",
		Short: "Erase all that names an endpoint, but for its hashes in the log",
		Long: `Erases an endpoint with its listings, runs, bodies, events, baselines, corrections, claims and
scores, from the database's free space too. The log keeps the hashes of its leaves, and gains a
record that names nothing. It shows what it would erase, and asks first.

A ref means the listing and its endpoints. A URL means that endpoint, and the listings that name
it. To stop the probing and keep the history, use 'lookout untrack'.

It can run beside 'lookout serve', which waits while the database is rewritten. That takes room
for a copy of it.`,
		Example: "  lookout forget acme/tides",
		Args:    takes(1, 1),
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.with(cmd.Context(), func(archive *archive) error { return forget(cmd.Context(), a, &flags, archive, args[0]) })
	}
	flags.register(a, cmd)
	return cmd
}

func forget(ctx context.Context, a *app, flags *removalFlags, archive *archive, target string) (err error) {
	result := forgotten{Refs: []string{}, URLs: []string{}, MovedRefs: []string{}, Notes: []string{}}
	if result.BytesBefore, err = archive.Retention.Size(ctx); err != nil {
		return err
	}
	result.BytesAfter = result.BytesBefore
	plan, err := planForget(ctx, archive, target)
	if _, unknown := errors.AsType[report.ArgumentError](err); unknown {
		// What a forget has deleted is unknown, even if it was cut short before the bytes were erased.
		if pending, _ := archive.Retention.ErasurePending(ctx); pending {
			if err := result.erase(ctx, archive); err != nil {
				return err
			}
			return a.print(result, func(w io.Writer) {
				term.New(w).Line(0, term.Good.Of("Finished an earlier forget, which had been cut short."), term.Plain.Of(" "+err.Error()))
			})
		}
	}
	if err != nil {
		return err
	}
	if err := result.describe(ctx, archive, plan, flags.db != ""); err != nil {
		return err
	}
	if err := flags.confirm(ctx, a, result, result.preview, "Erase all of it?"); err != nil {
		return err
	}
	if result.Record, err = archive.ledger.Forget(ctx, plan); err != nil {
		return err
	}
	result.Removed = true
	if err := result.erase(ctx, archive); err != nil {
		return err
	}
	return a.print(result, func(w io.Writer) {
		p := term.New(w)
		p.Line(0, term.Good.Of("Erased."))
		result.print(p)
	})
}

func (f *forgotten) erase(ctx context.Context, archive *archive) error {
	if err := f.compact(ctx, archive); err != nil {
		return fmt.Errorf("it is deleted and no longer served, but its bytes are still in the database's files: %w; the same command tries again", err)
	}
	return nil
}

func planForget(ctx context.Context, archive *archive, target string) (*store.Erasure, error) {
	r, err := archive.resolve(ctx, target)
	if err != nil {
		return nil, err
	}
	var listingID int64
	var endpointIDs []int64
	if way := *r.Subject.Resolution; way == report.ByURL || way == report.ByFormerURL {
		if endpointIDs, err = archive.Endpoints.AtAddress(ctx, r.Endpoints[0]); err != nil {
			return nil, err
		}
	} else {
		listingID = r.Listing.ID
		for _, e := range r.Endpoints {
			endpointIDs = append(endpointIDs, e.ID)
		}
	}
	return archive.Retention.PlanForget(ctx, listingID, endpointIDs)
}

func (f *forgotten) describe(ctx context.Context, archive *archive, plan *store.Erasure, postgres bool) error {
	f.Amount, f.Events = plan.Amount, plan.Events
	note := func(applies bool, note string) {
		if applies && !slices.Contains(f.Notes, note) {
			f.Notes = append(f.Notes, note)
		}
	}
	for _, l := range plan.Listings {
		f.Refs = append(f.Refs, l.Ref)
		note(l.Status.Listed() && (l.Source == store.SourceRegistry || l.Source == store.SourceBazaar), "A catalogue lists it, so a later sync can add it again, with no history.")
		note(l.Source == store.SourceSelf, "'lookout serve' tracks itself again when it starts.")
		tracked, err := archive.Listings.TrackedAs(ctx, l.Ref)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		note(tracked.Tracking.Declared && l.Status.Listed(), "A config file declares it. Take it out of that file, or 'lookout serve' tracks it again.")
	}
	for _, l := range plan.Moved {
		f.MovedRefs = append(f.MovedRefs, l.Ref)
	}
	for _, e := range plan.Endpoints {
		f.URLs = append(f.URLs, e.URL)
		note(e.OptedOut, "Its maintainer's opt-out goes too: if it is added again, it is probed.")
		note(e.Credentials != nil && e.Credentials.Login, "Its login is kept outside the archive; 'lookout logout' removes that.")
		note(e.IsPackage(), "The package's files stay in the cache, outside the archive.")
	}
	note(postgres, "PostgreSQL keeps it in its write-ahead log until that is overwritten, and in any archive of that log.")
	note(true, "Backups, logs and what others have fetched still hold it. If it holds a secret, replace that.")
	return nil
}

func (f forgotten) preview(p *term.Printer) {
	p.Heading("To be erased")
	var fields []term.Field
	for _, named := range []struct {
		label string
		names []string
	}{{"listing", f.Refs}, {"endpoint", f.URLs}} {
		for _, name := range named.names {
			fields = append(fields, term.Field{Label: named.label, Value: name})
		}
	}
	p.Fields(append(fields, term.Field{Label: "with", Value: text.Count(f.Runs, "run") + ", " + text.Count(f.Events, "event") + ", " + bodiesOf(f.Amount) +
		", and any baselines, corrections, claims and scores"})...)
	p.Gap()
	for _, ref := range f.MovedRefs {
		p.Line(0, term.Strong.Of(ref), term.Plain.Of(" has another endpoint now. It stays, and loses what tells of this one."))
	}
	for _, note := range f.Notes {
		p.Line(0, term.Warning.Of("note: "), term.Plain.Of(note))
	}
	p.Gap()
}
