package report

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/keys"
	"github.com/mcplookout/lookout/keys/ring"
	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/store"
)

// MaxRuns is the largest number of runs on a page.
const MaxRuns = 90

// RunList is a page of an endpoint's runs, newest first.
type RunList struct {
	Subject
	Runs       []Run   `json:"runs"`
	NextCursor *string `json:"next_cursor"`
}

// Run is one run in brief.
type Run struct {
	ID         string    `json:"run_id"`
	ObservedAt time.Time `json:"observed_at"`
	// Availability is nil for a run that says nothing of the server.
	Availability *availability.State `json:"availability"`
	VantageFault bool                `json:"vantage_fault,omitempty"`
	LatencyMS    *int64              `json:"latency_ms"`
	Signed       bool                `json:"signed"`
	Caveats
	Head store.RunHead `json:"-"`
}

// Caveats are what has since been held against a run.
type Caveats struct {
	KeyRevokedAt *time.Time `json:"key_revoked_at,omitempty"`
	Excluded     bool       `json:"excluded,omitempty"`
	// Dropped is set for a run that has no bundle.
	Dropped store.Dropped `json:"evidence_dropped,omitempty"`
}

// Tags gives each caveat in a few words.
func (c Caveats) Tags() (tags []string) {
	if c.KeyRevokedAt != nil {
		tags = append(tags, "key revoked")
	}
	if c.Excluded {
		tags = append(tags, "excluded by a correction")
	}
	switch c.Dropped {
	case store.Pruned:
		tags = append(tags, "pruned")
	case store.OverBudget:
		tags = append(tags, "bodies not kept")
	}
	return tags
}

// Sentences gives each caveat in full.
func (c Caveats) Sentences() (sentences []string) {
	if c.KeyRevokedAt != nil {
		sentences = append(sentences, "The key that signed this run was revoked on "+text.Moment(*c.KeyRevokedAt)+", so the run no longer verifies.")
	}
	if c.Excluded {
		sentences = append(sentences, "This run is excluded by a correction.")
	}
	switch c.Dropped {
	case store.Pruned:
		sentences = append(sentences, "This run was pruned: the operator dropped its observation and bodies, so it cannot be replayed.")
	case store.OverBudget:
		sentences = append(sentences, whyOverBudget)
	}
	return sentences
}

const whyOverBudget = "This run's observation and bodies were not kept, so it cannot be replayed: the endpoint is past its storage budget here. Changes are still noticed."

// Runs returns a page of the runs of the endpoint that a target's report is about.
func (v *Views) Runs(ctx context.Context, q HistoryQuery) (*RunList, error) {
	limit, err := limitOf(q.Limit, DefaultEvents, MaxRuns)
	if err != nil {
		return nil, err
	}
	r, err := v.ResolveRequired(ctx, q.Target)
	if err != nil {
		return nil, err
	}
	list := &RunList{Subject: r.Subject, Runs: []Run{}}
	if len(r.Endpoints) == 0 {
		return list, nil
	}
	heads, err := v.headsAfterCursor(ctx, r.Endpoints[0].ID, q.Cursor, limit+1)
	if err != nil || len(heads) == 0 {
		return list, err
	}
	if len(heads) > limit {
		list.NextCursor = &heads[limit-1].ID
	}
	list.Runs, err = v.showRuns(ctx, first(heads, limit)...)
	return list, err
}

func (v *Views) headsAfterCursor(ctx context.Context, endpointID int64, cursor string, limit int) ([]store.RunHead, error) {
	if cursor == "" {
		return v.store.Runs.Heads(ctx, endpointID, limit)
	}
	last, err := v.store.Runs.ByID(ctx, endpointID, cursor)
	if errors.Is(err, store.ErrNotFound) {
		return nil, badArgument("the cursor is not a next_cursor of these runs; start again without it")
	}
	if err != nil {
		return nil, err
	}
	return v.store.Runs.HeadsBefore(ctx, last.RunHead, limit)
}

// showRuns takes one or more runs of one endpoint.
func (v *Views) showRuns(ctx context.Context, heads ...store.RunHead) ([]Run, error) {
	document, err := v.log.Ring.Document()
	if errors.Is(err, ring.ErrMissing) {
		document, err = &keys.Document{}, nil
	}
	if err != nil {
		return nil, err
	}
	corrections, err := v.store.Corrections.Of(ctx, 0, heads[0].EndpointID)
	runs := make([]Run, len(heads))
	for i, head := range heads {
		runs[i] = Run{ID: head.ID, ObservedAt: head.ObservedAt.UTC(), VantageFault: head.VantageFault, LatencyMS: head.LatencyMS, Signed: head.Signed(), Head: head}
		if !head.VantageFault {
			runs[i].Availability = known(head.Availability)
		}
		runs[i].Dropped = head.Dropped
		runs[i].Excluded = slices.ContainsFunc(corrections, func(c store.Correction) bool { return c.RunID == head.ID })
		if at := slices.IndexFunc(document.Keys, func(k keys.Key) bool { return k.ID == head.KeyID }); at >= 0 {
			runs[i].KeyRevokedAt = document.Keys[at].RevokedAt
		}
	}
	return runs, err
}
