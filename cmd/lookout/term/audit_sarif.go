package term

import (
	"fmt"
	"io"
	"strings"

	"github.com/mcplookout/lookout/client/lock"
	"github.com/mcplookout/lookout/internal/text"
)

const configUnreadable = "config_unreadable"

// AuditSARIF writes an audit for code scanning, with each result on its config's line. prefix is the
// project's path within its repository, from whose root code scanning looks for files.
func AuditSARIF(w io.Writer, r *lock.Report, prefix string) error {
	var report sarifReport
	for _, problem := range r.Problems {
		report.add("A config could not be read", "", sarifResult{RuleID: configUnreadable, Level: "error", Message: plainText(problem.Error()),
			Locations: locate(prefix, lock.Source{File: problem.File, Line: problem.Line})})
	}
	for _, server := range r.Servers {
		if server.Status == lock.Skipped {
			report.notify(server.Name+" was skipped: "+server.Message, locate(prefix, server.Sources...))
		}
		for _, f := range server.Findings {
			if f.Effect == lock.Excepted {
				continue // Code scanning ignores suppressions, and would raise an alert.
			}
			// Code scanning shows only a result's first location, so each config gets its own.
			result := resultOf(server, f)
			for _, source := range server.Sources {
				result.Locations = locate(prefix, source)
				report.add(lock.RuleTitle(f.Rule), identityOf(server, f), result)
			}
		}
	}
	return report.write(w, r.ExitStatus)
}

// identityOf stays the same when a config's lines move.
func identityOf(server lock.Server, f lock.Finding) string {
	if c := f.Change; c != nil {
		return fmt.Sprintf("%q %q %q %q %q %s", server.Name, c.Part, c.Handshake, c.Tool, c.Path, c.After)
	}
	return fmt.Sprintf("%q %q %q", server.Name, f.Before, f.After)
}

func resultOf(server lock.Server, f lock.Finding) sarifResult {
	alone := lock.Server{Findings: []lock.Finding{f}}
	if f.Change != nil {
		alone.Observatory = server.Observatory
	}
	var shown strings.Builder
	findings(New(&shown), alone)

	result := sarifResult{
		RuleID: f.Rule, Level: "note",
		Message: plainText(text.Line(server.Name, maxServerName) + ": " + text.Line(shown.String(), 4*maxText)),
	}
	switch f.Effect {
	case lock.Fails:
		result.Level = "error"
	case lock.Incomplete:
		result.Level = "warning"
	}
	return result
}
