package record

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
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

// The reasons why fingerprints do not name the list that would be approved.
var (
	ErrOtherList   = errors.New("the latest tool list is not the one with that fingerprint")
	ErrPartlyNamed = errors.New("the server also shows prompts, resource templates or a second list, which that fingerprint does not cover")
)

// CheckReviewed makes sure that the fingerprints which an approver gives are this list's, and cover
// all of it. The digest of the saved list does so alone. Empty ones count as not given.
func CheckReviewed(list *toolset.List, digest string, given ...string) error {
	own, named := list.Fingerprints(), map[string]bool{}
	for _, fingerprint := range given {
		if fingerprint = strings.TrimSpace(fingerprint); fingerprint == "" {
			continue
		}
		if !slices.Contains([]string{digest, own.Surface.Digest, own.Prompts.Digest}, fingerprint) {
			return ErrOtherList
		}
		named[fingerprint] = true
	}
	if named[digest] {
		return nil
	}
	if !named[own.Surface.Digest] {
		return ErrOtherList
	}
	for _, view := range list.Views() {
		its, prompts := view.Fingerprints(), len(view.Entries(toolset.Prompts))+len(view.Entries(toolset.Templates))
		if view.Known(toolset.Tools) && !named[its.Surface.Digest] || prompts > 0 && !named[its.Prompts.Digest] {
			return ErrPartlyNamed
		}
	}
	return nil
}

// Approvable returns the list that Approve would make the baseline of this reading of an endpoint.
func Approvable(ctx context.Context, archive *store.Store, e store.Endpoint, by Approver) (*toolset.List, error) {
	if e.Kind == store.X402 {
		return nil, errors.New("an x402 host has no tool list; its history shows changed terms, and 'lookout lock --x402' pins them")
	}
	if by == Operator && !e.Trusted {
		return nil, ErrNotOperators
	}
	if e.State.Tools.Digest == "" {
		return nil, ErrNoToolList
	}
	saved, err := archive.Blobs.Get(ctx, e.State.Tools.Digest)
	if err != nil {
		return nil, err
	}
	list, err := toolset.Unmarshal(saved)
	if err == nil && list.Profile() != e.Profile {
		return nil, fmt.Errorf("%w with the %s profile", ErrNoToolList, e.Profile)
	}
	return list, err
}

// Approve makes the latest complete tool list that e knows of its baseline, whatever has run since e was read.
func Approve(ctx context.Context, log ledger.Log, e store.Endpoint, by Approver, now time.Time) (store.Baseline, error) {
	list, err := Approvable(ctx, log.Archive, e, by)
	if err != nil {
		return store.Baseline{}, err
	}
	tools, at := e.State.Tools, sign.At(now)
	action, err := log.SignAction(ctx, at.Time, attest.Approval{EndpointURL: e.URL, ObservedAt: at, RunID: tools.RunID,
		ClientProfile: list.Profile(), BaselineDigest: tools.Digest, ApprovedBy: string(by)})
	if err != nil {
		return store.Baseline{}, err
	}
	baseline := store.Baseline{EndpointID: e.ID, RunID: tools.RunID, Digest: tools.Digest, ApprovedBy: string(by), ApprovedAt: at.Time}
	return baseline, log.Archive.Baselines.Approve(ctx, baseline, action)
}
