package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/watch/source/bazaar"
	"github.com/mcplookout/lookout/watch/source/chain"
)

type bazaarFlags struct{ address string }

func (f *bazaarFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.address, "bazaar", "", "list the hosts of an x402 catalogue: coinbase, or its `URL`")
}

func (f *bazaarFlags) source() (*source, error) {
	if f.address == "" {
		return nil, nil
	}
	address, err := bazaar.Address(f.address)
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

type baseFlags struct{ address string }

func (f *baseFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.address, "base-rpc", "", "count the USDC that reaches x402 payees, through the Base JSON-RPC provider at this `URL`; never logged or stored")
}

func (f *baseFlags) source() (*source, error) {
	if f.address == "" {
		return nil, nil
	}
	address, err := netguard.ParseURL(f.address)
	if err != nil {
		return nil, fmt.Errorf("--base-rpc: %w", err)
	}
	client, err := chain.New(chain.Options{URL: address, Fetch: sourceClient(address), Gap: 40 * time.Millisecond})
	if err != nil {
		return nil, fmt.Errorf("--base-rpc: %w", err)
	}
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
