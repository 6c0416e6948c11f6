package main

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
)

func newSearchCommand(a *app) *cobra.Command {
	var query report.SearchQuery
	var authRequired bool
	cmd := &cobra.Command{
		Use:   "search [WORD...]",
		Short: "Find servers by name, address, tools or description",
		Long:  "Searches the archive. Results are in order of relevance and then recency; no check or score has a part in it.",
		Example: `  lookout search tide tables
  lookout search weather --auth-required=false --protocol-revision 2025-11-25`,
	}
	cmd.Flags().StringVar(&query.Transport, "transport", "", "only servers last seen on this transport: `streamable-http|sse|stdio`")
	cmd.Flags().StringVar(&query.ProtocolRevision, "protocol-revision", "", "only servers last seen to speak this `REVISION`")
	cmd.Flags().BoolVar(&authRequired, "auth-required", false, "only servers that ask for credentials; with =false, only those that do not")
	cmd.Flags().IntVar(&query.Limit, "limit", report.DefaultHits, "show `N` results, at most 25")
	a.unabridgedFlag(cmd)
	return a.onArchive(cmd, store.Read, func(ctx context.Context, archive *archive, args []string) error {
		query.Query = strings.Join(args, " ")
		if cmd.Flags().Changed("auth-required") {
			query.AuthRequired = &authRequired
		}
		view, err := a.views(archive).Search(ctx, query)
		if err != nil {
			return err
		}
		return a.print(view, func(w io.Writer) { term.New(w).Search(view, time.Now()) })
	})
}
