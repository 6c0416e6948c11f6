package score

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/hygiene"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/ledger"
)

const (
	longestText = 1000
	longestName = 100
	mostListed  = 100
	// formerEndpointsSearched bounds the search for a run to exclude.
	formerEndpointsSearched = 50
)

// Correction is an entry of the correction log.
type Correction struct {
	ID            int64     `json:"id"`
	Ref           string    `json:"ref"`
	RecordedAt    time.Time `json:"recorded_at"`
	RecordedBy    string    `json:"recorded_by"`
	Statement     string    `json:"statement"`
	Evidence      string    `json:"evidence"`
	ExcludedRunID *string   `json:"excluded_run_id"`
}

// LoggedCorrection is a correction with what verifies it.
type LoggedCorrection struct {
	Correction
	Envelope attest.Envelope `json:"envelope"`
	// LogIndex is its leaf's place in the log, and nil while it is queued.
	LogIndex *int64 `json:"log_index"`
	// InPrivateLog says that the place is in the private log.
	InPrivateLog bool `json:"in_private_log,omitempty"`
}

// CorrectionLog is a page of all corrections, newest first.
type CorrectionLog struct {
	Corrections []LoggedCorrection `json:"corrections"`
	// Next is the before of the following page, and 0 on the last.
	Next int64 `json:"next,omitempty"`
}

// Appeal is what the operator accepted.
type Appeal struct {
	Statement, Evidence, By string
	// ExcludeRun is the id of a run that scores should no longer count, if any.
	ExcludeRun string
}

// check is strict because a correction can never be reworded, and is shown to agents.
func (a *Appeal) check() error {
	var problems []error
	for _, field := range []struct {
		name    string
		text    *string
		longest int
	}{{"statement", &a.Statement, longestText}, {"evidence", &a.Evidence, longestText}, {"name of who records it", &a.By, longestName}} {
		content := strings.TrimSpace(strings.ReplaceAll(*field.text, "\r\n", "\n"))
		*field.text = content
		switch length := utf8.RuneCountInString(content); {
		case length == 0:
			problems = append(problems, fmt.Errorf("the %s is empty", field.name))
		case length > field.longest:
			problems = append(problems, fmt.Errorf("the %s has %d characters; shorten it to %d, and link to the rest", field.name, length, field.longest))
		case text.Escape(content) != content:
			problems = append(problems, fmt.Errorf("the %s holds invisible characters or is not UTF-8; type it again", field.name))
		default:
			if findings := hygiene.ScanText(content); len(findings) > 0 {
				problems = append(problems, fmt.Errorf("the %s trips the hygiene rule %s, and agents will read it; reword it", field.name, findings[0].Rule))
			}
		}
	}
	return errors.Join(problems...)
}

// Correct signs a correction, stores it and queues it for the log. It applies from then on.
func (s *Service) Correct(ctx context.Context, log ledger.Log, listing store.Listing, appeal Appeal) (LoggedCorrection, error) {
	if err := appeal.check(); err != nil {
		return LoggedCorrection{}, err
	}
	at := sign.At(s.now())
	payload := attest.Correction{Target: listing.Ref, ObservedAt: at, Statement: appeal.Statement, Evidence: appeal.Evidence, RecordedBy: appeal.By}
	correction := store.Correction{ListingID: listing.ID}
	if appeal.ExcludeRun != "" {
		run, err := s.runToExclude(ctx, listing, strings.TrimSpace(appeal.ExcludeRun))
		if err != nil {
			return LoggedCorrection{}, err
		}
		correction.EndpointID, correction.RunID, payload.ExcludedRunID = run.EndpointID, run.ID, &run.ID
	}

	var err error
	if correction.Signed, err = log.SignAction(ctx, at.Time, payload); err != nil {
		return LoggedCorrection{}, err
	}
	if correction.ID, err = s.store.Corrections.Add(ctx, correction); err != nil {
		return LoggedCorrection{}, fmt.Errorf("storing the correction: %w", err)
	}

	s.rerank(ctx, listing, correction.EndpointID)
	return s.logged(ctx, correction)
}

