package term

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/toolset"
)

// Run prints the result of `lookout check`: the facts, every check, and last what needs reading.
func (p *Printer) Run(look Run) {
	p.Heading(look.Target, Faint.Of("  one local run, not signed"))
	p.Fields(
		Field{"Server", describeServer(look.Server)},
		Field{"Protocol", describeProtocol(look)},
		Field{"Offers", strings.Join(look.Capabilities, ", ")},
		Field{"Auth", describeAuth(look.AuthRequired, look.Auth)},
		Field{"Tools", describeTools(look)},
		Field{"Context", describeCost(look.ContextCost)},
	)
	p.Heading("Checks")
	p.Checks(look.Checks)
	p.fingerprints(look.Fingerprints)
	p.notes(look.Notes)
	p.findings(look.Findings, look.list)
	if len(look.Changes) > 0 {
		p.Heading("Changes since the baseline")
		p.Changes(2, look.Changes)
	}
}

// fingerprints prints a section with those of the three digests that are known.
func (p *Printer) fingerprints(f *report.Fingerprints) {
	if f == nil || *f == (report.Fingerprints{}) {
		return
	}
	p.Heading("Fingerprints")
	// With a smaller indent, a whole digest fits a terminal of 80 columns.
	indent := 2
	if p.width > 0 && p.width <= 80 {
		indent = 1
	}
	for _, field := range []Field{{"toolset ", orEmpty(f.Toolset)}, {"schema  ", orEmpty(f.Schema)}, {"surface ", orEmpty(f.Surface)}} {
		if field.Value != "" {
			p.Hanging([]Span{pad(indent), Faint.Of(field.Label)}, Plain.Of(field.Value))
		}
	}
}

func describeServer(server *check.Server) string {
	if server == nil {
		return ""
	}
	return strings.TrimSpace(server.Name + " " + server.Version)
}

func describeProtocol(look Run) string {
	revision := orEmpty(look.ProtocolRevision)
	if revision == "" {
		return ""
	}
	text := revision
	if look.Transport != nil {
		text += " over " + map[observation.Transport]string{
			observation.StreamableHTTP: "Streamable HTTP", observation.SSE: "HTTP+SSE", observation.Stdio: "stdio",
		}[observation.Transport(*look.Transport)]
	}
	others := slices.DeleteFunc(slices.Clone(look.AdvertisedRevisions), func(other string) bool { return other == revision })
	if len(others) > 0 {
		text += "; also advertises " + strings.Join(others, ", ")
	}
	return text
}

func describeAuth(required *bool, auth *check.Auth) string {
	if auth == nil {
		if required != nil && *required {
			return "required; pass credentials with --header"
		}
		return ""
	}
	text := "required; pass credentials with --header"
	if auth.Step == observation.Call {
		text = "required to call tools, but not to list them"
	}
	server := auth.AuthorizationServer
	if server == nil {
		return text
	}
	text += ". OAuth at " + server.Origin
	var features []string
	for feature, offered := range map[string]bool{
		"PKCE": server.PKCE, "client ID metadata documents": server.ClientIDMetadataDocuments, "dynamic registration": server.DynamicRegistration,
	} {
		if offered {
			features = append(features, feature)
		}
	}
	if slices.Sort(features); len(features) > 0 {
		text += ", with " + strings.Join(features, ", ")
	}
	return text
}

func describeTools(look Run) string {
	const shown, maxRunes = 20, 64
	if look.ToolCount == nil {
		return "unknown; see tools_list"
	}
	content := text.Number(*look.ToolCount)
	if orEmpty(look.ClientProfile) == string(observation.Full) {
		content += " with the full client profile"
	}
	separator := ": "
	for i, name := range look.ToolNames {
		if i == shown {
			return content + " and " + text.Number(len(look.ToolNames)-shown) + " more"
		}
		if name = text.Line(name, maxRunes); name == "" {
			name = "(no name)"
		}
		content, separator = content+separator+name, ", "
	}
	return content
}

// describeCost puts a list's context cost in words, or gives "" for nil.
func describeCost(cost *toolset.Cost) string {
	if cost == nil {
		return ""
	}
	return fmt.Sprintf("%s tokens (%s bytes)", text.Estimate(cost.Tokens), text.Number(cost.Bytes))
}
