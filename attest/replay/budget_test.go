package replay_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/replay"
	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/probe/x402"
)

// crafted is an unsigned bundle whose digests hold, with one request for each of the bodies.
func crafted(payloadType string, bodies []string) *replay.Bundle {
	bundle := &replay.Bundle{Bodies: map[string]replay.Body{}}
	run, cycle := observation.Observation{Format: observation.Format}, x402.Observation{Format: x402.Format}
	for _, body := range bodies {
		digest := canon.Digest([]byte(body))
		bundle.Bodies[digest] = replay.Body(body)
		run.Exchanges = append(run.Exchanges, observation.Exchange{Step: observation.List, Status: 200, Body: digest})
		cycle.Attempts = append(cycle.Attempts, x402.Attempt{Status: 402, Body: digest})
	}
	if bundle.Observation = testbed.Must(run.Encode()); payloadType == attest.TypeX402Run {
		bundle.Observation = testbed.Must(cycle.Encode())
	}
	payload := testbed.Must(json.Marshal(map[string]string{"observation_digest": canon.Digest(bundle.Observation), "suite_digest": suite.Digest()}))
	bundle.Envelope = attest.Envelope{PayloadType: payloadType, Payload: base64.StdEncoding.EncodeToString(payload)}
	return bundle
}

func TestBodiesBeyondWhatARunHoldsAreRefusedUnparsed(t *testing.T) {
	distinct := func(count int, text string) (bodies []string) {
		for i := range count {
			bodies = append(bodies, fmt.Sprint("[", text, i, "]"))
		}
		return bodies
	}
	mebibyte, values := strings.Repeat(" ", 1<<20), strings.Repeat("0,", 100_000)
	for name, c := range map[string]struct {
		payloadType string
		bodies      []string
		refusal     string
	}{
		"bytes":               {attest.TypeRun, distinct(16, mebibyte), "no run holds more than 16 MiB"},
		"bytes named again":   {attest.TypeRun, slices.Repeat(distinct(1, mebibyte), 16), "no run holds more than 16 MiB"},
		"values":              {attest.TypeRun, distinct(10, values), "no run holds more than 1000000"},
		"values named again":  {attest.TypeRun, slices.Repeat(distinct(1, values), 10), "no run holds more than 1000000"},
		"x402":                {attest.TypeX402Run, slices.Repeat(distinct(1, mebibyte), 16), "no run holds more than 16 MiB"},
		"the most bytes":      {attest.TypeRun, slices.Repeat([]string{mebibyte}, 16), ""},
		"the most values":     {attest.TypeRun, slices.Repeat([]string{values}, 10), ""},
		"x402, counted apart": {attest.TypeX402Run, slices.Repeat([]string{values}, 20), ""},
	} {
		bundle := crafted(c.payloadType, c.bodies)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		result, judgement := replay.Evidence(bundle)
		runtime.ReadMemStats(&after)
		if (judgement == nil) != (c.refusal != "") || !strings.Contains(failures(result), c.refusal) {
			t.Errorf("%s: judged %v, with %.300q; want the refusal %q", name, judgement != nil, failures(result), c.refusal)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; c.refusal != "" && allocated > 1<<20 {
			t.Errorf("%s: %d bytes were allocated", name, allocated)
		}
	}
}

func TestTheLargestX402CycleIsWithinWhatIsReplayed(t *testing.T) {
	cycle := suite.Defined().X402Budget
	if largest := cycle.Resources*(cycle.HeaderBytes+cycle.ChallengeBytes) + cycle.ManifestBytes; largest > suite.Defined().Budget.RunBytes {
		t.Errorf("a real cycle can hold %d bytes, which replay would refuse", largest)
	}
}
