package render

import (
	"fmt"
	"slices"

	"github.com/mcplookout/lookout/internal/audit"
	"github.com/mcplookout/lookout/internal/safetext"
	"github.com/mcplookout/lookout/probe/check"
)

const failedCheckAdvice = "A FAILED check fails the audit until the server is mended, or `lookout lock NAME --except CHECK --reason TEXT` lets it pass."

func nextSteps(r *audit.Report) []string {
	var steps []string
	if r.LockMissing {
		steps = append(steps, "`lookout lock` writes one; commit it, and check the path if you gave `--lock`.")
	} else if anyFinding(r, func(f audit.Finding) bool { return f.Effect == audit.Fails && f.Check == nil }) {
		steps = append(steps, "After review, `lookout lock NAME` accepts one server as it is now, and `lookout lock` all of them.")
	}
	if anyFinding(r, func(f audit.Finding) bool { return f.Effect == audit.Fails && isFailedCheck(f) }) {
		steps = append(steps, failedCheckAdvice)
	}
	return steps
}

func isFailedCheck(f audit.Finding) bool {
	return f.Check != nil && f.Check.State == check.Failed && f.Effect != audit.Excepted
}

func anyFinding(r *audit.Report, matches func(audit.Finding) bool) bool {
	return slices.ContainsFunc(r.Servers, func(s audit.Server) bool { return slices.ContainsFunc(s.Findings, matches) })
}

func unused(e audit.Exception) string {
	return fmt.Sprintf("The exception for %s (%s) was not needed.", safetext.Line(e.Server, maxName), safetext.Line(e.Rule, maxName))
}
