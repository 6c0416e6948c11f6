package term

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/toolset"
)

// FailOn says what gives check or diff exit status 1.
type FailOn struct {
	// Risk adds OBSERVED_RISK, and Breaking lets the changes pass that break no caller.
	Risk, Breaking bool
}

// Check reports whether a result fails the command. Under Breaking, the changes decide for the baseline's checks.
func (f FailOn) Check(result check.Result) bool {
	return result.State == check.Failed && (!f.Breaking || !ofBaseline(result.ID)) || result.State == check.ObservedRisk && f.Risk
}

// Change reports whether a change fails the command.
func (f FailOn) Change(change toolset.Change) bool { return !f.Breaking || change.BreaksCallers }

func ofBaseline(id check.ID) bool {
	return slices.Contains([]check.ID{check.ToolsetUnchanged, check.SchemaUnchanged, check.SurfaceUnchanged, check.PromptsUnchanged}, id)
}

// Outcome is how check or diff ends.
type Outcome struct {
	FailOn FailOn
	Status int
	// Trouble says what could not be done, if anything.
	Trouble string
	Place   Place
}

// reasons gives the causes of the exit status, in words of our own.
func (o Outcome) reasons(results []check.Result, changes []toolset.Change) string {
	var reasons []string
	for _, result := range results {
		if o.FailOn.Check(result) && (len(changes) == 0 || !ofBaseline(result.ID)) {
			reasons = append(reasons, fmt.Sprintf("%s is %s", result.ID, result.State))
		}
	}
	var breaking, unsure int
	for _, change := range changes {
		if change.MayBreak {
			unsure++
		} else if change.BreaksCallers {
			breaking++
		}
	}
	if len(changes) > 0 {
		summary := text.Count(len(changes), "change") + ", none breaking"
		if breaking+unsure > 0 {
			summary = strings.NewReplacer(", 0 breaking", "", ", 0 that may break", "").Replace(
				fmt.Sprintf("%s, %d breaking, %d that may break", text.Count(len(changes), "change"), breaking, unsure))
		}
		reasons = append(reasons, summary)
	}
	if o.Trouble != "" {
		reasons = append(reasons, o.Trouble)
	}
	if len(reasons) == 0 {
		return fmt.Sprintf("Exit status %d.", o.Status)
	}
	return fmt.Sprintf("Exit status %d: %s.", o.Status, strings.Join(reasons, "; "))
}

// Gate ends the text of a release gate, in which a check can be FAILED and the command still pass.
func (p *Printer) Gate(o Outcome, results []check.Result, changes []toolset.Change) {
	if o.FailOn.Breaking {
		p.Heading(o.reasons(results, changes))
	}
}
