package record

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/toolset"
)

// noteTools saves a complete tool list that is new, and raises an event for each change.
func (r *Recorder) noteTools(ctx context.Context, rec *Run, memory *store.Memory, report check.Report, savedList listReader) error {
	list := report.Shown
	if list == nil || list.Fingerprints().Surface.Digest == "" {
		return nil
	}
	before, filledBefore := rec.State.Tools, memory.Filled
	rec.State.Tools.RunID, rec.State.Tools.SeenAt = rec.Run.ID, rec.Run.ObservedAt
	surface := list.Profile() + " " + list.Digest()
	if surface == memory.Surface {
		return nil
	}
	rec.State.Tools.Digest, rec.State.ToolCount = rec.keep(list), new(list.Len())
	memory.Surface, memory.Filled, memory.Shown = surface, store.Seen[string]{}, shownKey(list)
	if before.Digest == "" {
		return nil
	}

	old, err := savedList(ctx, cmp.Or(filledBefore.Value, before.Digest))
	// A list that knows no handshake may have outlived the server's tools, and when they went is unknown.
	if old == nil || old.Profile() != list.Profile() || report.List == nil && old.Handshake() == "" {
		return err
	}
	allSeenAt := cmp.Or(filledBefore.At, before.SeenAt)
	if filled := list.Filled(old); filled != list {
		memory.Filled, memory.Shown = store.Seen[string]{Value: rec.keep(filled), At: allSeenAt}, shownKey(filled)
	}
	comparison, err := toolset.Compare(old, list)
	if err != nil {
		return fmt.Errorf("comparing tool lists: %w", err)
	}
	earlier := len(rec.Events)
	for _, c := range comparison.Changes {
		since := allSeenAt
		if c.Part == "" && c.Handshake == "" { // every run that has a list has read these
			since = before.SeenAt
		}
		rec.State.ChangedAt = rec.Run.ObservedAt
		was, is := excerpts(c.Before, c.After)
		rec.raise(string(c.Kind), since, store.EventDetail{Part: c.Part, Handshake: c.Handshake, Tool: c.Tool, Path: c.Path, Before: was, After: is, Cut: max(len(c.Before), len(c.After)) > maxEventValue,
			BreaksCallers: &c.BreaksCallers, MayBreak: c.MayBreak, AffectsModel: &c.AffectsModel, Summary: c.Summary})
	}
	rec.keepWeightiest(earlier, allSeenAt)
	return nil
}

// keep has a list stored with the run, and returns its digest.
func (rec *Run) keep(list *toolset.List) string {
	saved := list.Marshal()
	digest := canon.Digest(saved)
	rec.Bodies[digest] = saved
	return digest
}

// shownKey stands for what a list shows, whichever handshakes show it.
func shownKey(list *toolset.List) string {
	var views []string
	for _, view := range list.Views() {
		views = append(views, view.Fingerprints().Surface.Digest+view.Fingerprints().Prompts.Digest)
	}
	return canon.Digest([]byte(strings.Join(slices.Compact(views), " ")))
}

var baselineParts = map[check.ID]string{
	check.ToolsetUnchanged: "tool names", check.SchemaUnchanged: "input schemas",
	check.SurfaceUnchanged: "what a model is shown", check.PromptsUnchanged: "prompts or resource templates",
}

// noteBaseline announces a departure from the baseline once, not on every run that sees it.
func noteBaseline(rec *Run, summary *store.Summary, report check.Report, baseline *toolset.List) {
	var failed []string
	for _, result := range summary.Checks {
		if result.State == check.Failed && baselineParts[result.ID] != "" {
			failed = append(failed, baselineParts[result.ID])
		}
	}
	comparison := report.Comparison
	if len(failed) == 0 {
		if comparison != nil && comparison.Complete() && len(comparison.Changes) == 0 {
			summary.Memory.Failing = ""
		}
		return
	}
	// A baseline that knows no handshake holds only the first view's tools and instructions.
	departure := summary.Facts.SurfaceFingerprint
	if baseline.Handshake() != "" {
		departure = summary.Memory.Shown
	}
	if failing := fmt.Sprint(summary.BaselineID, " ", departure); failing != summary.Memory.Failing {
		summary.Memory.Failing = failing
		rec.raise(store.EventBaselineFailed, time.Time{}, store.EventDetail{Handshake: onlyHandshake(comparison),
			Summary: "differs from the approved baseline (" + strings.Join(failed, ", ") + ")"})
	}
}

// onlyHandshake is the one that every change is under, if there is one.
func onlyHandshake(c *toolset.Comparison) toolset.Handshake {
	if c == nil || len(c.Changes) == 0 || slices.ContainsFunc(c.Changes, func(change toolset.Change) bool { return change.Handshake != c.Changes[0].Handshake }) {
		return ""
	}
	return c.Changes[0].Handshake
}
