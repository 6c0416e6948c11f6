package record

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/ledger"
	"github.com/mcplookout/lookout/toolset"
)

// Approver is who may approve a baseline.
type Approver string

// The operator approves for an endpoint that the operator tracks, a maintainer for one they have claimed.
const (
	Operator   Approver = "operator"
	Maintainer Approver = "maintainer"
)

// The reasons why there is nothing that can be approved.
var (
	ErrNoToolList   = errors.New("no run has read a complete tool list yet")
	ErrNotOperators = errors.New("the operator approves only for endpoints that the operator tracks")
)

// Approve makes an endpoint's latest complete tool list its baseline, and returns both.
func Approve(ctx context.Context, log ledger.Log, e store.Endpoint, by Approver, now time.Time) (store.Baseline, *toolset.List, error) {
	if e.Kind == store.X402 {
		return store.Baseline{}, nil, errors.New("an x402 host has no tool list; its history shows changed terms, and 'lookout lock --x402' pins them")
	}
	if by == Operator && !e.Trusted {
		return store.Baseline{}, nil, ErrNotOperators
	}
	tools := e.State.Tools
	if tools.Digest == "" {
		return store.Baseline{}, nil, ErrNoToolList
	}
	saved, err := log.Archive.Blobs.Get(ctx, tools.Digest)
	if err != nil {
		return store.Baseline{}, nil, err
	}
	list, err := toolset.Unmarshal(saved)
	if err != nil {
		return store.Baseline{}, nil, err
	}
	if list.Profile() != e.Profile {
		return store.Baseline{}, nil, fmt.Errorf("%w with the %s profile", ErrNoToolList, e.Profile)
	}
	at := sign.At(now)
	action, err := log.SignAction(ctx, at.Time, attest.Approval{EndpointURL: e.URL, ObservedAt: at, RunID: tools.RunID,
		ClientProfile: list.Profile(), BaselineDigest: tools.Digest, ApprovedBy: string(by)})
	if err != nil {
		return store.Baseline{}, nil, err
	}
	baseline := store.Baseline{EndpointID: e.ID, RunID: tools.RunID, Digest: tools.Digest, ApprovedBy: string(by), ApprovedAt: at.Time}
	return baseline, list, log.Archive.Baselines.Approve(ctx, baseline, action)
}
