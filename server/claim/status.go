package claim

import (
	"context"
	"errors"
	"time"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/toolset"
	"github.com/mcplookout/lookout/watch/record"
)

// Status is a claim as its holder sees it.
type Status struct {
	EndpointURL string            `json:"endpoint_url"`
	Kind        store.Kind        `json:"kind"`
	Status      store.ClaimStatus `json:"status" jsonschema:"pending, active, lapsed, replaced or released"`
	Since       time.Time         `json:"since"`
	Message     string            `json:"message"`
	Secret      string            `json:"secret,omitempty" jsonschema:"Given once, when the claim is asked for."`

	Token     string `json:"token" jsonschema:"Public. Publish it at dns_record or at file_url, and leave it there."`
	DNSRecord string `json:"dns_record,omitempty" jsonschema:"The name of the TXT record. An IP address has none."`
	FileURL   string `json:"file_url"`
	// Proof is nil until the token is found.
	Proof *Proof `json:"proof"`

	IntervalSeconds int64 `json:"interval_seconds" jsonschema:"The interval that applies."`
	IntervalHours   int   `json:"interval_hours" jsonschema:"The maintainer's choice; 0 when the observatory's own applies."`
	OptedOut        bool  `json:"opted_out"`
	Watched         bool  `json:"watched" jsonschema:"False while Lookout probes nothing here."`
	Tracked         bool  `json:"tracked_by_operator" jsonschema:"The operator's runs go on after an opt-out."`
	// Latest is what can be approved, and Baseline what is. Either is nil if there is none.
	Latest   *ToolList `json:"latest_tools"`
	Baseline *ToolList `json:"baseline"`

	BaselineLocked bool `json:"baseline_locked" jsonschema:"The operator tracks the endpoint and approved its baseline, which a maintainer then cannot replace."`
}

// Proof is where and when a token was last found.
type Proof struct {
	Place  string    `json:"place" jsonschema:"dns or file"`
	SeenAt time.Time `json:"seen_at"`
	// FailedRechecks counts those since.
	FailedRechecks int `json:"failed_rechecks"`
}

// ToolList is one saved tool list.
type ToolList struct {
	SurfaceFingerprint string    `json:"surface_fingerprint"`
	PromptsFingerprint string    `json:"prompts_fingerprint,omitempty"`
	Digest             string    `json:"digest" jsonschema:"Names this very list, with its prompts, under each handshake."`
	ToolCount          int       `json:"tool_count"`
	At                 time.Time `json:"at" jsonschema:"When it was last seen, or for a baseline approved."`
	ApprovedBy         string    `json:"approved_by,omitempty"`
	// List is the very list that the fingerprint is of.
	List *toolset.List `json:"-"`
}

// Status returns the claim that a key opens.
func (s *Service) Status(ctx context.Context, key Key) (*Status, error) {
	h, err := s.open(ctx, key)
	if err != nil {
		return nil, err
	}
	return s.status(ctx, h)
}

func (s *Service) status(ctx context.Context, h held) (*Status, error) {
	e := h.endpoint
	u, parseErr := netguard.ParseURL(e.URL)
	usual, err := s.store.Schedule.Interval(ctx)
	if err = errors.Join(parseErr, err); err != nil {
		return nil, err
	}
	status := &Status{EndpointURL: s.views.ShowURL(e.URL), Kind: e.Kind, Status: h.Status, Since: h.StatusAt, Message: advice(h),
		Token: h.Token, DNSRecord: recordName(u), FileURL: fileURL(u),
		IntervalSeconds: int64(e.Every(usual).Seconds()), IntervalHours: int(e.Interval.Hours()), OptedOut: e.OptedOut}
	status.Watched, status.Tracked = e.Watched, e.Trusted
	if h.Proof != "" {
		status.Proof = &Proof{Place: h.Proof, SeenAt: h.ProofAt, FailedRechecks: h.DaysMissing + h.DaysUnread}
	}
	if h.Status != store.ClaimActive {
		return status, nil
	}
	if status.Latest, err = s.toolList(ctx, e.State.Tools.Digest, e.State.Tools.SeenAt, ""); err != nil || e.BaselineID == 0 {
		return status, err
	}
	b, err := s.store.Baselines.ByID(ctx, e.BaselineID)
	if err == nil {
		status.BaselineLocked = e.Trusted && b.ApprovedBy == string(record.Operator)
		status.Baseline, err = s.toolList(ctx, b.Digest, b.ApprovedAt, b.ApprovedBy)
	}
	return status, err
}

func (s *Service) toolList(ctx context.Context, digest string, at time.Time, approvedBy string) (*ToolList, error) {
	if digest == "" {
		return nil, nil
	}
	list, err := s.views.SavedList(ctx, digest)
	if err != nil {
		return nil, err
	}
	return &ToolList{SurfaceFingerprint: list.Fingerprints().Surface.Digest, PromptsFingerprint: list.Fingerprints().Prompts.Digest, Digest: digest,
		ToolCount: list.Len(), At: at, ApprovedBy: approvedBy, List: list}, nil
}

func advice(h held) string {
	switch {
	case h.Status == store.ClaimPending:
		return "Publish the token and verify it by " + text.Moment(h.StatusAt.Add(keptFor)) + "."
	case h.Status != store.ClaimActive:
		return whyEnded(h.Claim)
	case h.DaysMissing+h.DaysUnread > 0:
		return "The recheck of " + text.Moment(h.CheckedAt) + " did not find the token. Publish it again, or the claim will lapse."
	}
	return "Leave the token published: it is rechecked daily, and the claim lapses with it."
}
