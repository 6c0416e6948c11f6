package report

import (
	"context"
	"fmt"
	"slices"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/store"
)

// FromEarlierRun reports whether the latest run did not see a fact, which is named as in JSON.
func (e Entry) FromEarlierRun(field string) bool { return slices.Contains(e.Earlier, field) }

// addLastSeen sums up the tools of an MCP endpoint that has had a run, and marks what that run did not see.
func (v *Views) addLastSeen(ctx context.Context, entry *Entry, e store.Endpoint) error {
	var summary struct {
		Facts check.Facts `json:"facts"`
	}
	err := e.State.Brief(&summary)
	if err != nil {
		return fmt.Errorf("reading the state of endpoint %d: %w", e.ID, err)
	}
	state, latest := e.State, summary.Facts
	mark := func(field string, earlier bool) {
		if earlier {
			entry.Earlier = append(entry.Earlier, field)
		}
	}
	mark("transport", state.Transport != string(latest.Transport))
	mark("protocol_revision", state.Revision != latest.ProtocolRevision)
	mark("auth_required", state.AuthRequired != nil && latest.AuthRequired == nil)
	mark("tool_count", state.ToolCount != nil && latest.ToolCount == nil && state.Tools.RunID != state.RunID)
	if state.Tools.Digest == "" {
		entry.Summary = "Its tools were not seen."
		return nil
	}
	if entry.Summary, err = v.savedSummary(ctx, state.Tools.Digest); state.Tools.RunID != state.RunID {
		entry.Summary = "From an earlier run, on " + text.Moment(state.Tools.SeenAt) + ": " + entry.Summary
	}
	return err
}
