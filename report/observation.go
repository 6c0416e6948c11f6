package report

import (
	"slices"
	"time"

	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/store"
)

// Observation is the answer of request_check: one unsigned run, with no check states.
type Observation struct {
	Target            string             `json:"target"`
	Status            Status             `json:"status" jsonschema:"observed, rejected or denied"`
	Reason            Reason             `json:"reason"`
	Message           string             `json:"message"`
	RetryAfterSeconds int                `json:"retry_after_seconds,omitempty"`
	Signed            bool               `json:"signed"`
	ObservedAt        *time.Time         `json:"observed_at"`
	Repeat            bool               `json:"repeat,omitempty" jsonschema:"This is the earlier observation; nothing was sent."`
	Availability      availability.State `json:"availability,omitempty"`
	Package           *Release           `json:"package,omitempty"`
	*Facts
	*Fingerprints
	*Details
	X402    *Resource `json:"x402,omitempty"`
	Summary string    `json:"untrusted_summary,omitempty" jsonschema:"Made from the tool names."`
	Noticed []Remark  `json:"noticed,omitempty" jsonschema:"What was seen that is worth relaying."`
	NotSeen []Remark  `json:"not_seen,omitempty" jsonschema:"What could not be observed, and why."`
	LeftOut []string  `json:"left_out,omitempty"`
}

// Remark says one thing about one or more aspects of a server.
type Remark struct {
	About   []check.ID   `json:"about"`
	Reason  check.Reason `json:"reason"`
	Message string       `json:"message"`
}

// Observation shows a run that was made on request. It reads nothing from the archive.
// Paid is nil unless the URL asked for payment.
func (v *Views) Observation(at time.Time, run check.Report, paid *x402.Result) Observation {
	o := Observation{Status: Observed, ObservedAt: knownTime(at), Availability: run.Facts.Availability,
		Message: "One unsigned run, without credentials. No tool was called, nothing was kept, and there is no history to compare with."}
	o.Facts, o.Fingerprints = v.facts(run.Facts)
	o.Details = v.details(run.Facts, run.Notes, run.Findings, nil)
	o.Incompatible, o.IncompatibleCount = v.incompatibilities(run.Incompatible), run.IncompatibleCount
	if run.Facts.ToolCount != nil && run.List != nil {
		o.ContextCost, o.Summary = new(run.List.Cost()), v.summarise(run.List, 25)
	}
	for _, c := range run.Results {
		switch {
		case c.State == check.Verified || c.ID == check.ToolsetUnchanged || c.ID == check.SchemaUnchanged || c.ID == check.SurfaceUnchanged || c.ID == check.PromptsUnchanged:
		case c.State == check.Unverified:
			o.NotSeen = withRemark(o.NotSeen, c, v.message(c.Message))
		default:
			o.Noticed = withRemark(o.Noticed, c, v.message(c.Message))
		}
	}
	if paid != nil {
		seen := &store.ResourceObservation{At: at, Result: *paid}
		if paid.Payable() {
			seen.Terms, seen.TermsAt = paid.Accepts, at
		}
		o.X402 = new(v.resource(store.Resource{Request: x402.Resource{URL: paid.URL, Method: paid.Method}, Tracked: true, Seen: seen}))
	}
	const target = 6 * maxURL
	v.shrink(&o, MaxJSON-target, &o.LeftOut,
		cut{"all but the first notes and findings", o.trimDetails},
		cut{"the tools' names", func() { o.Summary = "" }},
		cut{"the ends of long messages", func() {
			for _, remarks := range [][]Remark{o.Noticed, o.NotSeen} {
				for i := range remarks {
					remarks[i].Message = oneLine(remarks[i].Message, maxLabel)
				}
			}
		}},
		cut{"the details of the run", func() { o.Details = nil }},
		cut{"all but the first way to pay", func() {
			if o.X402 != nil {
				o.X402.Accepts = first(o.X402.Accepts, 1)
			}
		}})
	return o
}

func withRemark(remarks []Remark, c check.Result, message string) []Remark {
	if i := slices.IndexFunc(remarks, func(r Remark) bool { return r.Message == message }); i >= 0 {
		remarks[i].About = append(remarks[i].About, c.ID)
		return remarks
	}
	return append(remarks, Remark{About: []check.ID{c.ID}, Reason: c.Reason, Message: message})
}
