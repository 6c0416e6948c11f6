package score

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/score/backtest"
	"github.com/mcplookout/lookout/score/internal/records"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/ledger"
)

// PublishEvery is the time between tries at a quarter's backtest.
const PublishEvery = 24 * time.Hour

// recordUnpublished holds why the latest try gave no figure.
const recordUnpublished records.Kind[string] = "unpublished_backtest"

// Statement is the signed payload of a quarter's backtest. It holds counts, and names no listing.
type Statement struct {
	// Quarter is the one in which it was published, such as 2027-Q1. It covers every window that had closed by then.
	Quarter    string    `json:"quarter"`
	ObservedAt time.Time `json:"observed_at"`
	backtest.Result
}

// PayloadType returns attest.TypeBacktest.
func (Statement) PayloadType() string { return attest.TypeBacktest }

// Published is a quarter's backtest with what verifies it. Until there is one, it has only Missing.
type Published struct {
	Backtest *Statement       `json:"backtest"`
	Missing  string           `json:"missing,omitempty"`
	Envelope *attest.Envelope `json:"envelope"`
	Proof    *attest.Proof    `json:"proof" jsonschema:"Null while it is queued for the log."`
	Quarters []string         `json:"quarters" jsonschema:"All that have a backtest, newest first."`
}

func quarterOf(t time.Time) string {
	t = t.UTC()
	return fmt.Sprintf("%d-Q%d", t.Year(), (t.Month()+2)/3)
}

// PublishBacktest signs and logs this quarter's backtest, unless there is one or too little history.
func (s *Service) PublishBacktest(ctx context.Context, log ledger.Log) error {
	quarter := quarterOf(s.now())
	if _, err := s.store.Scores.Backtest(ctx, quarter); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	sample, err := s.Follow(store.AsPublic(ctx), backtest.DefaultHorizon)
	if err != nil {
		return err
	}
	statement := Statement{Quarter: quarter, ObservedAt: sign.At(s.now()).Time, Result: sample.Result()}
	if statement.AUC == nil {
		return s.store.Scores.Put(ctx, store.ScoreBatch{Records: []store.ScoreRecord{record(recordUnpublished, "", statement.Missing)}})
	}
	signed, err := log.SignAction(ctx, statement.ObservedAt, statement)
	if err != nil {
		return err
	}
	return s.store.Scores.AddBacktest(ctx, store.Backtest{Quarter: quarter, Signed: signed})
}

// Backtest returns the one of a quarter, or for "" the latest.
func (s *Service) Backtest(ctx context.Context, log ledger.Log, quarter string) (published Published, err error) {
	quarters, err := s.store.Scores.BacktestQuarters(ctx)
	if err != nil {
		return published, err
	}
	published.Quarters = append([]string{}, quarters...)
	stored, err := s.store.Scores.Backtest(ctx, quarter)
	switch none := errors.Is(err, store.ErrNotFound); {
	case none && quarter != "":
		return published, report.ArgumentError(fmt.Sprintf("no backtest was published in %+.20q; leave the quarter out for the latest", quarter))
	case none:
		why, err := recordUnpublished.Get(ctx, s.store.Scores, "")
		published.Missing = cmp.Or(why, "This observatory has not looked at its history yet.")
		return published, err
	case err != nil:
		return published, err
	}
	if published.Backtest, err = statementOf(stored); err != nil {
		return published, err
	}
	a := stored.Signed
	published.Envelope = new(sign.Envelope(attest.Statement{Type: a.PayloadType, Payload: a.Payload, KeyID: a.KeyID, Signature: a.Signature}))
	if published.Proof, err = log.Proof(ctx, store.Entry{Kind: store.ActionEntry, ID: stored.ID}); errors.Is(err, ledger.ErrPending) {
		err = nil
	}
	return published, err
}

// statementOf reads the signed payload, so that what is shown is what was signed.
func statementOf(stored store.Backtest) (statement *Statement, err error) {
	if err := json.Unmarshal(stored.Signed.Payload, &statement); err != nil {
		return nil, fmt.Errorf("the backtest of %s: %w: %w", stored.Quarter, store.ErrDamaged, err)
	}
	return statement, nil
}

// Calibration is how the listings of one kind and grade fared in the latest published backtest.
type Calibration struct {
	Quarter string `json:"quarter"`
	Horizon int    `json:"horizon_days"`
	backtest.Band
}

// calibrate adds to a grade how its like fared, if a backtest has any.
func (s *Service) calibrate(ctx context.Context, grade *Grade) error {
	stored, err := s.store.Scores.Backtest(ctx, "")
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	statement, err := statementOf(stored)
	if err != nil || statement.Model != grade.Model {
		return err
	}
	if band, has := statement.Band(store.Kind(grade.Kind), grade.Grade); has {
		grade.Backtest = &Calibration{statement.Quarter, statement.Horizon, band}
	}
	return nil
}

func (c Calibration) note(kind store.Kind) string {
	return fmt.Sprintf("In the backtest of %s, %s of the %s %s graded %s failed within %d days: %s.",
		c.Quarter, text.Number(c.Failed), text.Number(c.N), Plural(kind), c.Grade, c.Horizon, c.Rates())
}

// Plural names the listings of a kind.
func Plural(kind store.Kind) string {
	if kind == store.X402 {
		return "x402 hosts"
	}
	return "MCP listings"
}
