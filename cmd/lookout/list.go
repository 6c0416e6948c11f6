package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
)

type listed struct {
	Listings []listRow `json:"listings"`
}

// listRow is one endpoint of a listing, or a listing that has none.
type listRow struct {
	Ref         string       `json:"ref"`
	Kind        store.Kind   `json:"kind"`
	Source      store.Source `json:"source"`
	Status      store.Status `json:"listing_status"`
	EndpointURL *string      `json:"endpoint_url"`
	ObservedAt  *time.Time   `json:"observed_at"`
	NextDueAt   *time.Time   `json:"next_due_at"`
	OptedOut    bool         `json:"opted_out,omitempty"`
	// Private is set when only the operator sees the endpoint. LoginNeeded says why its credentials do not work.
	Private     bool   `json:"private"`
	LoginNeeded string `json:"login_needed,omitempty"`
	// Availability is null before the first run. VantageFaultAt is set while the endpoint is not reachable from here.
	Availability   *availability.State `json:"availability"`
	VantageFaultAt time.Time           `json:"vantage_fault_at,omitzero"`
	// Seen says in a few words what the latest run saw.
	Seen string `json:"seen"`
}

func newListCommand(a *app) *cobra.Command {
	var source string
	var all bool
	cmd := &cobra.Command{Use: "list", Short: "List what is watched", Args: takes(0, 0)}
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if !slices.Contains([]store.Source{"", store.SourceOperator, store.SourceSelf, store.SourceRegistry, store.SourceBazaar}, store.Source(source)) {
			return fmt.Errorf("there is no source %q; use operator, self, registry or bazaar", source)
		}
		return nil
	}
	cmd.Flags().StringVar(&source, "source", "", "list only one `SOURCE`: operator (what you track), self, registry or bazaar")
	cmd.Flags().BoolVar(&all, "all", false, "also list what is untracked, deleted or gone")
	return a.onArchive(cmd, store.Read, func(ctx context.Context, archive *archive, _ []string) error {
		rows, err := listRows(ctx, archive, store.Source(source), all)
		if err != nil {
			return err
		}
		return a.print(listed{rows}, func(w io.Writer) { printList(term.New(w), rows, source) })
	})
}

func listRows(ctx context.Context, archive *archive, source store.Source, all bool) ([]listRow, error) {
	rows := []listRow{}
	for l, err := range archive.Listings.Each(ctx, source) {
		if err != nil {
			return nil, err
		}
		if !all && !l.Status.Listed() {
			continue
		}
		endpoints, err := archive.Endpoints.OfListing(ctx, l.ID)
		if err != nil {
			return nil, err
		}
		row := listRow{Ref: l.Ref, Kind: l.Kind, Source: l.Source, Status: l.Status, Seen: "nothing to probe"}
		if len(endpoints) == 0 {
			rows = append(rows, row)
		}
		for _, e := range endpoints {
			rows = append(rows, row.of(e))
		}
	}
	return rows, nil
}

func (row listRow) of(e store.Endpoint) listRow {
	row.EndpointURL, row.OptedOut, row.VantageFaultAt = new(e.URL), e.OptedOut, e.State.FaultAt
	host := new(store.HostSummary)
	if e.Kind != store.X402 || e.State.Summary(host) != nil {
		host = nil
	}
	if row.Seen = seenInBrief(e.State, host); !e.State.FaultAt.IsZero() {
		row.Seen += "; now " + report.NotReachable
	}
	if row.Private, row.LoginNeeded = e.Private, e.CredentialFault; row.LoginNeeded != "" {
		row.Seen += "; now its credentials do not work"
	}
	if e.State.Availability != "" {
		row.Availability = &e.State.Availability
	}
	if !e.State.ObservedAt.IsZero() {
		row.ObservedAt = new(e.State.ObservedAt)
	}
	if e.Watched {
		// An endpoint that was put first in line has a due time long past.
		row.NextDueAt = new(slices.MaxFunc([]time.Time{e.DueAt, time.Now().UTC().Truncate(time.Second)}, time.Time.Compare))
	}
	return row
}

// seenInBrief begins with the availability. The summary is nil but for an x402 host.
func seenInBrief(state store.State, host *store.HostSummary) string {
	switch word := string(state.Availability); {
	case state.RunID == "":
		return "not observed yet"
	case word == "":
		return "could not be probed; if its address is not public, give --allow-net"
	case host != nil && state.Outcome.Answered():
		return word + ", " + host.String()
	case state.Tools.RunID == state.RunID && state.ToolCount != nil:
		return word + ", " + text.Count(*state.ToolCount, "tool")
	default:
		return word
	}
}

func printList(p *term.Printer, rows []listRow, source string) {
	if len(rows) == 0 && source != "" {
		p.Line(0, term.Plain.Of("Nothing is watched from the source "+source+"."))
		return
	}
	if len(rows) == 0 {
		p.Line(0, term.Plain.Of("Nothing is watched yet. Add an endpoint with 'lookout track URL', or the public registry with 'lookout sync --registry official'."))
		return
	}
	table := [][]term.Span{{term.Faint.Of("REF"), term.Faint.Of("SEEN"), term.Faint.Of("WHEN (UTC)"), term.Faint.Of("ENDPOINT")}}
	for _, row := range rows {
		when, url := "-", "-"
		if row.ObservedAt != nil {
			when = row.ObservedAt.Format("2006-01-02 15:04")
		}
		if row.EndpointURL != nil {
			url = *row.EndpointURL
		}
		if row.Status != store.Active {
			url += " (" + string(row.Status) + ")"
		}
		if row.Private {
			url += " (private)"
		}
		if row.OptedOut {
			url += " (opted out)"
		}
		table = append(table, []term.Span{term.Strong.Of(row.Ref), term.Plain.Of(row.Seen), term.Plain.Of(when), term.Plain.Of(url)})
	}
	p.Table(table...)
}
