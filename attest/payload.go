package attest

import "time"

// The payload types that Lookout signs. A later release may add fields to a payload of one type, and
// never removes one or changes its meaning.
const (
	TypeRun        = "application/vnd.lookout.run+json;version=1"
	TypeX402Run    = "application/vnd.lookout.x402-run+json;version=1"
	TypeApproval   = "application/vnd.lookout.approval+json;version=1"
	TypeCorrection = "application/vnd.lookout.correction+json;version=1"
	TypeBacktest   = "application/vnd.lookout.backtest+json;version=1"
	TypeRemoval    = "application/vnd.lookout.removal+json;version=1"
)

// knownTypes are the payload types that verify: Lookout's, and MCP Checkup's.
var knownTypes = [...]string{
	TypeRun, TypeX402Run, TypeApproval, TypeCorrection, TypeBacktest, TypeRemoval,
	"application/vnd.mcpcheckup.attestation+json;version=0.1",
	"application/vnd.mcpcheckup.attestation+json;version=0.2",
	"application/vnd.mcpcheckup.attestation+json;version=0.3",
	"application/vnd.mcpcheckup.attestation+json;version=0.4",
}

// Run is what one run against an MCP endpoint found. It holds no score and no text from the server.
type Run struct {
	RunID              string  `json:"run_id"`
	EndpointURL        string  `json:"endpoint_url"`
	ObservedAt         Time    `json:"observed_at"`
	Vantage            string  `json:"vantage"`
	ClientProfile      string  `json:"client_profile"`
	Canonicalization   string  `json:"canonicalization"`
	SuiteVersion       string  `json:"suite_version"`
	SuiteCommit        *string `json:"suite_commit"`
	SuiteDigest        string  `json:"suite_digest"`
	ProtocolRevision   *string `json:"protocol_revision"`
	ToolsetFingerprint *string `json:"toolset_fingerprint"`
	SchemaFingerprint  *string `json:"schema_fingerprint"`
	SurfaceFingerprint *string `json:"surface_fingerprint"`
	// PromptsFingerprint covers the prompts and resource templates.
	PromptsFingerprint *string `json:"prompts_fingerprint"`
	// These two are left out unless the server shows something else under initialize than under 2026-07-28.
	InitializeSurfaceFingerprint string `json:"initialize_surface_fingerprint,omitempty"`
	InitializePromptsFingerprint string `json:"initialize_prompts_fingerprint,omitempty"`

	ObservationDigest string  `json:"observation_digest"`
	BaselineDigest    *string `json:"baseline_digest"`
	Checks            []Check `json:"checks"`
	// VantageFault says that the run's trouble may have been the observatory's own. It is left out when false.
	VantageFault bool `json:"vantage_fault,omitempty"`
}

// Check is one check's result in a [Run].
type Check struct {
	ID        string  `json:"id"`
	State     string  `json:"state"`
	Execution string  `json:"execution"`
	Reason    *string `json:"reason"`
}

// Approval makes the tool list of one run the baseline of its endpoint.
type Approval struct {
	EndpointURL string `json:"endpoint_url"`
	// ObservedAt is the time of the approval.
	ObservedAt     Time   `json:"observed_at"`
	RunID          string `json:"run_id"`
	ClientProfile  string `json:"client_profile"`
	BaselineDigest string `json:"baseline_digest"`
	ApprovedBy     string `json:"approved_by"`
}

// Correction is an accepted appeal. It amends the record and removes nothing from it.
type Correction struct {
	Target string `json:"target"`
	// ObservedAt is the time at which the correction was recorded.
	ObservedAt    Time    `json:"observed_at"`
	Statement     string  `json:"statement"`
	Evidence      string  `json:"evidence"`
	ExcludedRunID *string `json:"excluded_run_id"`
	RecordedBy    string  `json:"recorded_by"`
}

// PayloadType returns [TypeRun].
func (Run) PayloadType() string { return TypeRun }

// PayloadType returns [TypeApproval].
func (Approval) PayloadType() string { return TypeApproval }

// PayloadType returns [TypeCorrection].
func (Correction) PayloadType() string { return TypeCorrection }

// Time is a moment in a payload. Its JSON is RFC 3339 in UTC, with three decimals.
type Time struct{ time.Time }

// MarshalJSON implements [encoding/json.Marshaler].
func (t Time) MarshalJSON() ([]byte, error) {
	return t.UTC().AppendFormat(nil, `"2006-01-02T15:04:05.000Z"`), nil
}
