package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/attest/monitor"
	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/internal/fetch"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/internal/text"
)

func newMonitorCommand(a *app) *cobra.Command {
	var where archiveFlags
	var keysFile, token string
	options := monitor.Options{Now: time.Now}
	cmd := &cobra.Command{
		Use:   "monitor URL",
		Short: "Hold an observatory to the keys and the log that it showed before",
		Long: `The first run pins an observatory's keys and remembers its checkpoint. Each later run demands
that the log has only grown, and that any new key was handed over to by the one before it.
Run it on a schedule, on a machine that the operator does not control.

Exit status: 0 consistent, 1 a fork, a rollback or a swapped key, 2 could not tell.`,
		Example: "  lookout monitor https://lookout.example.com",
		Args:    takes(1, 1),
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		address, err := netguard.ParseURL(args[0])
		if err != nil {
			return err
		}
		if address.User != nil || address.RawQuery != "" {
			return errors.New("give the observatory's address without a user name or a query")
		}
		options.URL = strings.TrimSuffix(strings.TrimRight(address.String(), "/"), "/mcp")
		options.Client = &fetch.Client{
			HTTP: fetch.ObservatoryClient(address, token), UserAgent: "Lookout-Monitor/" + suite.BuildVersion(),
			Attempts: 3, Backoff: 500 * time.Millisecond, MaxWait: time.Minute,
		}
		if options.StateFile, err = monitorState(&where, options.StateFile, options.URL); err != nil {
			return err
		}
		if keysFile != "" {
			if options.Keys, err = readKeyDocument(keysFile); err != nil {
				return err
			}
		}
		result, err := monitor.Run(cmd.Context(), options)
		if err != nil {
			return err
		}
		if err := a.print(result, func(w io.Writer) { printMonitor(w, result) }); err != nil || result.Status != monitor.Inconsistent {
			return err
		}
		return exitStatus(exitFinding)
	}
	flags := cmd.Flags()
	flags.StringVar(&where.data, "data", "", "the data `FOLDER`, whose monitor folder keeps the state (default: lookout in the user's data folder)")
	flags.StringVar(&options.StateFile, "state", "", "keep the state in this `FILE` instead")
	flags.StringVar(&keysFile, "keys", "", "at the first run, pin the key document in this `FILE` rather than the one that is served")
	flags.StringVar(&token, "token", "", "give the observatory this `TOKEN`; better set as LOOKOUT_TOKEN")
	flags.BoolVar(&options.Accept, "accept", false, "remember what is served now despite any finding, as after a restore that the operator announced")
	a.jsonFlag(cmd)
	return cmd
}

func monitorState(where *archiveFlags, named, url string) (string, error) {
	if info, err := os.Stat(named); err == nil && info.IsDir() {
		return monitor.StateFile(named, url), nil
	} else if named != "" {
		return named, nil
	}
	dir, err := where.dataDir()
	return monitor.StateFile(filepath.Join(dir, "monitor"), url), err
}

func printMonitor(w io.Writer, result *monitor.Result) {
	p := term.New(w)
	size := text.Number(int(result.Size))
	if before := result.PreviousSize; before != nil && *before != result.Size {
		size += ", was " + text.Number(int(*before))
	}
	if private := result.PrivateSize; private != nil && *private > 0 {
		size += "; the private log has " + text.Number(int(*private))
	}
	p.Heading(result.URL, map[monitor.Status]term.Span{
		monitor.Pinned:       term.Good.Of(": first run, keys and checkpoint pinned"),
		monitor.Consistent:   term.Good.Of(": consistent with the last run"),
		monitor.Inconsistent: term.Bad.Of(": contradicts what is remembered"),
		monitor.Accepted:     term.Warning.Of(": accepted despite these findings"),
	}[result.Status])
	p.Fields(
		term.Field{Label: "log", Value: result.Origin},
		term.Field{Label: "size", Value: size},
		term.Field{Label: "keys", Value: strings.Join(result.KeyIDs, " ")},
		term.Field{Label: "state", Value: result.StateFile},
	)
	if len(result.Findings)+len(result.Notes) > 0 {
		p.Gap()
	}
	for _, finding := range result.Findings {
		p.Line(0, term.Bad.Of(strings.ReplaceAll(string(finding.Kind), "_", " ")+": "), term.Plain.Of(finding.Message))
	}
	for _, notice := range result.Notes {
		p.Line(0, term.Warning.Of("note: "), term.Plain.Of(notice))
	}
	if result.Evidence == nil {
		return
	}
	private := result.Evidence.Remembered.PrivateCheckpoint != result.Evidence.Served.PrivateCheckpoint
	printSnapshot(p, "Remembered", result.Evidence.Remembered, private)
	printSnapshot(p, "Served", result.Evidence.Served, private)
	p.Gap()
	if result.EvidenceFile != nil {
		p.Line(0, term.Plain.Of("The evidence is saved in "+*result.EvidenceFile))
	}
	if result.Status == monitor.Inconsistent {
		p.Line(0, term.Plain.Of("A restored backup or a lost key looks like this too. If the operator explains it, run again with --accept."))
	}
}

func printSnapshot(p *term.Printer, title string, snapshot monitor.Snapshot, withPrivate bool) {
	if snapshot.Checkpoint == "" {
		return
	}
	p.Heading(fmt.Sprintf("%s checkpoint, seen at %s", title, snapshot.SeenAt.Format(time.RFC3339)))
	if withPrivate {
		snapshot.Checkpoint += "\n" + snapshot.PrivateCheckpoint
	}
	for line := range strings.Lines(snapshot.Checkpoint) {
		p.Line(2, term.Plain.Of(strings.TrimSuffix(line, "\n")))
	}
}
