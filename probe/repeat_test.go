package probe_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
)

// holdToInputs has every test's run happen again later and more slowly. While its inputs stay the
// same, its retimed report must be the one that judging gives.
func holdToInputs(t *testing.T, seen *observation.Observation, report check.Report) {
	t.Helper()
	later := *seen
	later.ObservedAt, later.Exchanges = seen.ObservedAt.Add(400*24*time.Hour), slices.Clone(seen.Exchanges)
	for i := range later.Exchanges {
		later.Exchanges[i].Millis *= 5000 + i
	}
	if check.Inputs(&later) != check.Inputs(seen) {
		if seen.TLS == nil {
			t.Error("times alone changed the inputs of a run without a certificate")
		}
		return
	}
	report.Results = slices.Clone(report.Results)
	report.Retime(&later)
	if diff := cmp.Diff(check.Run(&later, nil), report, cmpopts.IgnoreFields(check.Report{}, "List", "Shown")); diff != "" {
		t.Errorf("a repeated report differs (-judged +repeated):\n%s", diff)
	}
}

func TestInputsFollowWhatTheDateMakesOfACertificate(t *testing.T) {
	issued := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	on := func(day int) [32]byte {
		return check.Inputs(&observation.Observation{ObservedAt: issued.AddDate(0, 0, day), TLS: &observation.TLS{NotBefore: issued, NotAfter: issued.AddDate(0, 0, 90)}})
	}
	if on(1) != on(60) || on(60) == on(88) {
		t.Error("the inputs should change when the certificate nears its end, and not before")
	}
}
