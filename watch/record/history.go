package record

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/toolset"
)

// maxChangeEvents bounds what one run adds to history. Both lists stay in the archive.
const maxChangeEvents = 500

func (rec *Run) raise(kind string, since time.Time, detail store.EventDetail) {
	rec.Events = append(rec.Events, store.Event{Kind: kind, Since: since, At: rec.Run.ObservedAt, RunID: rec.Run.ID, Detail: detail})
}

// note remembers a value, and raises an event if it is another than before. A first observation is no change.
func note[T bool | string](rec *Run, last *store.Seen[T], value T, kind, summary string) {
	if !last.At.IsZero() && last.Value != value {
		before, _ := json.Marshal(last.Value) // neither type can fail
		after, _ := json.Marshal(value)
		rec.raise(kind, last.At, store.EventDetail{Before: before, After: after, Summary: summary})
	}
	*last = store.Seen[T]{Value: value, At: rec.Run.ObservedAt}
}

func noteAnswering(rec *Run, last *store.Seen[bool]) {
	switch outcome := rec.Run.Outcome; {
	case outcome.Answered():
		note(rec, last, true, store.EventResumedAnswering, "answers again")
	case outcome == store.Silent:
		note(rec, last, false, store.EventStoppedAnswering, "gave no HTTP response")
	}
}

// noteServerErrors follows the other way of being down: a gateway that answers for a server that does not.
func noteServerErrors(rec *Run, last *store.Seen[bool], results []check.Result) {
	switch {
	case rec.Run.Outcome == store.Qualified:
		note(rec, last, false, store.EventServerErrorsEnded, "no longer answers the handshake with a server error")
	case rec.Run.Outcome == store.Silent:
		last.Value = false // whatever ends the silence is news
	case slices.ContainsFunc(results, func(r check.Result) bool { return r.ID == check.DiscoveryHandshake && r.Reason == "server_error" }):
		note(rec, last, true, store.EventServerErrorsBegan, "answers the handshake with a server error (HTTP 5xx)")
	}
}

// noteTools saves a complete tool list that is new, and raises an event for each change.
func (r *Recorder) noteTools(ctx context.Context, rec *Run, memory *store.Memory, report check.Report) error {
	if report.Facts.SurfaceFingerprint == "" {
		return nil
	}
	before := rec.State.Tools
	rec.State.Tools.RunID, rec.State.Tools.SeenAt = rec.Run.ID, rec.Run.ObservedAt
	surface := string(report.Facts.Profile) + " " + report.Facts.SurfaceFingerprint
	if surface == memory.Surface {
		return nil
	}
	saved := report.List.Marshal()
	memory.Surface, rec.State.Tools.Digest = surface, canon.Digest(saved)
	rec.Bodies[rec.State.Tools.Digest] = saved
	if before.Digest == "" {
		return nil
	}

	old, err := r.savedList(ctx, before.Digest)
	if old == nil || old.Profile() != report.List.Profile() {
		return err
	}
	changes, err := toolset.Diff(old, report.List)
	if err != nil {
		return fmt.Errorf("comparing tool lists: %w", err)
	}
	for i, c := range changes {
		if i == maxChangeEvents {
			rec.raise(store.EventChangesOmitted, before.SeenAt, store.EventDetail{Summary: fmt.Sprintf("%d more changes in this run are not listed", len(changes)-i)})
			break
		}
		rec.State.ChangedAt = rec.Run.ObservedAt
		was, is := excerpts(c.Before, c.After)
		rec.raise(string(c.Kind), before.SeenAt, store.EventDetail{Tool: c.Tool, Path: c.Path, Before: was, After: is,
			BreaksCallers: &c.BreaksCallers, AffectsModel: &c.AffectsModel, Summary: c.Summary})
	}
	return nil
}

// noteBaseline announces a departure from the baseline once, not on every run that sees it.
func noteBaseline(rec *Run, summary *store.Summary) {
	parts := map[check.ID]string{check.ToolsetUnchanged: "tool names", check.SchemaUnchanged: "input schemas", check.SurfaceUnchanged: "what a model is shown"}
	var failed []string
	for _, result := range summary.Checks {
		switch {
		case result.ID == check.SurfaceUnchanged && result.State == check.Verified:
			summary.Memory.Failing = ""
		case result.State == check.Failed && parts[result.ID] != "":
			failed = append(failed, parts[result.ID])
		}
	}
	failing := fmt.Sprint(summary.BaselineID, " ", summary.Facts.SurfaceFingerprint)
	if len(failed) > 0 && failing != summary.Memory.Failing {
		summary.Memory.Failing = failing
		rec.raise(store.EventBaselineFailed, time.Time{}, store.EventDetail{Summary: "differs from the approved baseline (" + strings.Join(failed, ", ") + ")"})
	}
}
