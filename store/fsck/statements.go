package fsck

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/replay"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/ledger"
)

// complaint reports a problem of one row.
type complaint func(format string, args ...any)

func (a *audit) about(kind string, name any) complaint {
	return func(format string, args ...any) { a.problem(kind, name, format, args...) }
}

func (a *audit) body(ctx context.Context, row store.Audited[string]) error {
	_, err := a.archive.Blobs.Get(ctx, row.Value)
	if errors.Is(err, store.ErrDamaged) || row.Unreadable {
		a.problem("body", row.Value, "its content does not have this digest")
	} else if !errors.Is(err, store.ErrNotFound) { // which has just been removed
		return err
	}
	return nil
}

func (a *audit) run(ctx context.Context, row store.Audited[store.TracedRun]) error {
	run := row.Value
	complain := a.about("run", cmp.Or(run.ID, fmt.Sprint("number ", row.ID)))
	switch {
	case row.Unreadable:
		complain("its record cannot be read")
	case run.URL == "":
		complain("its endpoint, number %d, is missing", run.EndpointID)
	case run.LacksPayload() && run.Kind == store.X402 && run.Leaf != nil:
		a.dropped(run.RunHead)
	case run.Signed():
		a.statement(complain, ledger.RunStatement(run.Kind, run.Run), run.LogTrace)
		payload, _ := canon.Parse(run.Payload)
		if payload.Get("run_id").Text() != run.ID || !sameTime(payload, run.ObservedAt) || !sameURL(payload, run.URL) {
			complain("it is filed under another id, time or endpoint than was signed")
		}
		if payload.Get("vantage_fault").Present() != run.VantageFault {
			complain("its vantage_fault mark is not as it was signed")
		}
		return a.evidence(ctx, complain, run)
	case run.Leaf != nil || run.Payload != nil || len(run.Signature) > 0:
		complain("it was signed, and its key id was removed")
	default:
		a.tally(a.tallies, "unsigned runs, for which no signature or leaf vouches")
		return a.evidence(ctx, complain, run)
	}
	return nil
}

// evidence checks that a run's bodies are there, and replays a signed run.
func (a *audit) evidence(ctx context.Context, complain complaint, run store.TracedRun) error {
	bundle, err := a.log.Evidence(ctx, run.Kind, run.Run)
	if errors.Is(err, ledger.ErrDropped) {
		if run.Dropped != "" {
			a.dropped(run.RunHead)
		}
		return nil
	}
	if errors.Is(err, store.ErrDamaged) {
		complain("%v", err)
		return nil
	}
	if err != nil || !run.Signed() {
		return err
	}
	result, judgement := replay.Evidence(bundle)
	for _, step := range result.Failures() {
		complain("%s: %s", step.Name, strings.Join(append([]string{step.Detail}, step.Differences...), "; "))
	}
	judgedOtherwise := result.HasUndecided()
	if judgement != nil {
		// Scores read these columns, which no signature covers.
		outcome := store.OutcomeOf(judgement.Outcome)
		differs := run.Outcome != outcome || !reflect.DeepEqual(run.LatencyMS, judgement.LatencyMS) ||
			!run.VantageFault && run.Availability != judgement.Availability
		// Another suite may give another outcome or latency, but none hears an answer in silence.
		contradicts := run.Outcome == store.Silent && outcome.Answered() || outcome == store.Silent && run.Outcome.Answered()
		if contradicts || differs && !result.OtherSuite {
			complain("its stored outcome, latency or availability does not follow from its observation")
		} else if differs {
			judgedOtherwise = true
		}
	}
	if judgedOtherwise {
		a.tally(a.tallies, "runs of another suite that this build would judge otherwise")
	}
	return nil
}

func (a *audit) action(_ context.Context, row store.Audited[store.TracedAction]) error {
	complain, action := a.about("action", row.ID), row.Value.Action
	if row.Unreadable {
		complain("it cannot be read")
		return nil
	}
	a.statement(complain, attest.Statement{Type: action.PayloadType, Payload: action.Payload, KeyID: action.KeyID, Signature: action.Signature}, row.Value.LogTrace)
	switch payload, _ := canon.Parse(action.Payload); {
	case action.PayloadType == attest.TypeRemoval:
		a.removal(complain, action)
	case !row.Value.Applied:
		complain("it is signed, and its baseline, correction or backtest is missing")
	case !sameTime(payload, action.At) || payload.Get("target").Text() != row.Value.Target || payload.Get("excluded_run_id").Text() != row.Value.ExcludedRunID:
		complain("it is filed under another time, target or excluded run than was signed")
	}
	return nil
}

// statement checks a signature, and that the log holds this very payload.
func (a *audit) statement(complain complaint, statement attest.Statement, trace store.LogTrace) {
	switch leaf := sign.NewLeaf(statement.Type, statement.Payload); {
	case trace.Leaf == nil:
		complain("it is signed and not in the log")
	case bytes.Equal(leaf[:], trace.Leaf):
	case trace.Position == nil:
		complain("its payload is not the one that waits for the log")
	default:
		complain("its payload is not the one that leaf %d holds", *trace.Position)
	}

	// Read for each statement, since a rotation can come in the middle of an audit.
	document, err := a.ring.Document()
	if err != nil {
		return
	}
	key, listed := document.Find(statement.KeyID)
	if !listed {
		a.tally(a.unlisted, statement.KeyID)
		return
	}
	if _, err := attest.Verify(sign.Envelope(statement), document); errors.Is(err, attest.ErrKeyValidity) && key.RevokedAt != nil {
		a.tally(a.tallies, "intact statements that no longer verify, because key "+key.ID+" is revoked")
	} else if err != nil {
		complain("%v", err)
	}
}

func sameTime(payload canon.Value, stored time.Time) bool {
	signed, err := time.Parse(time.RFC3339, payload.Get("observed_at").Text())
	return err == nil && signed.UnixMilli() == stored.UnixMilli()
}

// sameURL allows for a payload's having no query values, and for its naming a package's release.
func sameURL(payload canon.Value, stored string) bool {
	signed := payload.Get("endpoint_url").Text()
	if watched, err := packages.Parse(stored); err == nil {
		release, err := packages.Parse(signed)
		return err == nil && release.Whole() == watched.Whole()
	}
	parsed, err := netguard.ParseURL(stored)
	return signed == stored || err == nil && signed == redact.RecordedURL(parsed)
}
