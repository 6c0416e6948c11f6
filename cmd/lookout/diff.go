package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/internal/file"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/toolset"
)

type diffFlags struct {
	serverFlags
	failOn string
}

func newDiffCommand(a *app) *cobra.Command {
	var flags diffFlags
	cmd := &cobra.Command{
		Use:   "diff [flags] BEFORE AFTER [-- ARG...]",
		Short: "Show what changed between two tool lists",
		Long: `Compares two tool lists, tool by tool and parameter by parameter, with their prompts and resource
templates, under each handshake. Each is a server's URL, a package such as npm:NAME@1.0.0, a saved
file, or - for standard input. A --header goes to every URL, and an --env or ARG to every package.

A change can carry two labels: "breaks callers" if a call that worked may now fail, and
"affects model" if the model is told something new or may do something new.

Exit status: 0 if the lists are the same, 1 if they differ, 2 if either could not be read in full.`,
		Example: `  lookout diff approved.json http://127.0.0.1:3000/mcp
  lookout diff npm:@playwright/mcp@0.0.40 npm:@playwright/mcp@0.0.41
  lookout diff v1.json v2.json --fail-on breaking`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() == 2 && slices.ContainsFunc(args[:2], packages.IsSpec) {
				return nil
			}
			return takes(2, 2)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error { return a.diff(cmd.Context(), flags, args) },
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&flags.failOn, "fail-on", "", "with `breaking`, exit 1 only for a change that breaks callers")
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) diff(ctx context.Context, flags diffFlags, targets []string) error {
	if flags.failOn != "" && flags.failOn != "breaking" {
		return fmt.Errorf("--fail-on takes breaking, not %q", flags.failOn)
	}
	limitMemory()
	var releases [2]*term.Package
	lists, err := a.lists(ctx, flags, targets[:2], targets[2:], &releases)
	if err != nil {
		return err
	}
	before, after := lists[0], lists[1]
	found, err := toolset.Compare(before, after)
	if errors.Is(err, toolset.ErrProfilesDiffer) {
		return fmt.Errorf("%w (%.40q and %.40q), to which a server may list different tools; read both with the same --profile", err, before.Profile(), after.Profile())
	} else if err != nil {
		return fmt.Errorf("the lists cannot be compared: %w", err)
	}
	comparison := term.Comparison{Changes: found.Changes, NotCompared: found.Gaps, InstructionsCompared: before.InstructionsKnown() && after.InstructionsKnown()}
	comparison.Before, comparison.After = releases[0], releases[1]
	if err := a.print(comparison, func(w io.Writer) { term.New(w).Comparison(comparison) }); err != nil {
		return err
	}
	if slices.ContainsFunc(found.Changes, func(change toolset.Change) bool { return change.BreaksCallers || flags.failOn == "" }) {
		return exitStatus(exitFinding)
	}
	if !found.Complete() {
		return exitStatus(exitTrouble)
	}
	return nil
}

// lists reads the files first: a mistake in one then costs no request, and a server can be asked
// with the profile that the file was saved with.
func (a *app) lists(ctx context.Context, f diffFlags, targets, args []string, releases *[2]*term.Package) (lists [2]*toolset.List, err error) {
	if targets[0] == file.Stdin && targets[1] == file.Stdin {
		return lists, errStdinTwice
	}
	var saved *toolset.List
	for i, target := range targets {
		if isURL(target) || packages.IsSpec(target) {
			continue
		}
		if saved, err = readList(target); err != nil {
			return lists, err
		}
		if !saved.Complete() {
			return lists, fmt.Errorf("the tool list in %s is incomplete: it has further pages; save all of them with lookout check --save", file.Name(target))
		}
		lists[i] = saved
	}
	options, err := f.options(saved)
	if err != nil {
		return lists, err
	}
	for i, target := range targets {
		if lists[i] != nil {
			continue
		}
		seen, tree, err := a.observe(ctx, f.serverFlags, append([]string{target}, args...), false, options)
		if err != nil {
			return lists, err
		}
		report := check.Run(seen, nil)
		releases[i] = term.NewPackage(tree)
		if lists[i] = report.Shown; report.Shown == nil {
			return lists, fmt.Errorf("%s gave no complete tool list. %s%s", seen.Target, whyNoList(report), lastWords(seen, tree))
		}
	}
	return lists, nil
}

// whyNoList returns the message of the first step on the way to a list that did not succeed.
func whyNoList(report check.Report) string {
	if certificate := report.Result(check.TLSCertificate); certificate.State == check.Failed {
		return certificate.Message
	}
	if handshake := report.Result(check.DiscoveryHandshake); handshake.State != check.Verified {
		return handshake.Message
	}
	return report.Result(check.ToolsList).Message
}
