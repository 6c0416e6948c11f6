package store

import (
	"fmt"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/compat"
	"github.com/mcplookout/lookout/probe/hygiene"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/toolset"
)

// Summary is what the current state of an MCP endpoint keeps of its latest run.
type Summary struct {
	Judgement
	Facts check.Facts `json:"facts"`
	// Inputs stands for all that the judgement and the facts follow from, and is empty if no later run may repeat them.
	Inputs string `json:"-"`
	// UnsignedReason says why the run could not be signed. It then has no checks.
	UnsignedReason string `json:"unsigned_reason,omitempty"`
	// BaselineID names the baseline that the checks compared with. One approved since has another id.
	BaselineID int64  `json:"baseline_id,omitempty"`
	Memory     Memory `json:"memory"`
	// OverBudget says that the run's bodies were not kept. Runs.Commit sets it.
	OverBudget bool `json:"over_budget,omitempty"`
}

// Judgement is what the checks made of a run.
type Judgement struct {
	Checks   []check.Result    `json:"checks,omitempty"`
	Notes    []check.Note      `json:"notes,omitempty"`
	Findings []hygiene.Finding `json:"findings,omitempty"`
	// Incompatible holds the first of IncompatibleCount.
	Incompatible      []compat.Finding `json:"incompatible,omitempty"`
	IncompatibleCount int              `json:"incompatible_count,omitempty"`
	// Cost is nil unless the tool list was read in full.
	Cost *toolset.Cost `json:"cost,omitempty"`
}

// HostSummary is what the current state of an x402 host keeps of its runs. Each part is the last that was seen.
type HostSummary struct {
	Manifest x402.ManifestState `json:"manifest"`
	// ManifestListsResource says that the manifest names a resource that was probed.
	ManifestListsResource bool `json:"manifest_lists_resource,omitempty"`
	// ManifestMissed says that the latest run found no manifest, or a broken one, where a sound one is on record.
	ManifestMissed bool `json:"manifest_missed,omitempty"`
	// Website is the manifest's link: untrusted text.
	Website string           `json:"website,omitempty"`
	TLS     *observation.TLS `json:"tls,omitempty"`
	// PayeeChangedAt is when a changed payee was last seen.
	PayeeChangedAt time.Time `json:"payee_changed_at,omitzero"`
	// Asked and Valid count the latest cycle's resources, and those of them that gave a valid challenge.
	Asked          int    `json:"asked"`
	Valid          int    `json:"valid"`
	UnsignedReason string `json:"unsigned_reason,omitempty"`
	Memory         Memory `json:"memory"`
	OverBudget     bool   `json:"over_budget,omitempty"`
}

// String says in a few words what the latest cycle saw.
func (s *HostSummary) String() string {
	return fmt.Sprintf("valid terms from %d of %s", s.Valid, text.Count(s.Asked, "resource"))
}

// Memory is what the next run is compared with. It outlasts the runs that could not tell.
type Memory struct {
	Availability Seen[availability.State] `json:"availability,omitzero"`
	// Alerted is the availability as the alerts have left it.
	Alerted availability.State `json:"alerted,omitempty"`
	// Answering and ServerErrors say which kind of outage has yet to end.
	Answering    Seen[bool]   `json:"answering,omitzero"`
	ServerErrors Seen[bool]   `json:"server_errors,omitzero"`
	AuthRequired Seen[bool]   `json:"auth_required,omitzero"`
	Revision     Seen[string] `json:"revision,omitzero"`
	// RevisionUnsure says that every run so far has fallen back to that revision.
	RevisionUnsure bool `json:"revision_unsure,omitempty"`
	// Surface is the profile and the digest of the saved tool list.
	Surface string `json:"surface,omitempty"`
	// Filled is set while that list lacks something that an earlier run read. It names a blob that has
	// both, and says when all of it was last seen.
	Filled Seen[string] `json:"filled,omitzero"`
	// Shown stands for all that is known to be shown, and stays the same across a faulty run.
	Shown string `json:"shown,omitempty"`
	// Failing is the baseline and the surface for which a failure was last announced.
	Failing string `json:"failing,omitempty"`
}

// Seen is a value and the last time that a run saw it. At is zero if none has.
type Seen[T comparable] struct {
	Value T         `json:"value"`
	At    time.Time `json:"at"`
}
