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
	output outputFlags
	failOn string
}

func newDiffCommand(a *app) *cobra.Command {
	var flags diffFlags
	cmd := &cobra.Command{
		Use:   "diff [flags] BEFORE AFTER [-- ARG...] | BEFORE -- COMMAND...",
		Short: "Show what changed between two tool lists",
		Long: `Compares two tool lists, tool by tool and parameter by parameter, with their prompts and resource
templates, under each handshake. Each is a server's URL, a package such as npm:NAME@1.0.0, a saved
file, or - for standard input. The second can also be a stdio server's COMMAND. A --header goes to
every URL, an --env to every package or COMMAND, and an ARG to every package.

A change is labelled "breaks callers" if a call that worked may now fail, "may break" where that
cannot be decided, and "affects model" if the model is told something new or may do something new.

Exit status: 0 if the lists are the same, 1 if they differ, 2 if either could not be read in full.`,
		Example: `  lookout diff approved.json http://127.0.0.1:3000/mcp
  lookout diff npm:@playwright/mcp@0.0.40 npm:@playwright/mcp@0.0.41
  lookout diff --fail-on breaking released.json -- node server.js`,
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash == 1 && len(args) > 1 || dash == 2 && slices.ContainsFunc(args[:2], packages.IsSpec) {
				return nil
			}
			return takes(2, 2)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() == 1 {
				return a.diff(cmd.Context(), flags, [2]*side{{words: args[:1]}, {words: args[1:], isCommand: true}})
			}
			return a.diff(cmd.Context(), flags, [2]*side{{words: slices.Concat(args[:1], args[2:])}, {words: args[1:]}})
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&flags.failOn, "fail-on", "", "with `breaking`, exit 1 only for a change that breaks callers, or may")
	flags.output.register(a, cmd)
	return cmd
}

// side is one of the two lists.
type side struct {
	// words are a target and a package's arguments, or a command.
	words     []string
	isCommand bool

	// name is the target without its secrets.
	name    string
	list    *toolset.List
	release *term.Package
}

func (s *side) isSaved() bool {
	return !s.isCommand && !isURL(s.words[0]) && !packages.IsSpec(s.words[0])
}

func (a *app) diff(ctx context.Context, flags diffFlags, sides [2]*side) error {
	if flags.failOn != "" && flags.failOn != "breaking" {
		return fmt.Errorf("--fail-on takes breaking, not %q", flags.failOn)
	}
	if err := flags.output.complete(a); err != nil {
		return err
	}
	limitMemory()
	if err := a.readSides(ctx, flags, sides); err != nil {
		return err
	}
	before, after := sides[0].list, sides[1].list
	found, err := toolset.Compare(before, after)
	if errors.Is(err, toolset.ErrProfilesDiffer) {
		return fmt.Errorf("%w (%.40q and %.40q), to which a server may list different tools; read both with the same --profile", err, before.Profile(), after.Profile())
	} else if err != nil {
		return fmt.Errorf("the lists cannot be compared: %w", err)
	}
	unseen := flags.failOn != "" && gateRelease(&found, before, after, sides[1].isCommand || packages.IsSpec(sides[1].words[0]))
	comparison := term.Comparison{Changes: found.Changes, NotCompared: found.Gaps, InstructionsCompared: before.InstructionsKnown() && after.InstructionsKnown()}
	comparison.Before, comparison.After, comparison.Sides = sides[0].release, sides[1].release, [2]string{sides[0].name, sides[1].name}

	outcome := term.Outcome{FailOn: term.FailOn{Breaking: flags.failOn != ""}}
	if unseen || !found.Complete() {
		outcome.Status, outcome.Trouble = exitTrouble, "not everything was compared"
	}
	if slices.ContainsFunc(found.Changes, outcome.FailOn.Change) {
		outcome.Status = exitFinding
	}
	if sides[1].isCommand {
		outcome.Place = flags.output.place(sides[0].words, sides[1].words)
	} else {
		outcome.Place = flags.output.place([]string{sides[1].words[0], sides[0].words[0]}, nil)
	}
	err = flags.output.write(a, writers{
		json:     comparison,
		text:     func(w io.Writer) { term.New(w).Comparison(comparison) },
		markdown: func(w io.Writer) error { return term.ComparisonMarkdown(w, comparison, outcome) },
		sarif:    func(w io.Writer) error { return term.ComparisonSARIF(w, comparison, outcome) },
	})
	if err != nil || outcome.Status == exitFine {
		return err
	}
	return exitStatus(outcome.Status)
}

// readSides reads the files first: a mistake in one then costs no request, and a server can be asked
// with the profile that the file was saved with.
func (a *app) readSides(ctx context.Context, f diffFlags, sides [2]*side) (err error) {
	if sides[0].words[0] == file.Stdin && sides[1].words[0] == file.Stdin {
		return errStdinTwice
	}
	var saved *toolset.List
	for _, s := range sides {
		if !s.isSaved() {
			continue
		}
		if saved, err = readList(s.words[0]); err != nil {
			return err
		}
		if s.name, s.list = file.Name(s.words[0]), saved; !saved.Complete() {
			return fmt.Errorf("the tool list in %s is incomplete: it has further pages; save all of them with lookout check --save", s.name)
		}
	}
	options, err := f.options(saved)
	if err != nil {
		return err
	}
	for _, s := range sides {
		if s.isSaved() {
			continue
		}
		seen, tree, err := a.observe(ctx, f.serverFlags, s.words, s.isCommand, options)
		if err != nil {
			return err
		}
		report := check.Run(seen, nil)
		if s.name, s.list, s.release = seen.Target, report.Shown, term.NewPackage(tree); s.list == nil {
			return fmt.Errorf("%s gave no complete tool list. %s%s", s.name, whyNoList(report), lastWords(seen, tree))
		}
	}
	return nil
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
