package report

import (
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/hygiene"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/toolset"
)

// Facts are the main facts of one run of an MCP endpoint. What it could not see is null.
type Facts struct {
	Answered         *bool   `json:"answered" jsonschema:"Whether any HTTP response came."`
	Transport        *string `json:"transport"`
	ProtocolRevision *string `json:"protocol_revision"`
	AuthRequired     *bool   `json:"auth_required"`
	PaymentRequired  bool    `json:"payment_required,omitempty"`
	ToolCount        *int    `json:"tool_count" jsonschema:"Null unless the list was read in full."`
}

// Phrase gives the facts in a phrase that also names those that are unknown.
func (f Facts) Phrase() string {
	if f.Answered != nil && !*f.Answered {
		return "no HTTP response, so nothing else is known"
	}
	var seen, unknown []string
	tell := func(isKnown bool, what string, words func() string) {
		if isKnown {
			seen = append(seen, words())
		} else {
			unknown = append(unknown, what)
		}
	}
	tell(f.Transport != nil, "transport", func() string { return *f.Transport })
	tell(f.ProtocolRevision != nil, "revision", func() string { return "revision " + *f.ProtocolRevision })
	tell(f.ToolCount != nil, "tools", func() string { return text.Count(*f.ToolCount, "tool") })
	tell(f.AuthRequired != nil, "whether it needs credentials", func() string {
		if *f.AuthRequired {
			return "asks for credentials"
		}
		return "asked for no credentials"
	})
	if f.PaymentRequired {
		seen = append(seen, "asks for payment")
	}
	if len(unknown) == 0 {
		return strings.Join(seen, ", ")
	}
	return strings.TrimPrefix(strings.Join(seen, ", ")+"; not seen: "+strings.Join(unknown, ", "), "; ")
}

// Fingerprints are the digests of a complete tool list.
type Fingerprints struct {
	Toolset    *string     `json:"toolset_fingerprint"`
	Schema     *string     `json:"schema_fingerprint"`
	Surface    *string     `json:"surface_fingerprint"`
	Prompts    *string     `json:"prompts_fingerprint"`
	Initialize *check.View `json:"initialize,omitempty" jsonschema:"Set if older clients are shown something else."`
}

// Details is the rest of what a run saw.
type Details struct {
	ClientProfile       string              `json:"client_profile"`
	AdvertisedRevisions []string            `json:"advertised_revisions,omitempty"`
	Capabilities        []string            `json:"capabilities,omitempty"`
	Handshakes          []toolset.Handshake `json:"handshakes,omitempty"`
	PromptCount         *int                `json:"prompt_count"`
	TemplateCount       *int                `json:"resource_template_count"`
	ServerName          string              `json:"untrusted_server_name,omitempty"`
	ServerVersion       string              `json:"untrusted_server_version,omitempty"`
	Auth                *check.Auth         `json:"auth"`
	TLS                 *TLS                `json:"tls"`
	Latency             *check.Latency      `json:"latency"`
	ContextCost         *toolset.Cost       `json:"context_cost"`
	Notes               []check.Note        `json:"notes"`
	// Findings holds the first of FindingCount.
	Findings     []Finding `json:"hygiene_findings"`
	FindingCount int       `json:"hygiene_finding_count"`
	// Incompatible holds the first of IncompatibleCount.
	Incompatible      []Incompatibility `json:"compatibility_findings,omitempty"`
	IncompatibleCount int               `json:"compatibility_finding_count,omitempty"`
}

// TLS is the endpoint's certificate.
type TLS struct {
	Version  string                           `json:"version,omitempty"`
	Issuer   string                           `json:"untrusted_issuer"`
	NotAfter time.Time                        `json:"not_after"`
	Problems []observation.CertificateProblem `json:"problems,omitempty"`
}

// FactsOf shows what a run recorded.
func FactsOf(f check.Facts) (*Facts, *Fingerprints) {
	facts := &Facts{Transport: known(string(f.Transport)), ProtocolRevision: known(f.ProtocolRevision),
		AuthRequired: f.AuthRequired, PaymentRequired: f.PaymentRequired, ToolCount: f.ToolCount}
	// A run that our own side cut short does not say that the server was silent.
	if f.Answered || f.Outcome != "" {
		facts.Answered = &f.Answered
	}
	return facts, &Fingerprints{Toolset: known(f.ToolsetFingerprint), Schema: known(f.SchemaFingerprint), Surface: known(f.SurfaceFingerprint),
		Prompts: known(f.PromptsFingerprint), Initialize: f.Initialize}
}

func (v *Views) facts(f check.Facts) (*Facts, *Fingerprints) {
	f.ProtocolRevision = v.screen().line("", f.ProtocolRevision, maxLabel)
	return FactsOf(f)
}

func (v *Views) details(f check.Facts, notes []check.Note, found []hygiene.Finding, cost *toolset.Cost) *Details {
	const mostRevisions, mostNotes, mostFindings = 10, 20, 20
	s := v.screen()
	d := &Details{ClientProfile: string(f.Profile), Capabilities: f.Capabilities, Latency: f.Latency, ContextCost: cost,
		Handshakes: f.Handshakes, PromptCount: f.PromptCount, TemplateCount: f.TemplateCount,
		Notes: []check.Note{}, Findings: append([]Finding{}, v.listFindings(found)...), FindingCount: len(found)}
	if v.audience == Agents {
		notes, d.Findings = first(notes, mostNotes), first(d.Findings, mostFindings)
	}
	for _, note := range notes {
		d.Notes = append(d.Notes, check.Note{ID: note.ID, Message: v.message(note.Message)})
	}
	for _, revision := range first(f.AdvertisedRevisions, mostRevisions) {
		d.AdvertisedRevisions = append(d.AdvertisedRevisions, s.line("", revision, maxLabel/2))
	}
	if f.Server != nil {
		d.ServerName, d.ServerVersion = s.name("", f.Server.Name, maxName), s.line("", f.Server.Version, maxLabel)
	}
	d.TLS = s.tls(f.TLS)
	if f.Auth != nil {
		d.Auth = new(*f.Auth)
		if server := f.Auth.AuthorizationServer; server != nil {
			d.Auth.AuthorizationServer = new(*server)
			d.Auth.AuthorizationServer.Origin = s.url("", server.Origin)
		}
	}
	return d
}

func (s *screen) tls(seen *observation.TLS) *TLS {
	if seen == nil {
		return nil
	}
	return &TLS{Version: seen.Version, Issuer: s.line("", seen.Issuer, maxName), NotAfter: seen.NotAfter, Problems: seen.Problems}
}

// message caps a check's or a note's own words. Package check has screened the names and paths in them.
func (v *Views) message(content string) string {
	return text.Cap(content, v.either(maxMessage, maxProse))
}

func (d *Details) trimDetails() {
	if d != nil {
		d.Notes, d.Findings = first(d.Notes, 2), first(d.Findings, 2)
		d.Incompatible = first(d.Incompatible, 1)
	}
}
