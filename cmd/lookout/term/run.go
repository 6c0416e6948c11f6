package term

import (
	"cmp"
	"time"

	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/hygiene"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/toolset"
)

// Run is the result of `lookout check`, and its JSON. What is unknown is null.
type Run struct {
	Target     string    `json:"target"`
	Signed     bool      `json:"signed"`
	ObservedAt time.Time `json:"observed_at"`

	Transport           *observation.Transport `json:"transport"`
	ProtocolRevision    *string                `json:"protocol_revision"`
	AdvertisedRevisions []string               `json:"advertised_revisions"`
	ClientProfile       *observation.Profile   `json:"client_profile"`
	Server              *check.Server          `json:"server"`
	Capabilities        []string               `json:"capabilities"`
	AuthRequired        *bool                  `json:"auth_required"`
	Auth                *check.Auth            `json:"auth"`
	TLS                 *observation.TLS       `json:"tls"`
	Latency             *check.Latency         `json:"latency"`

	ToolCount          *int          `json:"tool_count"`
	ToolNames          []string      `json:"tool_names"`
	ContextCost        *toolset.Cost `json:"context_cost"`
	ToolsetFingerprint *string       `json:"toolset_fingerprint"`
	SchemaFingerprint  *string       `json:"schema_fingerprint"`
	SurfaceFingerprint *string       `json:"surface_fingerprint"`

	Checks   []check.Result    `json:"checks"`
	Notes    []check.Note      `json:"notes"`
	Findings []hygiene.Finding `json:"hygiene_findings"`
	// Changes is null unless the list was compared with a baseline.
	Changes []toolset.Change `json:"changes"`

	list *toolset.List
}

// NewRun gathers what one run showed. The baseline may be nil.
func NewRun(seen *observation.Observation, report check.Report, baseline *toolset.List) Run {
	facts := report.Facts
	look := Run{
		Target:              seen.Target,
		ObservedAt:          seen.ObservedAt.UTC().Truncate(time.Second),
		Transport:           known(facts.Transport),
		ProtocolRevision:    known(facts.ProtocolRevision),
		AdvertisedRevisions: facts.AdvertisedRevisions,
		ClientProfile:       known(facts.Profile),
		Server:              facts.Server,
		Capabilities:        facts.Capabilities,
		AuthRequired:        facts.AuthRequired,
		Auth:                facts.Auth,
		TLS:                 facts.TLS,
		Latency:             facts.Latency,
		ToolCount:           facts.ToolCount,
		ToolsetFingerprint:  known(facts.ToolsetFingerprint),
		SchemaFingerprint:   known(facts.SchemaFingerprint),
		SurfaceFingerprint:  known(facts.SurfaceFingerprint),
		Checks:              report.Results,
		Notes:               append([]check.Note{}, report.Notes...),
		Findings:            report.Findings,
		list:                report.List,
	}
	if facts.Transport == observation.File {
		look.ClientProfile = nil
	}
	if list := report.List; list != nil {
		look.ClientProfile = cmp.Or(known(observation.Profile(list.Profile())), look.ClientProfile)
		look.ContextCost = new(list.Cost())
		look.ToolNames = make([]string, list.Len())
		for i, tool := range list.Tools() {
			look.ToolNames[i] = tool.Name
		}
		if baseline != nil {
			look.Changes, _ = toolset.Diff(baseline, list) // the baseline checks say why there is no diff
		}
	}
	return look
}

func known[T ~string](value T) *T {
	if value == "" {
		return nil
	}
	return &value
}

func orEmpty[T ~string](value *T) string {
	if value == nil {
		return ""
	}
	return string(*value)
}
