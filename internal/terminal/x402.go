package terminal

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	unpaid "github.com/mcplookout/lookout/internal/x402"
	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/store"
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
		p.terms(c.Accepts)
	}
	if len(c.Invalid)+len(c.Notes) > 0 {
		p.Heading("Notes")
	}
	p.challengeNotes(c.Result)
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

func (p *Printer) terms(accepts []x402.Terms) {
	rows := make([][]Span, len(accepts))
	for i, t := range accepts {
		rows[i] = []Span{Plain.Of(t.Scheme), Strong.Of(unpaid.Price(t.Network, t.Asset, t.Amount)), Plain.Of("on " + t.Network), Plain.Of("to " + t.PayTo)}
	}
	p.Table(rows...)
}

func (p *Printer) challengeNotes(r x402.Result) {
	for _, entry := range r.Invalid {
		var problems []string
		for _, problem := range entry.Problems {
			problems = append(problems, problem.Message())
		}
		p.Hanging([]Span{Faint.Of("  - ")}, Plain.Of(fmt.Sprintf("accepts[%d] is not valid: %s", entry.Index, strings.Join(problems, " "))))
	}
	for _, note := range r.Notes {
		p.Hanging([]Span{Faint.Of("  - ")}, Plain.Of(note.Message()))
	}
}

// Blocks names a range of blocks and its times.
func Blocks(r store.BlockRange) string {
	const layout = "2006-01-02 15:04"
	return fmt.Sprintf("blocks %d to %d (%s to %s UTC)", r.From.Number, r.To.Number, r.From.Time.Format(layout), r.To.Time.Format(layout))
}
