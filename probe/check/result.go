package check

import (
	"cmp"
	"encoding/json"

	"github.com/mcplookout/lookout/internal/suite"
)

// State is what a check found. States are never counted up or combined.
type State string

// The states.
const (
	Verified     State = "VERIFIED"      // tested on this run and found true
	Failed       State = "FAILED"        // tested on this run and found false
	ObservedRisk State = "OBSERVED_RISK" // worth a look; no claim about intent
	Unverified   State = "UNVERIFIED"    // no result on this run
)

// Execution is how far a check got.
type Execution string

// The executions.
const (
	Completed Execution = "completed" // it saw all that it needs
	Errored   Execution = "errored"   // a request failed, or a limit of ours was reached
	Skipped   Execution = "skipped"   // there was nothing to test
	Blocked   Execution = "blocked"   // the server, or an earlier step, stood in the way
)

// ID names a check.
type ID string

// The checks, in the order of a report.
const (
	Reachability           ID = "reachability"
	LatencyProfile         ID = "latency_profile"
	TransportType          ID = "transport_type"
	ProtocolRevision       ID = "protocol_revision"
	DiscoveryHandshake     ID = "discovery_handshake"
	ToolsList              ID = "tools_list"
	ErrorTaxonomy          ID = "error_taxonomy"
	TLSCertificate         ID = "tls_certificate"
	RedirectPolicy         ID = "redirect_policy"
	AuthMetadata           ID = "auth_metadata"
	ToolDescriptionHygiene ID = "tool_description_hygiene"
	ToolsetFingerprint     ID = "toolset_fingerprint"
	SchemaFingerprint      ID = "schema_fingerprint"
	SurfaceFingerprint     ID = "surface_fingerprint"
	ToolsetUnchanged       ID = "toolset_unchanged_vs_approved"
	SchemaUnchanged        ID = "schema_unchanged_vs_approved"
	SurfaceUnchanged       ID = "surface_unchanged_vs_approved"
	PromptsFingerprint     ID = "prompts_fingerprint"
	PromptsUnchanged       ID = "prompts_unchanged_vs_approved"
	ClientCompatibility    ID = "client_compatibility"
)

// Reason is a stable key, defined in checks.json. A VERIFIED result has none,
// which is null in JSON.
type Reason string

// MarshalJSON writes the empty reason as null.
func (r Reason) MarshalJSON() ([]byte, error) {
	if r == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(r))
}

// Result is the outcome of one check.
type Result struct {
	ID        ID        `json:"id"`
	State     State     `json:"state"`
	Execution Execution `json:"execution"`
	Reason    Reason    `json:"reason"`
	// Message says what was seen and what can be done. Of the server's own text
	// it holds only tool names, JSON paths and issuers, escaped and capped.
	Message string `json:"message"`
}

// Note is a harmless oddity. It changes no state.
type Note struct {
	ID string `json:"id"`
	// Message is as safe to relay as a Result's.
	Message string `json:"message"`
}

func verified(message string) Result {
	return Result{State: Verified, Execution: Completed, Message: message}
}

func failed(reason Reason, message string) Result {
	return Result{State: Failed, Execution: Completed, Reason: reason, Message: message}
}

func risk(reason Reason, message string) Result {
	return Result{State: ObservedRisk, Execution: Completed, Reason: reason, Message: message}
}

func unverified(reason Reason, message string) Result {
	// A later version's observation may hold a failure that this suite does not define.
	execution := cmp.Or(Execution(suite.Defined().Reason(string(reason)).Execution), Errored)
	return Result{State: Unverified, Execution: execution, Reason: reason, Message: message}
}
