package main

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/track"
)

type untracked struct {
	Refs []string `json:"untracked"`
	// StillWatched is set when another listing names the same endpoint.
	StillWatched bool `json:"still_watched"`
}

func newUntrackCommand(a *app) *cobra.Command {
	var where archiveFlags
	cmd := &cobra.Command{
		Use:   "untrack TARGET",
		Short: "Stop watching an endpoint; its history stays",
		Args:  takes(1, 1),
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return where.with(cmd.Context(), func(archive *archive) error {
			result, err := untrack(cmd.Context(), archive, args[0])
			if err != nil {
				return err
			}
			return a.print(result, func(w io.Writer) {
				p := term.New(w)
				for _, ref := range result.Refs {
					p.Line(0, term.Plain.Of("No longer tracking "), term.Strong.Of(ref), term.Plain.Of(". Its history stays."))
				}
				if result.StillWatched {
					p.Line(0, term.Plain.Of("Another listing names the same endpoint, which is therefore still probed."))
				}
			})
		})
	}
	where.register(cmd)
	a.jsonFlag(cmd)
	return cmd
}

func untrack(ctx context.Context, archive *archive, target string) (result untracked, err error) {
	resolution, err := archive.resolve(ctx, target)
	if err != nil {
		return result, err
	}
	// One resource goes alone, unless it is the last that the operator tracks on its host.
	if len(resolution.Resources) > 0 {
		address := resolution.Resources[0].Request.URL
		removed, left, err := archive.Resources.Untrack(ctx, resolution.Endpoints[0].ID, address)
		switch {
		case err != nil:
			return result, err
		case removed == 0:
			return result, errors.New("that resource comes from a catalogue or a manifest, not from 'lookout track'; give its host's ref to untrack the host")
		case left > 0:
			return untracked{Refs: []string{address}, StillWatched: resolution.Resources[0].Listing.Current()}, nil
		}
	}
	listings, err := listingsMeant(ctx, archive, resolution)
	if err != nil {
		return result, err
	}
	for _, listing := range listings {
		if err := track.Untrack(ctx, archive.Store, listing, time.Now()); err != nil {
			return result, err
		}
		result.Refs = append(result.Refs, listing.Ref)
	}
	for _, e := range resolution.Endpoints {
		if e, err = archive.Endpoints.ByID(ctx, e.ID); err != nil {
			return result, err
		}
		result.StillWatched = result.StillWatched || e.Watched
	}
	return result, nil
}

// listingsMeant takes a URL to mean every name under which the operator tracks it.
func listingsMeant(ctx context.Context, archive *archive, resolution report.Resolution) ([]store.Listing, error) {
	if way := resolution.Subject.Resolution; way == nil || *way != report.ByURL {
		return []store.Listing{resolution.Listing}, nil
	}
	all, err := archive.Directory.MatchAddress(ctx, resolution.Endpoints[0].URL, 1000)
	var own []store.Listing
	for _, m := range all {
		if m.EndpointID == resolution.Endpoints[0].ID && !m.Former && m.Listing.Source == store.SourceOperator && m.Listing.Status.Listed() {
			own = append(own, m.Listing)
		}
	}
	if len(own) == 0 {
		own = append(own, resolution.Listing)
	}
	return own, err
}
