package fsck

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/store"
)

func (a *audit) baseline(ctx context.Context, row store.Audited[store.TracedBaseline]) error {
	b := row.Value
	complain := a.about("baseline", cmp.Or(b.URL, fmt.Sprint("number ", row.ID)))
	if row.Unreadable {
		complain("it cannot be read")
		return nil
	}
	signed, _ := canon.Parse(b.Approval)
	if b.Approval == nil {
		complain("its signed approval is missing")
	} else if signed.Get("baseline_digest").Text() != b.Digest || signed.Get("run_id").Text() != b.RunID ||
		signed.Get("approved_by").Text() != b.ApprovedBy || !sameTime(signed, b.ApprovedAt) || !sameURL(signed, b.URL) {
		complain("it is not what its approval signed")
	}
	_, err := a.findRun(ctx, complain, "the approved run", b.EndpointID, b.RunID)
	return errors.Join(err, a.findBlob(ctx, complain, "the approved tool list", b.Digest))
}

// state checks that what reports read leads to stored runs, and shows the states that were signed.
func (a *audit) state(ctx context.Context, row store.Audited[store.Endpoint]) error {
	e := row.Value
	complain := a.about("state", cmp.Or(e.URL, fmt.Sprint("number ", row.ID)))
	if row.Unreadable {
		complain("it cannot be read")
		return nil
	}
	if e.BaselineID != 0 {
		if b, err := a.archive.Baselines.ByID(ctx, e.BaselineID); errors.Is(err, store.ErrNotFound) || err == nil && b.EndpointID != e.ID {
			complain("its baseline, number %d, is missing or is another endpoint's", e.BaselineID)
		} else if err != nil {
			return err
		}
	}
	if tools := e.State.Tools; tools.RunID != e.State.RunID {
		if _, err := a.findRun(ctx, complain, "the run that saw its tool list", e.ID, tools.RunID); err != nil {
			return err
		}
	}
	unlessReplaced := func(format string, args ...any) { // a list that was replaced since the state was read can be gone
		if now, err := a.archive.Endpoints.ByID(ctx, e.ID); err != nil || now.State.Tools.Digest == e.State.Tools.Digest {
			complain(format, args...)
		}
	}
	if err := a.findBlob(ctx, unlessReplaced, "its tool list", e.State.Tools.Digest); err != nil {
		return err
	}
	run, err := a.findRun(ctx, complain, "its latest run", e.ID, e.State.RunID)
	if run != nil {
		compareState(complain, e.State, run)
	}
	return err
}

// fingerprints and the checks are the fields that a summary and a payload spell alike.
type fingerprints struct {
	Toolset string `json:"toolset_fingerprint"`
	Schema  string `json:"schema_fingerprint"`
	Surface string `json:"surface_fingerprint"`
	Prompts string `json:"prompts_fingerprint"`
}

func compareState(complain complaint, state store.State, run *store.Run) {
	var shown struct {
		Checks []attest.Check `json:"checks"`
		Facts  fingerprints   `json:"facts"`
	}
	var signed struct {
		Checks []attest.Check `json:"checks"`
		fingerprints
	}
	switch err := state.Summary(&shown); {
	case err != nil:
		complain("its summary cannot be read")
	case state.Outcome != run.Outcome || state.Availability != run.Availability || !state.ObservedAt.Equal(run.ObservedAt):
		complain("its outcome or time is not that of run %s", run.ID)
	case json.Unmarshal(run.Payload, &signed) != nil:
		// The run is unsigned, or has been named as damaged.
	case !reflect.DeepEqual(shown.Checks, signed.Checks) || shown.Facts != signed.fingerprints:
		complain("it shows other states or fingerprints than run %s signed", run.ID)
	}
}

func (a *audit) event(ctx context.Context, row store.Audited[store.Event]) error {
	complain := a.about("event", row.ID)
	if row.Unreadable {
		complain("it cannot be read")
		return nil
	}
	if row.Value.EndpointID == 0 {
		return nil
	}
	_, err := a.findRun(ctx, complain, "the run that saw it", row.Value.EndpointID, row.Value.RunID)
	return err
}

// findRun gives nil for no id, a missing run, or a damaged one, which the pass over runs names.
func (a *audit) findRun(ctx context.Context, complain complaint, what string, endpointID int64, id string) (*store.Run, error) {
	if id == "" {
		return nil, nil
	}
	switch run, err := a.archive.Runs.ByID(ctx, endpointID, id); {
	case err == nil:
		return &run, nil
	case errors.Is(err, store.ErrNotFound):
		complain("%s is missing: run %s", what, id)
	case !errors.Is(err, store.ErrDamaged):
		return nil, err
	}
	return nil, nil
}

func (a *audit) findBlob(ctx context.Context, complain complaint, what, digest string) error {
	if digest == "" {
		return nil
	}
	stored, err := a.archive.Blobs.Has(ctx, digest)
	if err == nil && !stored {
		complain("%s is missing: %s", what, digest)
	}
	return err
}
