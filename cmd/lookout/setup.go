package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/client/lock"
	"github.com/mcplookout/lookout/client/setup"
	"github.com/mcplookout/lookout/internal/text"
)

func newSetupCommand(a *app) *cobra.Command {
	var options setup.Options
	var guarded, unguarded bool
	cmd := &cobra.Command{
		Use:   "setup " + strings.Join(setup.Clients(), "|"),
		Short: "Add Lookout to an agent's client, or put its servers behind the guard",
		Long: `Adds Lookout's server entry to a client's config in this project, and the instruction that
makes the agent look a server up before it adds, recommends or debugs it.
The rest of each file stays as it is, and running it again changes nothing.
If the project has a lookout.lock, the entry is added to it.

With --guard it instead puts the client's locked entries behind 'lookout guard', and --no-guard restores them.`,
		Example: `  lookout setup claude-code --dry-run
  lookout setup cursor --url https://lookout.example.com/mcp
  lookout setup codex --stdio --user`,
		Args:      takes(1, 1),
		ValidArgs: setup.Clients(),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if options.Places, err = config.Here("."); err != nil {
				return err
			}
			var result setup.Result
			if client := strings.ToLower(args[0]); guarded || unguarded {
				result, err = setUpGuard(cmd.Context(), client, options, guarded)
			} else {
				result, err = setUp(cmd.Context(), client, options)
			}
			if err != nil {
				return err
			}
			return a.print(result, func(w io.Writer) { printSetup(w, result) })
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.URL, "url", "", "the observatory's MCP `URL` (default "+setup.DefaultURL+")")
	flags.StringVar(&options.TokenEnv, "token-env", "", "have the client send the observatory the token in this `VARIABLE`, such as LOOKOUT_TOKEN")
	flags.BoolVar(&options.Stdio, "stdio", false, "have the client launch 'lookout serve --stdio', with no daemon")
	flags.BoolVar(&options.User, "user", false, "change the user's files, not the project's")
	flags.BoolVar(&options.DryRun, "dry-run", false, "show the changes and write nothing")
	flags.BoolVar(&guarded, "guard", false, "put the client's locked entries behind 'lookout guard'")
	flags.BoolVar(&unguarded, "no-guard", false, "restore the entries that --guard wrapped")
	cmd.MarkFlagsMutuallyExclusive("guard", "no-guard")
	a.jsonFlag(cmd)
	return cmd
}

// setUp also pins the entry, so that it does not fail the project's audit.
func setUp(ctx context.Context, client string, options setup.Options) (result setup.Result, err error) {
	path := setup.ConfigPath(client, options)
	if path == "" || options.DryRun {
		return setup.Run(client, options)
	}
	report, err := lock.Amend(ctx, lock.Options{Places: options.Places, User: options.User}, path, setup.ServerName, func() (err error) {
		result, err = setup.Run(client, options)
		return err
	})
	switch {
	case errors.Is(err, lock.ErrNotAmended):
		result.Notes = append(result.Notes, "The entry will fail `lookout audit`, since "+text.Escape(err.Error())+".")
	case err != nil:
		return result, err
	case report != nil && report.Written:
		result.Files = append(result.Files, setup.Edit{File: report.Lock, Holds: "pinned entry", Action: setup.Updated, Removed: []string{}, Added: []string{}})
		if slices.ContainsFunc(report.Servers, func(s lock.Server) bool { return s.Has(lock.Incomplete) }) {
			result.Notes = append(result.Notes, "The observatory's tools could not be read. Once it answers, run `lookout lock "+setup.ServerName+"`.")
		}
	}
	return result, nil
}

func printSetup(w io.Writer, result setup.Result) {
	for _, edit := range result.Files {
		if !result.DryRun || edit.Action == setup.Unchanged {
			fmt.Fprintf(w, "%-9s %s (%s)\n", edit.Action, edit.File, edit.Holds)
			continue
		}
		fmt.Fprintf(w, "would be %s: %s (%s)\n", edit.Action, edit.File, edit.Holds)
		for _, line := range edit.Removed {
			fmt.Fprintln(w, "-", text.Escape(line))
		}
		for _, line := range edit.Added {
			fmt.Fprintln(w, "+", text.Escape(line))
		}
	}
	for _, note := range result.Notes {
		fmt.Fprintln(w, note)
	}
}
