package term

import (
	"fmt"
	"slices"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/client/lock"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/check"
)

const failedCheckAdvice = "A FAILED check fails the audit until the server is mended, or `lookout lock NAME --except CHECK --reason TEXT` lets it pass."

func nextSteps(r *lock.Report) []string {
	var steps []string
	if r.LockMissing {
		steps = append(steps, "`lookout lock` writes one; commit it, and check the path if you gave `--lock`.")
	} else if anyFinding(r, func(f lock.Finding) bool {
		return f.Effect == lock.Fails && f.Check == nil && f.Rule != string(lock.NotAllowed)
	}) {
		steps = append(steps, "After review, `lookout lock NAME` accepts one server as it is now, and `lookout lock` all of them.")
	}
	if anyFinding(r, func(f lock.Finding) bool { return f.Effect == lock.Fails && isFailedCheck(f) }) {
		steps = append(steps, failedCheckAdvice)
	}
	if anyFinding(r, func(f lock.Finding) bool { return f.Rule == string(lock.NotAllowed) }) {
		steps = append(steps, "Remove a server that is not allowed, or ask the policy's owner to add it. The lock cannot excuse it.")
	}
	return slices.Concat(steps, unknownAdvice(r), r.Notes)
}

func unknownAdvice(r *lock.Report) []string {
	if !slices.ContainsFunc(r.Problems, func(p config.Problem) bool { return p.Unknown }) {
		return nil
	}
	return []string{"If a client reads such a file, try `lookout lock ./FILE`. For a fixture or an example, use `lookout lock --ignore 'GLOB' --reason TEXT`."}
}

func ignoredFiles(i lock.Ignored) string {
	return fmt.Sprintf("Ignored %s (%s): %s", text.Line(i.Glob, maxServerName), text.Count(len(i.Files), "config"), text.Line(i.Reason, maxText))
}

func isFailedCheck(f lock.Finding) bool {
	return f.Check != nil && f.Check.State == check.Failed && f.Effect != lock.Excepted
}

func anyFinding(r *lock.Report, matches func(lock.Finding) bool) bool {
	return slices.ContainsFunc(r.Servers, func(s lock.Server) bool { return slices.ContainsFunc(s.Findings, matches) })
}

func unused(e lock.Exception) string {
	return fmt.Sprintf("The exception for %s (%s) was not needed.", text.Line(e.Server, maxServerName), text.Line(e.Rule, maxServerName))
}
