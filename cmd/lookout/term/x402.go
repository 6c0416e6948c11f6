package term

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/report"
)

// Challenge is the result of `lookout check --x402`, and its JSON.
type Challenge struct {
	Target     string    `json:"target"`
	Signed     bool      `json:"signed"`
	ObservedAt time.Time `json:"observed_at"`
	x402.Result
	// Message says what Reason stands for.
	Message string `json:"message,omitempty"`
}

// Challenge prints what one resource asked for.
func (p *Printer) Challenge(c Challenge) {
	p.Heading(c.Method+" "+c.Target, Faint.Of("  one unpaid request, not signed"))
	answer := "none"
	if c.StatusCode != nil {
		answer = fmt.Sprintf("%d %s, in %d ms", *c.StatusCode, http.StatusText(*c.StatusCode), *c.LatencyMillis)
	}
	p.Fields(Field{"Answer", answer}, Field{"Challenge", validity(c.Result)})
	if c.Reason == "not_found" && c.Method == http.MethodGet {
		p.Line(2, Faint.Of("If the resource takes a POST, add --method POST."))
	}
	if len(c.Accepts) > 0 {
		p.Heading("Terms", Faint.Of("  a declared address proves no ownership"))
	}
	for _, t := range c.Accepts {
		p.Line(2, Plain.Of(report.TermsOf(t).String()))
	}
	remarks := x402.Remarks(c.Result)
	if len(remarks) > 0 {
		p.Heading("Notes")
	}
	p.remarks(2, remarks)
}

func validity(r x402.Result) string {
	switch {
	case r.Valid():
		return fmt.Sprintf("valid, version %d", r.Version)
	case r.ChallengeValid == nil:
		return "not seen. " + r.Reason.Message()
	case *r.StatusCode != http.StatusPaymentRequired:
		return "none. " + r.Reason.Message()
	}
	return "not valid. " + r.Reason.Message()
}

func (p *Printer) remarks(indent int, remarks []string) {
	for _, remark := range remarks {
		p.Hanging([]Span{pad(indent), Faint.Of("- ")}, Plain.Of(remark))
	}
}

func (p *Printer) host(h *report.Host, now time.Time) {
	fields := []Field{{"Seen", h.String()}, {"Manifest", strings.ReplaceAll(string(h.Manifest), "_", " ")}}
	if h.TLS != nil && h.TLS.Problems != nil {
		fields = append(fields, Field{"Certificate", strings.Trim(fmt.Sprint(h.TLS.Problems), "[]")})
	} else if h.TLS != nil {
		fields = append(fields, Field{"Certificate", "valid until " + h.TLS.NotAfter.Format(time.DateOnly)})
	}
	if h.PayeeChangedAt != nil {
		fields = append(fields, Field{"Payee changed", text.Dated(*h.PayeeChangedAt, now) + ", for a resource of this host"})
	}
	p.Heading("x402", Faint.Of("  unpaid probes, which cannot show what a payment buys"))
	p.Fields(append(fields, Field{"Inflow", h.Inflow.Message})...)

	p.Heading("Resources")
	for _, r := range h.Resources {
		p.Line(2, Strong.Of(strings.TrimSpace(r.Method+" "+r.URL+" "+r.Tool)), pad(2), Faint.Of(r.Description))
		p.Line(4, Plain.Of(r.Outcome(now)))
		for _, t := range r.Accepts {
			p.Line(4, Plain.Of(t.String()))
		}
		p.remarks(4, r.Notes)
		p.flagged(4, r.Findings)
	}
	if h.NextCursor != nil {
		p.Gap()
		p.Line(0, Faint.Of("There are more resources: add --cursor "+*h.NextCursor+", or give one's URL."))
	}
}
