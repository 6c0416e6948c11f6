package report

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/ledger"
)

// AttestationQuery asks for one signed run, by default the latest.
type AttestationQuery struct {
	Target string `json:"target"`
	RunID  string `json:"run_id"`
}

// Attestation is the answer of get_attestation.
type Attestation struct {
	Subject
	RunID      string     `json:"run_id,omitempty"`
	ObservedAt *time.Time `json:"observed_at"`
	// VantageFault is set when the run's silence was Lookout's own.
	VantageFault bool `json:"vantage_fault,omitempty"`
	// Credentials is set when the run was made with some.
	Credentials bool             `json:"credentials,omitempty"`
	Envelope    *attest.Envelope `json:"envelope"`
	Caveats
	// Proof is nil while the run is queued for the log.
	Proof  *attest.Proof `json:"proof"`
	Reason Reason        `json:"reason" jsonschema:"Why envelope is null."`
	// Endpoint and Run are as stored, for making a bundle.
	Endpoint store.Endpoint `json:"-"`
	Run      store.Run      `json:"-"`
}

// Attestation returns a run's envelope and log proof, or the reason why there is none. The latest
// run is the one that the target's report shows.
func (v *Views) Attestation(ctx context.Context, q AttestationQuery) (*Attestation, error) {
	r, err := v.ResolveRequired(ctx, q.Target)
	if err != nil {
		return nil, err
	}
	a := &Attestation{Subject: r.Subject}
	runID := strings.TrimSpace(q.RunID)
	if strings.EqualFold(runID, "latest") {
		runID = ""
	}
	switch {
	case a.Status == Unknown:
		a.Reason = UnknownTarget
		return a, nil
	case a.Status == Ambiguous:
		a.Reason = ManyMeanings
		return a, nil
	case runID != "":
	case len(r.Endpoints) == 0:
		return a.lacks(NoEndpoint, whyNoEndpoint(r)), nil
	case r.Endpoints[0].State.RunID == "":
		return a.lacks(NotProbedYet, whyNoRun(r.Endpoints[0])), nil
	default:
		runID = r.Endpoints[0].State.RunID
	}

	e, run, err := v.findRun(ctx, r, runID)
	if errors.Is(err, store.ErrNotFound) {
		return a.lacks(UnknownRun, "It has no run with that id. Take a run_id from its report or history, or give none for the latest."), nil
	}
	if err != nil {
		return nil, err
	}
	a.Endpoint, a.Run, a.Credentials = e, run, e.Credentials != nil
	a.RunID, a.ObservedAt, a.VantageFault, a.EndpointURL = run.ID, &run.ObservedAt, run.VantageFault, v.ShowURL(e.URL)
	if run.VantageFault {
		a.say("This run failed on Lookout's own side, and says nothing of the server.")
	}
	shown, err := v.showRuns(ctx, run.RunHead)
	if err != nil {
		return nil, err
	}
	a.Caveats = shown[0].Caveats
	for _, sentence := range a.Sentences() {
		a.say(sentence)
	}
	if !run.Signed() {
		return a.lacks(Unsigned, whyUnsigned(run.UnsignedReason)), nil
	}
	if run.LacksPayload() {
		return a.lacks(NotKept, "Its envelope was too large to keep as well; the log has its hash."), nil
	}
	a.Envelope = new(sign.Envelope(ledger.RunStatement(e.Kind, run)))
	if a.Proof, err = v.log.Proof(ctx, store.Entry{Kind: store.RunEntry, ID: run.Seq}); errors.Is(err, ledger.ErrPending) {
		a.say("The run is queued for the log, and has no proof yet.")
		return a, nil
	}
	return a, err
}

func (a *Attestation) lacks(reason Reason, why string) *Attestation {
	a.Reason = reason
	a.say(why)
	return a
}

// findRun looks wherever the target's history may have got a run id from.
func (v *Views) findRun(ctx context.Context, r Resolution, runID string) (store.Endpoint, store.Run, error) {
	ids, err := v.endpointIDs(ctx, r)
	if err != nil {
		return store.Endpoint{}, store.Run{}, err
	}
	for _, id := range ids {
		run, err := v.store.Runs.ByID(ctx, id, runID)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err != nil {
			return store.Endpoint{}, run, err
		}
		e, err := v.store.Endpoints.ByID(ctx, id)
		return e, run, err
	}
	return store.Endpoint{}, store.Run{}, store.ErrNotFound
}