// rerank renews the places of a listing and of the others that name the endpoint. It reports no
// failure: the correction stands whatever happens, and the next pass renews the lists too.
func (s *Service) rerank(ctx context.Context, listing store.Listing, endpointID int64) {
	others, _ := s.store.Listings.OfEndpoint(ctx, endpointID, mostNames)
	others = slices.DeleteFunc(others, func(l store.Listing) bool { return l.ID == listing.ID })
	for _, l := range append(others, listing) {
		var batch store.ScoreBatch
		reading, err := s.store.Listings.Audience(ctx, l)
		if err != nil {
			continue
		}
		if _, err := s.addToBatch(reading, &batch, l); err == nil {
			_ = s.store.Scores.Put(ctx, batch)
		}
	}
}

func (s *Service) runToExclude(ctx context.Context, listing store.Listing, runID string) (store.Run, error) {
	endpoints, err := s.everyEndpointOf(ctx, listing)
	if err != nil {
		return store.Run{}, err
	}
	for _, e := range endpoints {
		run, err := s.store.Runs.ByID(ctx, e.ID, runID)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err != nil {
			return run, err
		}
		earlier, err := s.store.Corrections.Of(ctx, listing.ID, e.ID)
		if slices.ContainsFunc(earlier, func(c store.Correction) bool { return c.RunID == run.ID }) {
			err = fmt.Errorf("run %s is excluded already", run.ID)
		}
		return run, err
	}
	return store.Run{}, fmt.Errorf("%s has no run %+.60q; 'lookout history --runs' shows the ids of runs", listing.Ref, runID)
}

// Corrections returns the page of the log before an id, or the first for 0. A page has at most 100 entries.
func (s *Service) Corrections(ctx context.Context, before int64, limit int) (CorrectionLog, error) {
	log := CorrectionLog{Corrections: []LoggedCorrection{}}
	limit = min(max(limit, 1), mostListed)
	stored, err := s.store.Corrections.Page(ctx, before, limit+1)
	if err != nil {
		return log, err
	}
	if len(stored) > limit {
		stored, log.Next = stored[:limit], stored[limit-1].ID
	}
	for _, c := range stored {
		entry, err := s.logged(ctx, c)
		if err != nil {
			return log, err
		}
		log.Corrections = append(log.Corrections, entry)
	}
	return log, nil
}

func (s *Service) logged(ctx context.Context, c store.Correction) (entry LoggedCorrection, err error) {
	if entry.Correction, err = showCorrection(c); err != nil {
		return entry, err
	}
	entry.Envelope = sign.Envelope(attest.Statement{Type: c.Signed.PayloadType, Payload: c.Signed.Payload, KeyID: c.Signed.KeyID, Signature: c.Signed.Signature})
	in, index, err := ledger.Log{Archive: s.store}.Find(ctx, store.Entry{Kind: store.ActionEntry, ID: c.ID})
	if errors.Is(err, store.ErrNotFound) {
		return entry, nil
	}
	entry.LogIndex, entry.InPrivateLog = &index, in.Stored().IsPrivate()
	return entry, err
}

// showCorrection reads the signed payload, so that what is shown is what was signed.
func showCorrection(c store.Correction) (Correction, error) {
	var signed attest.Correction
	if err := json.Unmarshal(c.Signed.Payload, &signed); err != nil {
		return Correction{}, fmt.Errorf("correction %d: %w: %w", c.ID, store.ErrDamaged, err)
	}
	return Correction{
		ID: c.ID, Ref: signed.Target, RecordedAt: signed.ObservedAt.Time, RecordedBy: signed.RecordedBy,
		Statement: signed.Statement, Evidence: signed.Evidence, ExcludedRunID: signed.ExcludedRunID,
	}, nil
}
