package record

import (
	"crypto/sha256"
	"fmt"

	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/store"
)

// inputsOf stands for all that decides what a run finds, its latency aside.
func inputsOf(seen *observation.Observation, baselineID int64, baselineRead bool) string {
	digest := check.Inputs(seen)
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendln(digest[:], suite.Digest(), suite.BuildVersion(), baselineID, baselineRead)))
}

// repeat gives the last run's report and judgement anew, with this run's latency, if both have the same
// inputs. The report has no list: what follows from it has been noted by the run that judged it.
func repeat(state store.State, inputs string, seen *observation.Observation) (report check.Report, judgement store.Judgement, found bool) {
	if judgement, report.Facts, found = state.JudgementOf(inputs); found {
		report.Results = judgement.Checks
		report.Retime(seen)
	}
	return report, judgement, found
}
