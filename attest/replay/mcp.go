package replay

import (
	"fmt"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/toolset"
)

// Payload returns the fields of a run's payload that follow from its observation and this build.
// Signing and replay share it. The signer adds the run id, the vantage and the two digests.
func Payload(seen *observation.Observation, report check.Report) attest.Run {
	run := attest.Run{
		EndpointURL:        seen.Target,
		ObservedAt:         sign.At(seen.ObservedAt),
		ClientProfile:      string(seen.Profile),
		Canonicalization:   canon.Name,
		SuiteVersion:       suite.Defined().Version,
		SuiteCommit:        suite.Commit(),
		SuiteDigest:        suite.Digest(),
		ProtocolRevision:   orNull(report.Facts.ProtocolRevision),
		ToolsetFingerprint: orNull(report.Facts.ToolsetFingerprint),
		SchemaFingerprint:  orNull(report.Facts.SchemaFingerprint),
		SurfaceFingerprint: orNull(report.Facts.SurfaceFingerprint),
		PromptsFingerprint: orNull(report.Facts.PromptsFingerprint),
		Checks:             make([]attest.Check, len(report.Results)),
	}
	if view := report.Facts.Initialize; view != nil {
		run.InitializeSurfaceFingerprint, run.InitializePromptsFingerprint = view.SurfaceFingerprint, view.PromptsFingerprint
	}
	for i, result := range report.Results {
		run.Checks[i] = attest.Check{
			ID:        string(result.ID),
			State:     string(result.State),
			Execution: string(result.Execution),
			Reason:    orNull(string(result.Reason)),
		}
	}
	return run
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func mcpBodies(encoded []byte) (map[string]string, error) {
	seen, err := observation.Decode(encoded, nil)
	if err != nil {
		return nil, err
	}
	named := map[string]string{}
	for _, exchange := range seen.Exchanges {
		switch {
		case exchange.Body == "":
		case exchange.Step == observation.List:
			named[exchange.Body] = "the body with the tools and their descriptions (tools/list)"
		default:
			named[exchange.Body] = fmt.Sprintf("the body of the %s step", exchange.Step)
		}
	}
	return named, nil
}

func judgeMCP(encoded []byte, bodies map[string][]byte, saved []byte) (Judgement, error) {
	seen, err := observation.Decode(encoded, bodies)
	if err == nil {
		err = checkRunBudget(seen)
	}
	if err != nil {
		return Judgement{}, err
	}
	var baseline *toolset.List
	if saved != nil {
		if baseline, err = toolset.Unmarshal(saved); err != nil {
			return Judgement{}, fmt.Errorf("reading the baseline: %w", err)
		}
	}
	report := check.Run(seen, baseline)
	judgement := Judgement{Payload: Payload(seen, report), Outcome: report.Facts.Outcome, Availability: report.Facts.Availability}
	if latency := report.Facts.Latency; latency != nil {
		judgement.LatencyMS = new(int64(latency.P50Millis))
	}
	return judgement, nil
}
