package term

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
)

// Named is a heading of a ref and its endpoint. A package's are often the same.
func (p *Printer) Named(ref, endpointURL string) {
	if ref == endpointURL {
		endpointURL = ""
	}
	p.Heading(ref, pad(2), Faint.Of(endpointURL))
}

// subject opens a view with its ref and endpoint, and whatever else must be known of them.
func (p *Printer) subject(s report.Subject) {
	p.Named(s.Name(), s.EndpointURL)
	if s.Message != "" {
		p.Line(2, Warning.Of(s.Message))
	}
}

// Report prints the report of a tracked target.
func (p *Printer) Report(r *report.Report, now time.Time) {
	p.subject(r.Subject)
	p.Fields(reportFields(r, now)...)
	if len(r.Checks) > 0 {
		p.Heading("Checks")
		p.Checks(r.Checks)
	}
	p.fingerprints(r.Fingerprints)
	if r.Details != nil {
		p.notes(r.Notes)
		p.incompatibleInReport(r.Details)
	}
	if r.X402 != nil {
		p.host(r.X402, now)
	}
	if r.ToolList != nil {
		p.toolList(r)
	}
	if r.Listing != nil {
		p.listing(r.Listing)
	}
	if len(r.OtherEndpoints) > 0 {
		p.Heading("Its other endpoints")
	}
	for _, e := range r.OtherEndpoints {
		p.Line(2, Plain.Of(e.EndpointURL))
	}
	tracked := r.Watched && r.Listing != nil && r.Listing.Source == store.SourceOperator
	if tracked && r.ToolList != nil && (r.Baseline == nil || r.Baseline.Digest != r.ToolsDigest) {
		p.ApproveCommand(r.Name(), r.ToolsDigest)
	}
}

// ApproveCommand prints the command that approves the list with this digest, and no other.
func (p *Printer) ApproveCommand(ref, digest string) {
	p.Heading("To approve exactly this list")
	p.Hanging([]Span{pad(2), Plain.Of("lookout approve " + text.ShellWord(ref) + " --fingerprint " + digest)}, Span{})
}

func reportFields(r *report.Report, now time.Time) (fields []Field) {
	if r.ObservedAt != nil {
		fields = append(fields, Field{"Observed", text.Dated(*r.ObservedAt, now)}, Field{"Run", r.RunID})
		if a := r.Availability; a != nil {
			fields = append(fields, Field{"Availability", string(*a) + ": " + a.Meaning()})
		}
		if r.Facts != nil {
			fields = append(fields, Field{"Seen", r.Phrase()})
		}
	}
	if p := r.Package; p != nil && p.CheckedAt != nil {
		fields = append(fields, Field{"Release", p.Version + ", " + p.Digest}, Field{"Last offered", text.Dated(*p.CheckedAt, now)})
	}
	if d := r.Details; d != nil {
		fields = append(fields, Field{"Server", strings.TrimSpace(d.ServerName + " " + d.ServerVersion)}, Field{"Context", describeCost(d.ContextCost)})
	}
	if r.LastChangeAt != nil {
		fields = append(fields, Field{"Last change", text.Dated(*r.LastChangeAt, now)})
	}
	if r.ClaimedAt != nil {
		fields = append(fields, Field{"Claimed", "by its maintainer on " + text.Moment(*r.ClaimedAt)})
	}
	if b := r.Baseline; b != nil {
		fields = append(fields, Field{"Baseline", "approved by the " + b.ApprovedBy + " on " + text.Moment(b.ApprovedAt)})
	}
	if r.Watched {
		fields = append(fields, Field{"Interval", text.Span(time.Duration(r.IntervalSeconds) * time.Second)})
	}
	return append(fields, Field{"Also listed as", strings.Join(r.OtherRefs, ", ")})
}

func (p *Printer) toolList(r *report.Report) {
	const brief = 160
	if r.Instructions != "" {
		p.Heading("Its instructions")
		p.Line(2, Plain.Of(text.Line(r.Instructions, 2000)))
		p.flagged(2, r.InstructionFindings)
	}
	p.Heading("Tools", Faint.Of("  "+text.Number(r.ToolsTotal)+"; --tool NAME shows one in full"))
	for i, tool := range slices.Concat(r.Tools, r.AlsoShown) {
		if i == len(r.Tools) {
			p.Heading("Also shown to clients", Faint.Of("  --tool '"+tool.Path+"' shows the first in full"))
		}
		name := []Span{Strong.Of(tool.Name), Faint.Of("(" + cmp.Or(tool.URITemplate, strings.Join(tool.Parameters, ", ")) + ")")}
		if tool.Path != "" {
			name = append(name, Faint.Of("  "+tool.Path))
		}
		p.Line(2, name...)
		most := brief
		if len(tool.Findings) > 0 {
			most = 2000
		}
		if tool.Description != "" {
			p.Line(4, Plain.Of(text.Line(tool.Description, most)))
		}
		p.flagged(4, tool.Findings)
	}
}

func (p *Printer) flagged(indent int, findings []report.Finding) {
	for _, f := range findings {
		p.Hanging([]Span{pad(indent), Warning.Of("! ")}, Warning.Of(f.Rule), Faint.Of(" at "+f.Path), Plain.Of(": "+f.Meaning))
	}
}

func (p *Printer) listing(l *report.Listing) {
	fields := []Field{{"Since", text.Moment(l.FirstSeenAt)}, {"Title", l.Title}, {"Description", l.Description}, {"Version", l.Version},
		{"Status", l.StatusMessage}, {"Website", l.WebsiteURL}, {"Repository", l.RepositoryURL}}
	for _, remote := range l.Remotes {
		if remote.NotProbed != "" {
			fields = append(fields, Field{"Not probed", remote.URL + ": " + remote.NotProbed})
		}
	}
	for _, pkg := range l.Packages {
		fields = append(fields, Field{"Package", strings.TrimSpace(pkg.Registry + " " + pkg.Identifier + " " + pkg.Version)})
	}
	p.Heading("Listing", Faint.Of("  source: "+string(l.Source)))
	p.Fields(fields...)
	p.flagged(2, l.Findings)
}

// OneTool prints a report that was asked for one tool.
func (p *Printer) OneTool(r *report.Report) {
	p.subject(r.Subject)
	if r.ToolList == nil {
		return
	}
	tool := r.Tools[0]
	p.Heading(tool.Name, Faint.Of("  "+tool.Place()+", as of "+text.Moment(r.ToolsSeenAt)))
	for line := range strings.Lines(strings.TrimSpace(tool.Title + "\n" + tool.Description + "\n" + tool.URITemplate)) {
		p.Line(2, Plain.Of(strings.TrimRight(line, "\r\n")))
	}
	p.flagged(2, tool.Findings)
	p.value("Input schema", tool.InputSchema)
	p.value("Output schema", tool.OutputSchema)
	p.value("Annotations", tool.Annotations)
	p.value("Arguments", tool.Arguments)
}

func (p *Printer) value(title string, value json.RawMessage) {
	var indented bytes.Buffer
	if json.Indent(&indented, value, "", "  ") != nil {
		return // it is absent
	}
	p.Heading(title)
	for line := range strings.Lines(indented.String()) {
		text := strings.TrimLeft(line, " ")
		p.Line(2+len(line)-len(text), Plain.Of(strings.TrimSpace(text)))
	}
}
