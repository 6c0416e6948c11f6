package record

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/replay"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/store"
)

func TestARepeatedRunSignsAndShowsWhatJudgingItGives(t *testing.T) {
	w := newWatch(t)
	for _, change := range []func(){
		func() {},
		func() { w.server.SetTools(rewritten()) },
		func() { w.server.SetMode(testbed.Down) },
		func() { w.server.SetMode(testbed.Open) },
	} {
		change()
		w.commit()
		before := w.endpoint().State
		rec := w.run()
		if _, _, found := before.JudgementOf(rec.Summary.Inputs); !found {
			t.Error("an unchanged run was judged again")
		}

		seen := testbed.Must(observation.Decode(rec.Run.Observation, rec.Bodies))
		report, signed := check.Run(seen, nil), rec.payload.(attest.Run)
		want := replay.Payload(seen, report)
		want.RunID, want.Vantage, want.ObservationDigest = signed.RunID, signed.Vantage, signed.ObservationDigest
		if diff := cmp.Diff(want, signed); diff != "" {
			t.Error(diff)
		}
		shown := w.summary()
		if diff := cmp.Diff([]any{report.Results, report.Facts, judgementOf(report).Cost}, []any{shown.Checks, shown.Facts, shown.Cost}); diff != "" {
			t.Error(diff)
		}
		tools := before.Tools
		if report.List != nil {
			tools = store.SavedTools{Digest: tools.Digest, RunID: rec.Run.ID, SeenAt: rec.Run.ObservedAt}
		}
		if diff := cmp.Diff(tools, w.endpoint().State.Tools); diff != "" {
			t.Error(diff)
		}
	}
}
