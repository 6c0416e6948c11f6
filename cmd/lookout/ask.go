package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/mcplookout/lookout/cmd/lookout/term"
	"github.com/mcplookout/lookout/report"
)

func (a *app) unabridgedFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.unabridged, "unabridged", false, "with --json, show flagged text and do not cut the answer to an agent's size")
}

// views are for whoever asks. JSON is what the MCP tool of the same job gives, since
// agents run commands too; text is for a person, and shows what is withheld from them.
func (a *app) views(archive *archive) *report.Views {
	if a.json && !a.unabridged {
		return report.New(archive.ledger, report.Agents)
	}
	return report.New(archive.ledger, report.People)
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
