// Package record turns one run of an endpoint into what the archive keeps: it probes, judges, signs,
// and works out what changed. When to probe, and when to commit, is the schedule's business.
package record

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/attest/replay"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/keys/ring"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/ledger"
)

// DefaultVantage names an observatory whose operator has not said where it probes from.
const DefaultVantage = "default"

// Options configures a Recorder. Ledger is required.
type Options struct {
	// Ledger gives the archive and the keys.
	Ledger ledger.Log
	// Probe holds what all runs share: the allowed ranges, the public URL, the roots and the budget.
	Probe probe.Options
	// Packages is the cache from which packages are started.
	Packages *packages.Confined
	// Logins, if set, has the tokens of the endpoints that are read with a login.
	Logins Logins
	// Unscheduled is set for a command, which may lack credentials that the process on the schedule has.
	Unscheduled bool
	// Vantage is stated in every payload.
	Vantage string
	Now     func() time.Time
	Log     zerolog.Logger
}

// Recorder makes runs. It is safe for concurrent use.
type Recorder struct {
	options     Options
	authorities authorities
}

// New returns a Recorder.
func New(options Options) *Recorder {
	if options.Now == nil {
		options.Now = time.Now
	}
	options.Vantage = cmp.Or(options.Vantage, DefaultVantage)
	options.Probe.Now = options.Now
	return &Recorder{options: options}
}

// Run is a finished run that is not stored yet.
type Run struct {
	store.Commit
	// Throttled is set when the host asked to be left alone, for RetryAfter if it said how long.
	Throttled  bool
	RetryAfter time.Duration
	// Certificate is nil if the endpoint showed none.
	Certificate *observation.TLS

	// The next four are a package's. Again says that a newer release waits, and Wait that the next attempt comes early.
	Again bool
	Wait  time.Duration
	// Unread is why there is no run, and Stderr what a release that gave no list last wrote. Neither is stored.
	Unread error
	Stderr string

	// signer and payload let a run that is disowned later be signed again. They are nil for an unsigned run.
	signer  *ring.Signer
	payload sign.Payload
}

// Run probes an endpoint once. An error means that there is no run: whatever the server does is a run.
func (r *Recorder) Run(ctx context.Context, e store.Endpoint) (*Run, error) {
	if e.IsPackage() {
		return r.runPackage(ctx, e)
	}
	rec, err := r.withAuthorities(ctx, func() (*Run, error) {
		if e.Kind == store.X402 {
			return r.runX402(ctx, e)
		}
		return r.runMCP(ctx, e)
	})
	if err != nil || !e.Trusted {
		return rec, err
	}
	return rec, errors.Join(r.noteNetwork(ctx, e, rec), r.noteCertificate(ctx, e, rec))
}

// Disown marks the run as a vantage fault. It is signed with that mark and kept, but it raises no
// event, and what was known of the endpoint before stands.
func (rec *Run) Disown(before store.State) {
	rec.Run.VantageFault, rec.Run.Availability = true, ""
	rec.Events, rec.Summary, rec.HostSummary, rec.StillBlocked = nil, nil, nil, false
	rec.State = before
	rec.State.FaultAt = rec.Run.ObservedAt
	if rec.payload != nil {
		_ = rec.seal(replay.AsVantageFault(rec.payload)) // it has been encoded once, and the mark cannot make that fail
	}
}

// begin starts the record of a run, with a state that carries over what this run may not have seen.
func begin(e store.Endpoint, observedAt time.Time, outcome check.Outcome, seen availability.State, observation []byte) *Run {
	rec := new(Run)
	at := sign.At(observedAt).Time
	rec.Run = store.Run{
		RunHead:     store.RunHead{ID: store.NewRunID(at), EndpointID: e.ID, ObservedAt: at, Outcome: store.OutcomeOf(outcome), Availability: seen},
		Observation: observation,
	}
	rec.State = e.State
	rec.State.Availability = seen
	rec.State.RunID, rec.State.ObservedAt, rec.State.Outcome, rec.State.FaultAt = rec.Run.ID, at, rec.Run.Outcome, time.Time{}
	return rec
}

// sign signs the run, or says in it why that was not possible.
func (r *Recorder) sign(ctx context.Context, rec *Run, payload sign.Payload) error {
	signer, err := r.options.Ledger.Signer(ctx, rec.Run.ObservedAt)
	if rec.Run.UnsignedReason = ledger.UnsignedReason(err); rec.Run.UnsignedReason != "" {
		r.options.Log.Error().Err(err).Msg("runs are kept unsigned; restore the keys folder, or run lookout keys rotate")
		return nil
	}
	if err != nil {
		return err
	}
	rec.signer = signer
	return rec.seal(payload)
}

func (rec *Run) seal(payload sign.Payload) error {
	statement, err := sign.Sign(rec.signer, payload)
	if err != nil {
		return err
	}
	rec.payload = payload
	rec.Run.Payload, rec.Run.KeyID, rec.Run.Signature = statement.Payload, statement.KeyID, statement.Signature
	rec.Leaf = sign.NewLeaf(statement.Type, statement.Payload)
	return nil
}
