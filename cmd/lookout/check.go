package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/internal/file"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/toolset"
	"github.com/mcplookout/lookout/watch/track"
)

type checkFlags struct {
	serverFlags
	output           outputFlags
	baseline, save   string
	failOn, allowNet []string
	x402             bool
	method           string
}

func newCheckCommand(a *app) *cobra.Command {
	var flags checkFlags
	cmd := &cobra.Command{
		Use:   "check [flags] URL | FILE | PACKAGE [-- ARG...] | -- COMMAND...",
		Short: "Run every check once on a server or a saved tool list",
		Long: `Probes an MCP server once, or reads a saved tool list, and prints what each check found.
It reads tools, instructions, prompts and resource templates, under each handshake that works.
The run is not signed and nothing is stored. None of the server's tools is called.

A FILE holds a tools/list response, its result, an array of tools or an event stream;
- reads standard input. A COMMAND is a stdio server, started without a shell.
A PACKAGE is npm:NAME[@VERSION], pypi:NAME[@VERSION] or oci:IMAGE. It is fetched without running
its code, and started in a sandbox, with no network and none of your files.

To gate a release, --baseline with --fail-on breaking lets the changes pass that break no caller.
A change after which a client refuses a tool that it loaded breaks callers too.

Exit status: 1 if a check FAILED; else 2 if no handshake or auth challenge came, your credentials
were refused, or --baseline or --save could not be carried out in full; else 0. With --x402: 0 for
a valid challenge, 1 for a 402 without one, and 2 if no 402 came.`,
		Example: `  lookout check http://127.0.0.1:3000/mcp
  lookout check https://mcp.example.com/mcp --header "Authorization: Bearer $TOKEN"
  lookout check npm:@playwright/mcp
  lookout check --save approved.json -- node server.js
  lookout check --baseline approved.json --fail-on breaking -- node server.js
  lookout check --x402 https://api.example.com/search --method POST`,
		Args: checkArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := flags.output.complete(a); err != nil {
				return err
			}
			if flags.x402 {
				return a.checkX402(cmd, flags, args)
			}
			if cmd.Flags().Changed("method") {
				return track.ErrMethodAlone
			}
			return a.check(cmd.Context(), flags, args, cmd.ArgsLenAtDash() == 0)
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&flags.baseline, "baseline", "", "compare with the approved tool list in `FILE`")
	cmd.Flags().StringVar(&flags.save, "save", "", "write the tool list to `FILE`")
	cmd.Flags().StringSliceVar(&flags.failOn, "fail-on", nil, "`breaking|risk`, or both: of the changes, exit 1 only for one that breaks callers; exit 1 for OBSERVED_RISK too")
	cmd.Flags().StringSliceVar(&flags.allowNet, "allow-net", nil, "a non-public `CIDR` range that the server's auth metadata may be in")
	registerX402(cmd, &flags.x402, &flags.method, "ask an x402 resource for its terms, without paying")
	flags.output.register(a, cmd)
	return cmd
}

func checkArgs(cmd *cobra.Command, args []string) error {
	switch dash := cmd.ArgsLenAtDash(); {
	case len(args) == 0:
		return errors.New("name what to check: lookout check URL, lookout check FILE, lookout check npm:NAME, or lookout check -- COMMAND")
	case dash == 1 && packages.IsSpec(args[0]):
	case dash != 0 && len(args) > 1:
		return errors.New("check takes one URL, FILE or PACKAGE; put a stdio server's command or a package's arguments after --, and a --header in quotes")
	}
	return nil
}

func (f checkFlags) gate() (gate term.FailOn, err error) {
	for _, word := range f.failOn {
		switch strings.TrimSpace(word) {
		case "risk":
			gate.Risk = true
		case "breaking":
			gate.Breaking = true
		default:
			return gate, fmt.Errorf("--fail-on takes risk or breaking, not %q", word)
		}
	}
	if gate.Breaking && f.baseline == "" {
		err = errors.New("--fail-on breaking needs --baseline FILE, the list that --save wrote for the last release")
	}
	return gate, err
}

