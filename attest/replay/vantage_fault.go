package replay

import (
	"slices"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/probe/check"
)

// AsVantageFault marks a run's payload as saying nothing of the server. It then holds nothing against it
// either: the certificate that failed may be a captive portal's.
func AsVantageFault(payload sign.Payload) sign.Payload {
	switch run := payload.(type) {
	case attest.Run:
		run.VantageFault, run.Checks = true, slices.Clone(run.Checks)
		for i, c := range run.Checks {
			if state := check.State(c.State); state == check.Failed || state == check.ObservedRisk {
				run.Checks[i] = attest.Check{ID: c.ID, State: string(check.Unverified), Execution: string(check.Errored), Reason: new(string(check.VantageFault))}
			}
		}
		return run
	case attest.X402Run:
		run.VantageFault = true
		return run
	}
	return payload
}

// withdrawsResults is false of the vantage faults that Lookout 0.1 signed, which kept their results.
func withdrawsResults(signed canon.Value) bool {
	return signed.Get("vantage_fault").True() && slices.ContainsFunc(signed.Get("checks").Items(), func(result canon.Value) bool {
		return result.Get("reason").Text() == string(check.VantageFault)
	})
}
