package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/watch/source/bazaar"
	"github.com/mcplookout/lookout/watch/source/chain"
)

func bazaarSource(flag string) (*source, error) {
	address, err := bazaar.Address(flag)
	if err != nil {
		return nil, err
	}
	catalogue := bazaar.Catalogue{URL: address, Client: sourceClient(address), Gap: 250 * time.Millisecond}
	return &source{name: "bazaar", every: 6 * time.Hour, sync: func(ctx context.Context, with syncing) (syncResult, error) {
		summary, err := catalogue.Sync(ctx, with.archive.Store, time.Now(), func(resources int) { with.progress(resources, 0) })
		return bazaarResult(summary), err
	}}, nil
}

type bazaarResult bazaar.Summary

func (r bazaarResult) writeText(w io.Writer) {
	n := text.Number
	fmt.Fprintf(w, "Bazaar %s\n", r.Catalogue)
	fmt.Fprintf(w, "  resources     %s\n", n(r.Resources))
	fmt.Fprintf(w, "  hosts         %s (%s new, %s changed, %s gone)\n", n(r.Hosts), n(r.Added), n(r.Changed), n(r.Gone))
	writeSweepNotes(w, r.Skipped, r.Doubt)
}

func baseSource(flag string) (*source, error) {
	address, err := netguard.ParseURL(flag)
	if err != nil {
		return nil, fmt.Errorf("--base-rpc: %w", err)
	}
	client := chain.New(chain.Options{URL: address, Fetch: sourceClient(address), Gap: 40 * time.Millisecond})
	return &source{name: "base", every: 5 * time.Minute, sync: func(ctx context.Context, with syncing) (syncResult, error) {
		summary, err := client.Scan(ctx, with.archive.Inflows, with.progress)
		return baseResult(summary), err
	}}, nil
}

type baseResult chain.Summary

func (r baseResult) writeText(w io.Writer) {
	n := text.Number
	fmt.Fprintf(w, "Base, %s\n", report.Blocks(r.BlockRange))
	fmt.Fprintf(w, "  payees        %s (%s not scanned in full)\n", n(r.Payees), n(r.Behind))
	fmt.Fprintf(w, "  transfers     %s new\n", n(r.Transfers))
	if r.Payees == 0 {
		fmt.Fprintln(w, "  Payees come from probed challenges; 'lookout run --all' or 'lookout serve' finds them.")
	}
	if r.Refusal != "" {
		fmt.Fprintf(w, "  Older blocks were refused: %s\n", r.Refusal)
	}
}
