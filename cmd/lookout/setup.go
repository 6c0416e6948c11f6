package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/client/setup"
	"github.com/mcplookout/lookout/internal/text"
)

func newSetupCommand(a *app) *cobra.Command {
	var options setup.Options
	cmd := &cobra.Command{
		Use:   "setup " + strings.Join(setup.Clients(), "|"),
		Short: "Add Lookout and its preflight instruction to an agent",
		Long: `Adds Lookout's server entry to a client's config in this project, and the instruction that
makes the agent look a server up before it adds, recommends or debugs it.
The rest of each file stays as it is, and running it again changes nothing.`,
		Example: `  lookout setup claude-code --dry-run
  lookout setup cursor --url https://lookout.example.com/mcp
  lookout setup codex --stdio --user`,
		Args:      takes(1, 1),
		ValidArgs: setup.Clients(),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			if options.Places, err = config.Here("."); err != nil {
				return err
			}
			result, err := setup.Run(strings.ToLower(args[0]), options)
			if err != nil {
				return err
			}
			return a.print(result, func(w io.Writer) { printSetup(w, result) })
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.URL, "url", "", "the observatory's MCP `URL` (default "+setup.DefaultURL+")")
	flags.BoolVar(&options.Stdio, "stdio", false, "have the client launch 'lookout serve --stdio', with no daemon")
	flags.BoolVar(&options.User, "user", false, "change the user's files, not the project's")
	flags.BoolVar(&options.DryRun, "dry-run", false, "show the changes and write nothing")
	a.jsonFlag(cmd)
	return cmd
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
