package replay

import (
	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/probe/x402"
)

// X402Payload is [Payload] for an x402 cycle. The signer adds the run id, the vantage and the observation's digest.
func X402Payload(seen *x402.Observation, report x402.Report) attest.X402Run {
	run := attest.X402Run{
		EndpointURL:      seen.Origin,
		ObservedAt:       sign.At(seen.ObservedAt),
		Canonicalization: canon.Name,
		SuiteVersion:     suite.Defined().Version,
		SuiteCommit:      suite.Commit(),
		SuiteDigest:      suite.Digest(),
		Manifest:         string(report.Manifest.State),
		Resources:        make([]attest.X402Resource, len(report.Results)),
	}
	for i, result := range report.Results {
		accepts := make([]attest.X402Terms, len(result.Accepts))
		for j, terms := range result.Accepts {
			accepts[j] = attest.X402Terms(terms)
		}
		run.Resources[i] = attest.X402Resource{
			URL: result.URL, Method: result.Method, StatusCode: result.StatusCode, LatencyMillis: result.LatencyMillis,
			ChallengeValid: result.ChallengeValid, Reason: orNull(string(result.Reason)), Accepts: accepts,
		}
	}
	return run
}

func x402Bodies(encoded []byte) (map[string]string, error) {
	seen, err := x402.Decode(encoded, nil)
	if err != nil {
		return nil, err
	}
	named := map[string]string{}
	for _, digest := range seen.BodyDigests() {
		named[digest] = "a challenge with its terms"
	}
	for _, attempt := range seen.Manifest {
		if attempt.Body != "" {
			named[attempt.Body] = "the host's manifest"
		}
	}
	return named, nil
}

func judgeX402(encoded []byte, bodies map[string][]byte, _ []byte) (Judgement, error) {
	seen, err := x402.Decode(encoded, bodies)
	if err == nil {
		err = checkCycleBudget(seen)
	}
	if err != nil {
		return Judgement{}, err
	}
	report := x402.Judge(seen)
	return Judgement{Payload: X402Payload(seen, report), Outcome: report.Outcome,
		Availability: x402.AvailabilityOf(report.Outcome, report.Results), LatencyMS: report.LatencyMillis}, nil
}
