package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/fsck"
)

func newFsckCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fsck",
		Short: "Audit the whole archive, and name what is damaged",
		Long: `Checks every run against its signature, its evidence and the log, and judges it again.
It also checks every body, baseline and leaf, the checkpoint, and what reports read.
It changes nothing, and can run beside 'lookout serve'.

Exit status: 0 sound, 1 damaged, 2 could not finish.`,
		Args: takes(0, 0),
	}
	return a.onArchive(cmd, store.Read, func(ctx context.Context, archive *archive, _ []string) error {
		advance, finish := a.counter("auditing")
		report, err := fsck.Run(ctx, archive.Store, archive.ledger.Ring, advance)
		if finish(); err != nil {
			return err
		}
		if err := a.print(report, func(w io.Writer) { printFsck(w, report) }); err != nil || report.Sound {
			return err
		}
		return exitStatus(exitFinding)
	})
}

func printFsck(w io.Writer, report *fsck.Report) {
	p := term.New(w)
	count := func(label string, n int64) term.Field {
		return term.Field{Label: label, Value: text.Number(int(n))}
	}
	checked := report.Checked
	p.Heading("Checked")
	p.Fields(count("runs", checked.Runs), count("bodies", checked.Bodies), count("log leaves", checked.Leaves), count("other statements", checked.Actions),
		count("baselines", checked.Baselines), count("endpoints", checked.Endpoints), count("events", checked.Events))
	p.Gap()
	for _, note := range report.Notes {
		p.Line(0, term.Warning.Of("note: "), term.Plain.Of(note))
	}
	if report.Sound {
		p.Line(0, term.Good.Of("The archive is sound."))
		return
	}
	for _, problem := range report.Problems {
		p.Line(0, term.Bad.Of(problem.Kind+" "+problem.Name+": "), term.Plain.Of(problem.Message))
	}
	if report.ProblemsOmitted > 0 {
		p.Line(0, term.Plain.Of(fmt.Sprintf("and %s more", text.Number(int(report.ProblemsOmitted)))))
	}
	p.Gap()
	p.Line(0, term.Bad.Of("The archive is damaged."), term.Plain.Of(" Keep a copy of it as it is; 'lookout restore --help' says how to go back to a backup."))
}
