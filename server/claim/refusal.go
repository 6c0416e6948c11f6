package claim

import (
	"errors"
	"net/http"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
)

// Reason is a stable key for a refusal.
type Reason string

// The reasons.
const (
	BadInput         Reason = "bad_input"
	UnknownTarget    Reason = "unknown_target"
	WrongSecret      Reason = "wrong_secret"
	TokenNotFound    Reason = "token_not_found"
	NotActive        Reason = "claim_not_active"
	NothingToApprove Reason = "nothing_to_approve"
	ListChanged      Reason = "list_changed"
	BaselineLocked   Reason = "baseline_locked"
	TooOften         Reason = "rate_limited"
)

// Refusal is an error whose words are for the caller. Any other error is trouble of our own.
type Refusal struct {
	Message    string             `json:"error"`
	Reason     Reason             `json:"reason"`
	Candidates []report.Candidate `json:"candidates,omitempty" jsonschema:"What the target may mean. Untrusted text."`
	RetryAfter time.Duration      `json:"-"`
}

func (r *Refusal) Error() string { return r.Message }

func refuse(reason Reason, message string, candidates ...report.Candidate) *Refusal {
	return &Refusal{Reason: reason, Message: message, Candidates: candidates}
}

func tooOften(why string, wait time.Duration) *Refusal {
	wait = max(wait, time.Second)
	return &Refusal{Reason: TooOften, Message: why + " Try again in about " + text.Span(wait) + ".", RetryAfter: wait}
}

func notActive(c store.Claim) *Refusal {
	if c.Status == store.ClaimPending {
		return refuse(NotActive, "The claim is not proven yet. Publish its token, and verify it first.")
	}
	return refuse(NotActive, whyEnded(c))
}

func baselineLocked() *Refusal {
	return refuse(BaselineLocked, "Nothing was approved: this observatory's operator tracks the endpoint and has approved its baseline, "+
		"so only the operator can replace it. Ask them to run 'lookout approve'.")
}

func whyEnded(c store.Claim) string {
	how := "was given up"
	switch c.Status {
	case store.ClaimLapsed:
		how = "lapsed with its proof"
	case store.ClaimReplaced:
		how = "was replaced by a newer one"
	default:
	}
	return "The claim " + how + " on " + text.Moment(c.StatusAt) + ". Ask for a new one."
}

// explainRace puts into words that another request got there first.
func explainRace(err error) error {
	switch {
	case errors.Is(err, store.ErrClaimChanged):
		return refuse(NotActive, "The claim changed during this request. Look at it again.")
	case errors.Is(err, store.ErrOperatorsBaseline):
		return baselineLocked()
	case errors.Is(err, store.ErrOverBudget):
		return refuse(NothingToApprove, "Nothing was approved: the endpoint is past its storage budget here, so its tool list cannot be kept yet.")
	}
	return err
}

// HTTPStatus is the status that pages and the API answer a refusal with.
func (r *Refusal) HTTPStatus() int {
	switch r.Reason {
	case UnknownTarget:
		return http.StatusNotFound
	case WrongSecret:
		return http.StatusForbidden
	case TokenNotFound, NotActive, NothingToApprove, ListChanged, BaselineLocked:
		return http.StatusConflict
	case TooOften:
		return http.StatusTooManyRequests
	default:
		return http.StatusBadRequest
	}
}
