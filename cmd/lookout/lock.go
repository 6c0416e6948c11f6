package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/client/lock"
	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/internal/text"
)

func newLockCommand(a *app) *cobra.Command {
	var (
		project   projectFlags
		request   lock.Request
		exception lock.Exception
		globs     []string
	)
	cmd := &cobra.Command{
		Use:   "lock [NAME | CONFIG | ./FOLDER]...",
		Short: "Pin what this project's MCP servers offer in lookout.lock",
		Long: `Finds the project's MCP client configs, asks each server for its tools, and writes them to
lookout.lock, with a digest of each entry and none of its values. Commit that file; 'lookout audit' compares with it.
Stdio servers start in a sandbox, and their packages are pinned by version and digest.
With a NAME, only that server's change is accepted. What cannot be read stays as it was locked.

Exit status: 0 done, 2 if a config or a server's tools were not read. The lock is written all the same.`,
		Example: `  lookout lock
  lookout lock notes --dry-run
  lookout lock --ignore 'examples/**' --reason "No client reads them."
  lookout lock --x402 https://api.example.com/forecast
  lookout lock notes --except tools_list --reason "Reported upstream; our client accepts it."
  lookout lock notes --except description_changed --tool today --reason "It holds the date."`,
		RunE: func(cmd *cobra.Command, args []string) error {
			var paths []string
			paths, request.Names = pathsAndNames(args)
			if err := project.take(paths); err != nil {
				return err
			}
			limitMemory()
			switch {
			case len(globs) > 0 && (len(request.Names)+len(project.Configs) > 0 || exception.Rule+exception.Tool != ""):
				return errors.New("files are ignored with: lookout lock --ignore 'GLOB' --reason TEXT; quote the glob, and name no server or config")
			case len(globs) > 0:
				for _, glob := range globs {
					request.Ignore = append(request.Ignore, lock.Ignore{Glob: glob, Reason: exception.Reason})
				}
			case exception != (lock.Exception{}):
				return a.except(cmd.Context(), project.Options, request.Names, exception)
			}
			var done func()
			project.Packages, done = a.packageStore()
			report, err := lock.Lock(cmd.Context(), project.Options, request)
			done()
			if err != nil {
				return err
			}
			if err := a.print(report, func(w io.Writer) { term.Lock(w, report) }); err != nil {
				return err
			}
			return statusOf(report)
		},
	}
	project.register(cmd)
	flags := cmd.Flags()
	flags.StringVar((*string)(&request.Profile), "profile", "", "the client profile, `bare|full` (default: as locked, else full)")
	flags.StringArrayVar(&request.Add, "x402", nil, "pin the payee, asset, network and price of this `URL`; repeatable")
	flags.StringVar(&request.Method, "method", "", "`GET|POST`, for --x402 (default GET)")
	flags.StringArrayVar(&request.Drop, "drop-x402", nil, "stop pinning this `URL`; repeatable")
	flags.StringVar(&exception.Rule, "except", "", "let this `RULE` pass for the server NAME; needs --reason")
	flags.StringVar(&exception.Tool, "tool", "", "limit --except to the tool of this `NAME`; otherwise it covers every tool")
	flags.StringArrayVar(&globs, "ignore", nil, "leave the files of this `GLOB` out of the search for configs; needs --reason; repeatable")
	flags.StringVar(&exception.Reason, "reason", "", "the `TEXT` that says why, for --except or --ignore")
	flags.BoolVar(&project.DryRun, "dry-run", false, "show what would be accepted, and write nothing")
	a.jsonFlag(cmd)
	return cmd
}

// pathsAndNames takes a plain word for a name even if it is a folder too, as "docs" often is.
func pathsAndNames(args []string) (paths, names []string) {
	for _, arg := range args {
		if _, err := os.Stat(arg); err == nil && strings.ContainsAny(arg, `./\`) {
			paths = append(paths, arg)
		} else {
			names = append(names, arg)
		}
	}
	return paths, names
}

func (a *app) except(ctx context.Context, options lock.Options, names []string, exception lock.Exception) error {
	if len(names) != 1 || exception.Rule == "" {
		return errors.New("an exception is written as: lookout lock NAME --except RULE --reason TEXT")
	}
	exception.Server = names[0]
	report, err := lock.Except(ctx, options, exception)
	if err != nil {
		return err
	}
	if report.NamesUnlockedTool {
		fmt.Fprintf(a.stderr, "lookout: the lock has no tool %q in %q, so the exception covers nothing until the server lists one\n", exception.Tool, exception.Server)
	}
	return a.print(report, func(w io.Writer) {
		scope := "all of the server"
		if exception.Tool != "" {
			scope = "only the tool " + text.Quote(exception.Tool, 128) + " of"
		}
		fmt.Fprintf(w, "This lets %s pass, for %s %s.\n", exception.Rule, scope, text.Quote(exception.Server, 128))
		if options.DryRun {
			fmt.Fprintf(w, "The exception would be in %s. Nothing was written.\n", report.Lock)
		} else {
			fmt.Fprintf(w, "The exception is in %s. Review it and commit it.\n", report.Lock)
		}
	})
}
