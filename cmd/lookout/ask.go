package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/report"
)

// askFlags are those of the commands that print a view of the archive.
type askFlags struct {
	archiveFlags
	unabridged bool
}

func (f *askFlags) register(a *app, cmd *cobra.Command) {
	f.archiveFlags.register(cmd)
	a.jsonFlag(cmd)
}

func (f *askFlags) registerUnabridged(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.unabridged, "unabridged", false, "with --json, show flagged text and do not cut the answer to an agent's size")
}

// ask opens the archive for a view. JSON is what the MCP tool of the same job gives, since
// agents run commands too; text is for a person, and shows what is withheld from them.
func (f *askFlags) ask(a *app, cmd *cobra.Command, work func(*archive, *report.Views) error) error {
	return f.read(cmd.Context(), func(opened *archive) error {
		audience := report.People
		if a.json && !f.unabridged {
			audience = report.Agents
		}
		return work(opened, report.New(opened.ledger, audience))
	})
}

// printView prints the view of one target. An unknown or ambiguous one is trouble, though its JSON is printed.
func (a *app) printView(view any, subject report.Subject, text func(*term.Printer)) error {
	if subject.Status == report.Tracked {
		return a.print(view, func(w io.Writer) { text(term.New(w)) })
	}
	if a.json {
		if err := a.printJSON(view); err != nil {
			return err
		}
		return exitStatus(exitTrouble)
	}
	return report.ArgumentError(subject.Explain())
}