func (a *app) check(ctx context.Context, flags checkFlags, args []string, isCommand bool) error {
	gate, err := flags.gate()
	if err != nil {
		return err
	}
	if flags.save == file.Stdin {
		return errors.New("--save needs a file's name, since the report goes to standard output")
	}
	limitMemory()
	var baseline *toolset.List
	if flags.baseline != "" {
		if flags.baseline == file.Stdin && args[0] == file.Stdin {
			return errStdinTwice
		}
		if baseline, err = readList(flags.baseline); err != nil {
			return fmt.Errorf("--baseline: %w", err)
		}
	}
	options, err := flags.options(baseline)
	if err != nil {
		return err
	}
	if options.Allow, err = netguard.ParseRanges(flags.allowNet); err != nil {
		return fmt.Errorf("--allow-net: %w", err)
	}
	seen, tree, err := a.observe(ctx, flags.serverFlags, args, isCommand, options)
	if err != nil {
		return err
	}
	report := check.Run(seen, baseline)
	if report.Facts.Transport == observation.File && report.List == nil {
		if err := wrongFile(args[0], seen); err != nil {
			return err
		}
	}
	unseen := gate.Breaking && report.Comparison != nil && gateRelease(report.Comparison, baseline, report.Shown, report.Facts.Transport == observation.Stdio)
	outcome := flags.outcome(gate, seen, report, unseen)
	if isCommand {
		outcome.Place = flags.output.place([]string{flags.baseline}, args)
	} else {
		outcome.Place = flags.output.place([]string{args[0], flags.baseline}, nil)
	}
	return a.finishCheck(flags, seen, report, term.NewPackage(tree), outcome)
}

// finishCheck saves before it prints, so that the report gives the final status.
func (a *app) finishCheck(flags checkFlags, seen *observation.Observation, report check.Report, release *term.Package, outcome term.Outcome) error {
	var remarks []string
	if report.Facts.PaymentRequired {
		remarks = append(remarks, "It asks for payment. To see its x402 terms, add --x402.")
	}
	if seen.Challenge() != nil && !seen.Credentials && !flags.noLogin {
		remarks = append(remarks, "It asks for credentials. If it has OAuth, 'lookout login URL' lets check see its tools.")
	}
	if flags.save != "" {
		if err := saveList(flags.save, report.Shown); err == nil {
			remarks = append(remarks, "Saved the tool list to "+flags.save)
		} else if remarks = append(remarks, "lookout: --save: "+err.Error()); outcome.Status == exitFine {
			outcome.Status, outcome.Trouble = exitTrouble, "the list was not saved in full"
		}
	}
	run := term.NewRun(seen, report)
	run.Package = release
	err := flags.output.write(a, writers{
		json: run,
		text: func(w io.Writer) {
			p := term.New(w)
			p.Run(run)
			p.Gate(outcome, run.Checks, run.Changes)
		},
		markdown: func(w io.Writer) error { return term.RunMarkdown(w, run, outcome) },
		sarif:    func(w io.Writer) error { return term.RunSARIF(w, run, outcome) },
	})
	for _, remark := range remarks {
		fmt.Fprintln(a.stderr, remark)
	}
	if err != nil || outcome.Status == exitFine {
		return err
	}
	return exitStatus(outcome.Status)
}

// observe also returns the tree of a target that is a package.
func (a *app) observe(ctx context.Context, f serverFlags, args []string, isCommand bool, options probe.Options) (seen *observation.Observation, tree *packages.Tree, err error) {
	switch {
	case isCommand:
		options.Command = args
		seen, err = probe.Run(ctx, options)
	case packages.IsSpec(args[0]):
		return a.observePackage(ctx, args[0], args[1:], options)
	case isURL(args[0]):
		seen, err = f.probeURL(ctx, args[0], options)
	default:
		seen, err = observeFile(args[0])
	}
	return seen, nil, err
}

func (f checkFlags) outcome(gate term.FailOn, seen *observation.Observation, report check.Report, unseen bool) term.Outcome {
	o, comparison := term.Outcome{FailOn: gate}, report.Comparison
	switch {
	case seen.Credentials && check.RefusesCredentials(seen, report.Facts.Availability):
		o.Trouble = "the server refused the credentials"
	case report.Facts.Outcome != check.Qualifying && report.Facts.Transport != observation.File:
		o.Trouble = "no handshake was completed"
	case f.baseline != "" && (unseen || comparison == nil || !comparison.Complete() || report.Result(check.SurfaceUnchanged).State == check.Unverified):
		o.Trouble = "not everything was compared with the baseline"
	}
	switch {
	case slices.ContainsFunc(report.Results, gate.Check), comparison != nil && gate.Breaking && slices.ContainsFunc(comparison.Changes, gate.Change):
		o.Status = exitFinding
	case o.Trouble != "":
		o.Status = exitTrouble
	}
	return o
}

// saveList writes the saved form indented, since people keep it in version control and review it.
func saveList(path string, list *toolset.List) error {
	if list == nil {
		return fmt.Errorf("no complete tool list was read, so %s was not written", path)
	}
	saved := text.Indent(append(list.Marshal(), '\n'), maxListFile)
	if len(saved) > maxListFile {
		return fmt.Errorf("the list is larger than the limit of %d MiB for a saved one, so %s was not written", maxListFile>>20, path)
	}
	if err := file.Write(path, saved, 0o644); err != nil {
		return err
	}
	if gaps := list.Unread(); len(gaps) > 0 {
		return fmt.Errorf("%s was written, but it does not pin everything: %s", path, gaps[0])
	}
	return nil
}
