package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/watch/source/catalogue"
	"github.com/mcplookout/lookout/watch/source/registry"
)

func registrySource(flag string, packages bool) (*source, error) {
	address, err := registry.Address(flag)
	if err != nil {
		return nil, err
	}
	client := registry.New(address, sourceClient(address))
	return &source{name: "registry", every: time.Hour, sync: func(ctx context.Context, with syncing) (syncResult, error) {
		if packages {
			if err := catalogue.WatchPackages(ctx, with.archive.Store, true, time.Now()); err != nil {
				return nil, err
			}
		}
		summary, err := catalogue.Sync(ctx, catalogue.Options{
			Store: with.archive.Store, Registry: client, Full: with.full, Now: time.Now, Progress: with.progress,
		})
		return registryResult(summary), err
	}}, nil
}

type registryResult catalogue.Summary

func (r registryResult) writeText(w io.Writer) {
	pass := "recent updates"
	if r.Full {
		pass = "full sweep"
	}
	if r.Resumed {
		pass += ", resumed"
	}
	n := text.Number
	fmt.Fprintf(w, "Registry %s (%s)\n", r.Registry, pass)
	fmt.Fprintf(w, "  records read  %s\n", n(r.Records))
	fmt.Fprintf(w, "  listings      %s (%s new, %s changed, %s deleted, %s gone)\n", n(r.Listings), n(r.Added), n(r.Changed), n(r.Deleted), n(r.Gone))
	writeSweepNotes(w, r.Skipped, r.Doubt)
}

func writeSweepNotes[Reason ~string](w io.Writer, counts map[Reason]int, doubt string) {
	var skipped []string
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		skipped = append(skipped, text.Number(counts[reason])+" "+strings.ReplaceAll(string(reason), "_", " "))
	}
	if skipped != nil {
		fmt.Fprintf(w, "  skipped       %s\n", strings.Join(skipped, ", "))
	}
	if doubt != "" {
		fmt.Fprintf(w, "  This sweep marks nothing gone: %s.\n", doubt)
	}
}
