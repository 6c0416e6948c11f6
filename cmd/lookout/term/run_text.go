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
func (p *Printer) Run(run Run) {
	p.runFacts(run)
	p.Heading("Checks")
	p.Checks(run.Checks)
	p.fingerprints(run.Fingerprints)
	p.runDetails(run)
}

func (p *Printer) runFacts(run Run) {
	p.Heading(run.Target, Faint.Of("  one local run, not signed"))
	p.Fields(
		Field{"Package", run.Package.describe()},
		Field{"Server", describeServer(run.Server)},
		Field{"Protocol", describeProtocol(run)},
		Field{"Offers", strings.Join(run.Capabilities, ", ")},
		Field{"Auth", describeAuth(run.AuthRequired, run.Auth, run.credentials)},
		Field{"Tools", describeTools(run)},
		Field{"Prompts", describeEntries(run.list, toolset.Prompts)},
		Field{"Templates", describeEntries(run.list, toolset.Templates)},
		Field{"Context", describeCost(run.ContextCost)},
	)
}

func (p *Printer) runDetails(run Run) {
	p.notes(run.Notes)
	p.notStarted(run)
	p.incompatible(run.Incompatible, run.IncompatibleCount)
	p.findings(run.Findings, run.list)
	if len(run.Changes) > 0 {
		p.Heading("Changes since the baseline")
		p.Changes(2, run.Changes)
	}
	p.gaps(run.NotCompared)
}

// fingerprints prints a section with those of the digests that are known.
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
	digests := func(fields ...Field) {
		for _, field := range fields {
			if field.Value != "" {
				p.Hanging([]Span{pad(indent), Faint.Of(field.Label)}, Plain.Of(field.Value))
			}
		}
	}
	digests(Field{"toolset ", orEmpty(f.Toolset)}, Field{"schema  ", orEmpty(f.Schema)}, Field{"surface ", orEmpty(f.Surface)}, Field{"prompts ", orEmpty(f.Prompts)})
	if view := f.Initialize; view != nil {
		p.Heading("Fingerprints under initialize", Faint.Of("  "+text.Count(view.ToolCount, "tool")))
		digests(Field{"surface ", view.SurfaceFingerprint}, Field{"prompts ", view.PromptsFingerprint})
	}
}

func describeServer(server *check.Server) string {
	if server == nil {
		return ""
	}
	return strings.TrimSpace(server.Name + " " + server.Version)
}

func describeProtocol(run Run) string {
	revision := orEmpty(run.ProtocolRevision)
	if revision == "" {
		return ""
	}
	text := revision
	if run.Transport != nil {
		text += " over " + map[observation.Transport]string{
			observation.StreamableHTTP: "Streamable HTTP", observation.SSE: "HTTP+SSE", observation.Stdio: "stdio",
		}[observation.Transport(*run.Transport)]
	}
	if len(run.Handshakes) > 1 {
		text += "; also read under initialize"
	}
	others := slices.DeleteFunc(slices.Clone(run.AdvertisedRevisions), func(other string) bool { return other == revision })
	if len(others) > 0 {
		text += "; also advertises " + strings.Join(others, ", ")
	}
	return text
}

func describeAuth(required *bool, auth *check.Auth, sent bool) string {
	text := "required; pass credentials with --header"
	if sent {
		text = "required, and what was sent was refused"
	}
	if auth == nil {
		if required != nil && *required {
			return text
		}
		return ""
	}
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

func describeTools(run Run) string {
	if run.ToolCount == nil {
		return "unknown; see tools_list"
	}
	content := text.Number(*run.ToolCount)
	if orEmpty(run.ClientProfile) == string(observation.Bare) {
		content += " with the bare client profile"
	}
	return withNames(content, run.ToolNames)
}

// describeEntries gives "" if there are no prompts, or no templates.
func describeEntries(list *toolset.List, part toolset.Part) string {
	if list == nil || len(list.Entries(part)) == 0 {
		return ""
	}
	var names []string
	for _, entry := range list.Entries(part) {
		names = append(names, entry.Name)
	}
	return withNames(text.Number(len(names)), names)
}

func withNames(content string, names []string) string {
	const shown, maxRunes = 20, 64
	separator := ": "
	for i, name := range names {
		if i == shown {
			return content + " and " + text.Number(len(names)-shown) + " more"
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
