package term

import (
	"cmp"
	"time"

	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/compat"
	"github.com/mcplookout/lookout/probe/hygiene"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/toolset"
)

// Run is the result of `lookout check`, and its JSON. What is unknown is null.
type Run struct {
	Target     string    `json:"target"`
	Signed     bool      `json:"signed"`
	ObservedAt time.Time `json:"observed_at"`
	// Package is null unless the server is one.
	Package *Package `json:"package"`
	// Stderr is the end of the standard error of a stdio server that gave no tool list.
	Stderr *string `json:"stderr"`

	Availability *availability.State `json:"availability"`
	*report.Facts
	*report.Fingerprints
	AdvertisedRevisions []string             `json:"advertised_revisions"`
	ClientProfile       *observation.Profile `json:"client_profile"`
	Server              *check.Server        `json:"server"`
	Capabilities        []string             `json:"capabilities"`
	Auth                *check.Auth          `json:"auth"`
	TLS                 *observation.TLS     `json:"tls"`
	Latency             *check.Latency       `json:"latency"`

	ToolNames   []string      `json:"tool_names"`
	ContextCost *toolset.Cost `json:"context_cost"`

	Handshakes    []toolset.Handshake `json:"handshakes"`
	PromptCount   *int                `json:"prompt_count"`
	TemplateCount *int                `json:"resource_template_count"`

	Checks   []check.Result    `json:"checks"`
	Notes    []check.Note      `json:"notes"`
	Findings []hygiene.Finding `json:"hygiene_findings"`
	// Incompatible holds the first of IncompatibleCount.
	Incompatible      []compat.Finding `json:"compatibility_findings"`
	IncompatibleCount int              `json:"compatibility_finding_count"`
	// Changes and NotCompared are null unless the list was compared with a baseline.
	Changes     []toolset.Change `json:"changes"`
	NotCompared []toolset.Gap    `json:"not_compared"`

	list *toolset.List
	// credentials says that the user's own were sent.
	credentials bool
}

// NewRun gathers what one run showed.
func NewRun(seen *observation.Observation, judged check.Report) Run {
	facts := judged.Facts
	run := Run{
		Target:              seen.Target,
		ObservedAt:          seen.ObservedAt.UTC().Truncate(time.Second),
		Availability:        known(facts.Availability),
		AdvertisedRevisions: facts.AdvertisedRevisions,
		ClientProfile:       known(facts.Profile),
		Server:              facts.Server,
		Capabilities:        facts.Capabilities,
		Auth:                facts.Auth,
		TLS:                 facts.TLS,
		Latency:             facts.Latency,
		Checks:              judged.Results,
		Notes:               append([]check.Note{}, judged.Notes...),
		Findings:            judged.Findings,
		Incompatible:        judged.Incompatible,
		IncompatibleCount:   judged.IncompatibleCount,
		Handshakes:          facts.Handshakes,
		PromptCount:         facts.PromptCount,
		TemplateCount:       facts.TemplateCount,
		list:                judged.Shown,
		credentials:         seen.Credentials,
	}
	if c := judged.Comparison; c != nil { // else the baseline checks say why there is none
		run.Changes, run.NotCompared = c.Changes, c.Gaps
	}
	run.Facts, run.Fingerprints = report.FactsOf(facts)
	if judged.Shown == nil {
		run.Stderr = known(seen.Stderr)
	}
	if facts.Transport == observation.File {
		run.ClientProfile = nil
	}
	if list := judged.List; list != nil {
		run.ClientProfile = cmp.Or(known(observation.Profile(list.Profile())), run.ClientProfile)
		run.ContextCost = new(list.Cost())
		run.ToolNames = make([]string, list.Len())
		for i, tool := range list.Tools() {
			run.ToolNames[i] = tool.Name
		}
	}
	return run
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
