package check

import (
	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/toolset"
)

// Facts is what a run established, without states. What is unknown is empty or nil.
type Facts struct {
	// Answered says that some HTTP response, or over stdio some message, came.
	Answered bool    `json:"answered"`
	Outcome  Outcome `json:"letter,omitempty"`
	// Availability is empty whenever Outcome is.
	Availability availability.State `json:"availability,omitempty"`

	Profile   observation.Profile   `json:"client_profile"`
	Transport observation.Transport `json:"transport,omitempty"`
	// ProtocolRevision is the revision that the handshake demonstrated.
	ProtocolRevision string `json:"protocol_revision,omitempty"`
	// AdvertisedRevisions are those that the server says it speaks, newest first.
	AdvertisedRevisions []string `json:"advertised_revisions,omitempty"`
	// Capabilities are the well-known ones that the server declared.
	Capabilities []string `json:"capabilities,omitempty"`
	Server       *Server  `json:"server,omitempty"`

	// AuthRequired is nil when the run could not tell, as behind a firewall's 403.
	AuthRequired    *bool `json:"auth_required"`
	Auth            *Auth `json:"auth,omitempty"`
	PaymentRequired bool  `json:"payment_required,omitempty"`

	// RedirectsTo is where a redirect that left the origin leads: untrusted text, capped.
	RedirectsTo string `json:"redirects_to,omitempty"`

	// TLS has its issuer escaped and capped, and left out if it trips the hygiene rules.
	TLS     *observation.TLS `json:"tls,omitempty"`
	Latency *Latency         `json:"latency,omitempty"`

	// ToolCount is nil unless the list was read in full.
	ToolCount          *int   `json:"tool_count"`
	ToolsetFingerprint string `json:"toolset_fingerprint,omitempty"`
	SchemaFingerprint  string `json:"schema_fingerprint,omitempty"`
	SurfaceFingerprint string `json:"surface_fingerprint,omitempty"`

	// The counts are nil unless that list was read in full.
	PromptCount        *int   `json:"prompt_count,omitempty"`
	TemplateCount      *int   `json:"resource_template_count,omitempty"`
	PromptsFingerprint string `json:"prompts_fingerprint,omitempty"`

	// Handshakes are those that gave a list. The counts and fingerprints above are the first one's.
	Handshakes []toolset.Handshake `json:"handshakes,omitempty"`
	// Initialize is nil unless the server shows something else under initialize than under 2026-07-28.
	Initialize *View `json:"initialize,omitempty"`
}

// View sums up what is shown under a second handshake.
type View struct {
	ToolCount          int    `json:"tool_count"`
	SurfaceFingerprint string `json:"surface_fingerprint,omitempty"`
	PromptsFingerprint string `json:"prompts_fingerprint,omitempty"`
}

// Outcome sums up how an endpoint responded. It is empty for a saved file, and
// for a run that our own machine, address policy or sandbox cut short.
type Outcome string

// The outcomes.
const (
	Qualifying Outcome = "Q" // a completed handshake or an auth challenge
	Responded  Outcome = "R" // any other response
	Silent     Outcome = "S" // no response
)

// Server is how the server introduces itself: untrusted text, escaped and
// capped. A field that trips the hygiene rules is left empty.
type Server struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// Auth is what auth discovery found after a challenge.
type Auth struct {
	// Step is the first request that needed credentials. If it is the call, the
	// tool list is public.
	Step observation.Step `json:"step"`
	// Schemes are those of the challenge, in lower case; unregistered ones read "other".
	Schemes          []string `json:"schemes,omitempty"`
	ResourceMetadata bool     `json:"resource_metadata"`
	// AuthorizationServer is nil unless its metadata was read.
	AuthorizationServer *AuthorizationServer `json:"authorization_server,omitempty"`
}

// AuthorizationServer is what an OAuth server's metadata offers to MCP clients.
type AuthorizationServer struct {
	// Origin is where the metadata was read: untrusted text, capped.
	Origin                    string `json:"origin"`
	PKCE                      bool   `json:"pkce_s256"`
	DynamicRegistration       bool   `json:"dynamic_registration"`
	ClientIDMetadataDocuments bool   `json:"client_id_metadata_documents"`
	IssuerInResponses         bool   `json:"issuer_in_responses"`
}

// Latency gives nearest-rank percentiles over the run's timed requests to the endpoint.
type Latency struct {
	P50Millis int `json:"p50_ms"`
	P95Millis int `json:"p95_ms"`
	N         int `json:"n"`
}
