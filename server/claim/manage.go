package claim

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/record"
)

// MaxIntervalHours is the longest interval that a maintainer can choose. The shortest is one hour.
const MaxIntervalHours = 24

// Choices are what a maintainer decides. One that is left out stays as it is.
type Choices struct {
	IntervalHours *int  `json:"interval_hours,omitempty" jsonschema:"From 1 to 24, or 0 for the observatory's own."`
	OptedOut      *bool `json:"opted_out,omitempty"`
}

// change does something that needs an active claim, and returns the claim as it then stands.
func (s *Service) change(ctx context.Context, key Key, work func(held) error) (*Status, error) {
	h, err := s.open(ctx, key)
	if err != nil {
		return nil, err
	}
	if h.Status != store.ClaimActive {
		return nil, notActive(h.Claim)
	}
	if err := work(h); err != nil {
		return nil, explainRace(err)
	}
	return s.Status(ctx, key)
}

// spendChange bounds what one maintainer can add to the archive, and how often they can hasten a run.
func (s *Service) spendChange(h held) error {
	return s.spend(s.changes, strconv.FormatInt(h.EndpointID, 10), "This endpoint's claim was used for %d changes within an hour.")
}

// Choose sets the interval, or opts out or back in.
func (s *Service) Choose(ctx context.Context, key Key, choices Choices) (*Status, error) {
	return s.change(ctx, key, func(h held) error {
		chosen := store.Choices{OptedOut: choices.OptedOut}
		switch hours := choices.IntervalHours; {
		case hours == nil && choices.OptedOut == nil:
			return refuse(BadInput, "Give interval_hours, opted_out or both.")
		case hours == nil:
		case *hours < 0 || *hours > MaxIntervalHours:
			return refuse(BadInput, fmt.Sprintf("The interval is a whole number of hours from 1 to %d, or 0 for this observatory's own.", MaxIntervalHours))
		default:
			chosen.Interval = new(time.Duration(*hours) * time.Hour)
		}
		// Opting out is never made to wait.
		if optsOut := chosen.Interval == nil && *chosen.OptedOut; !optsOut {
			if err := s.spendChange(h); err != nil {
				return err
			}
		}
		return s.store.Claims.Choose(ctx, h.Claim, chosen, s.now())
	})
}

// Reviewed names the list that a maintainer approves.
type Reviewed struct {
	SurfaceFingerprint string `json:"surface_fingerprint" jsonschema:"That of the list that you approve, which must be the latest."`
	PromptsFingerprint string `json:"prompts_fingerprint,omitempty" jsonschema:"That of its prompts and resource templates. Needed if it has any, unless digest is given."`
	Digest             string `json:"digest,omitempty" jsonschema:"That of latest_tools, which covers all of it. Needed if the server shows another list under initialize."`
}

// check refuses a list that is not, in every part, the one that was reviewed.
func (r Reviewed) check(list *ToolList) error {
	if strings.TrimSpace(r.SurfaceFingerprint) == "" {
		return refuse(BadInput, "Give the surface_fingerprint of the list that you approve.")
	}
	switch err := record.CheckReviewed(list.List, list.Digest, r.SurfaceFingerprint, r.PromptsFingerprint, r.Digest); {
	case errors.Is(err, record.ErrPartlyNamed):
		return refuse(BadInput, "Nothing was approved: "+err.Error()+". Add its prompts_fingerprint, or the digest of latest_tools, which covers everything.")
	case err != nil:
		return refuse(ListChanged, "Nothing was approved: the latest tool list is not the one that you were shown. Read it, and approve again.")
	}
	return nil
}

// Approve makes the latest tool list the baseline, if it still has the fingerprint that the maintainer was shown.
// It never replaces the operator's, or a server could clear the very failure that the operator watches for.
func (s *Service) Approve(ctx context.Context, key Key, reviewed Reviewed) (*Status, error) {
	return s.change(ctx, key, func(h held) error {
		status, err := s.status(ctx, h)
		switch {
		case err != nil:
			return err
		case status.BaselineLocked:
			return baselineLocked()
		case status.Latest == nil:
			return refuse(NothingToApprove, "No run has read a complete tool list, so there is nothing to approve.")
		}
		if err := reviewed.check(status.Latest); err != nil || status.Approved() {
			return err
		}
		if err := s.spendChange(h); err != nil {
			return err
		}
		// The list was compared and is approved from one reading of the endpoint, whatever has run since.
		_, err = record.Approve(ctx, s.options.Ledger, h.endpoint, record.Maintainer, s.now())
		if errors.Is(err, record.ErrNoToolList) {
			return refuse(NothingToApprove, "There is nothing to approve: "+err.Error()+".")
		}
		return err
	})
}

// Approved reports whether a maintainer has approved the latest list already.
func (s *Status) Approved() bool {
	return s.Latest != nil && s.Baseline != nil && s.Baseline.ApprovedBy == string(record.Maintainer) &&
		s.Baseline.List.Digest() == s.Latest.List.Digest() && s.Baseline.List.Profile() == s.Latest.List.Profile()
}

// Release gives a claim up, which undoes its interval and its opt-out.
func (s *Service) Release(ctx context.Context, key Key) (*Status, error) {
	return s.change(ctx, key, func(h held) error { return s.store.Claims.End(ctx, h.Claim, store.ClaimReleased, s.now()) })
}
