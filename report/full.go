package report

import (
	"context"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/store"
)

// ReportQuery asks for all that is known of one target.
type ReportQuery struct { //nolint:revive // each view has a query named after it
	Target string `json:"target"`
	// Cursor is a report's NextCursor.
	Cursor string `json:"cursor"`
	// Tool asks for one tool in full, flagged or not: by its name, or by its position as in "#3".
	Tool string `json:"tool"`
	// PageBytes, if set, pages the tools for people too.
	PageBytes int `json:"-"`
}

// Report is the answer of get_mcp_report.
type Report struct {
	State
	IntervalSeconds int64     `json:"interval_seconds,omitempty"`
	Baseline        *Baseline `json:"baseline"`
	// Listing is left out of later pages, and when one tool is asked for.
	Listing *Listing `json:"listing,omitempty"`
	// OtherEndpoints are the listing's, and OtherRefs name the other listings of this endpoint.
	OtherEndpoints []EndpointLine `json:"other_endpoints,omitempty"`
	OtherRefs      []string       `json:"other_refs,omitempty" jsonschema:"Other listings of this endpoint. Untrusted text."`
	// ToolList is nil if no run has read a complete one.
	*ToolList
	LeftOut []string `json:"left_out,omitempty"`
}

// Baseline is the approved tool list that runs are compared with.
type Baseline struct {
	ApprovedBy string    `json:"approved_by"`
	ApprovedAt time.Time `json:"approved_at"`
	RunID      string    `json:"run_id"`
	Digest     string    `json:"digest"`
}

// EndpointLine is one more endpoint of a listing.
type EndpointLine struct {
	EndpointURL  string              `json:"endpoint_url"`
	ObservedAt   *time.Time          `json:"observed_at"`
	Answered     *bool               `json:"answered"`
	Availability *availability.State `json:"availability"`
}

const maxRelated = 10

// Report returns one page of a target's report. Unless they ask for pages, people get the whole tool list.
func (v *Views) Report(ctx context.Context, q ReportQuery) (*Report, error) {
	project, unread := v.project(ctx)
	local, ask := inProject(project, q.Target)
	resolve := v.ResolveRequired
	if local != nil {
		resolve = v.Resolve // A script has nothing to ask the archive for.
	}
	r, err := resolve(ctx, ask)
	if err != nil {
		return nil, err
	}
	usual, err := v.store.Schedule.Interval(ctx)
	if err != nil {
		return nil, err
	}
	report := new(Report)
	report.State, err = v.state(ctx, r, usual, true)
	if report.addLocal(q.Target, local, unread); err != nil || report.Status != Tracked {
		return report, err
	}
	if report.X402 != nil {
		report.X402.Resources = nil // they are paged once the rest has its size
	}
	opening := q.Cursor == "" && q.Tool == ""
	if opening {
		report.Listing = v.listing(r.Listing)
	} else if v.audience == Agents {
		report.trimDetails()
	}
	var e store.Endpoint
	if len(r.Endpoints) > 0 {
		e = r.Endpoints[0]
		report.IntervalSeconds = int64(e.Every(usual).Seconds())
		if report.Baseline, err = v.baseline(ctx, e); err != nil {
			return nil, err
		}
	}
	if opening && len(r.Endpoints) > 0 {
		if err := v.addRelated(ctx, report, r); err != nil {
			return nil, err
		}
	}
	v.shrink(report, MaxJSON*2/5, &report.LeftOut, report.cuts()...)
	if r.Listing.Kind == store.MCP {
		return report, v.addTools(ctx, report, e.State, q)
	}
	if report.X402 != nil {
		return report, v.pageResources(ctx, report, r, q)
	}
	return report, nil
}

// ResolveRequired is for a view of one target, where an empty one is a mistake in the call.
func (v *Views) ResolveRequired(ctx context.Context, target string) (Resolution, error) {
	if tidy(target) == "" {
		return Resolution{}, badArgument("target is missing; give a ref, a URL, a domain or a name")
	}
	return v.Resolve(ctx, target)
}

func (v *Views) baseline(ctx context.Context, e store.Endpoint) (*Baseline, error) {
	if e.BaselineID == 0 {
		return nil, nil
	}
	b, err := v.store.Baselines.ByID(ctx, e.BaselineID)
	return &Baseline{ApprovedBy: b.ApprovedBy, ApprovedAt: b.ApprovedAt, RunID: b.RunID, Digest: b.Digest}, err
}

func (v *Views) addRelated(ctx context.Context, report *Report, r Resolution) error {
	subject := r.Endpoints[0]
	endpoints, err := v.store.Endpoints.OfListing(ctx, r.Listing.ID)
	if err != nil {
		return err
	}
	for _, e := range endpoints {
		if e.ID != subject.ID {
			report.OtherEndpoints = append(report.OtherEndpoints, EndpointLine{v.ShowURL(e.URL), knownTime(e.State.ObservedAt), answered(e.State.Outcome), known(e.State.Availability)})
		}
	}
	if more := len(report.OtherEndpoints) - maxRelated; more > 0 && v.audience == Agents {
		report.OtherEndpoints = report.OtherEndpoints[:maxRelated]
		report.LeftOut = append(report.LeftOut, text.Count(more, "more endpoint"))
	}
	listings, err := v.store.Listings.OfEndpoint(ctx, subject.ID, maxRelated+2)
	for _, l := range listings {
		if l.ID != r.Listing.ID && l.Status.Listed() {
			report.OtherRefs = append(report.OtherRefs, v.ShowName(l.Ref))
		}
	}
	if len(report.OtherRefs) > maxRelated {
		report.OtherRefs = report.OtherRefs[:maxRelated]
		report.LeftOut = append(report.LeftOut, "more listings of this endpoint")
	}
	return err
}

func answered(outcome store.Outcome) *bool {
	if outcome == "" || outcome == store.Uncounted {
		return nil
	}
	return new(outcome.Answered())
}

// cuts leave room for the tools.
func (r *Report) cuts() []cut {
	shorten := func(most int) func() {
		return func() {
			for i := range r.Checks {
				r.Checks[i].Message = text.Cap(r.Checks[i].Message, most)
			}
		}
	}
	return []cut{
		{"all but the first notes and findings; each flagged tool has its own", func() { r.trimDetails() }},
		{"the other endpoints and listings", func() { r.OtherEndpoints, r.OtherRefs = nil, nil }},
		{"the listing's addresses and packages", func() {
			if r.Listing != nil {
				r.Listing.Remotes, r.Listing.Packages = nil, nil
			}
		}},
		{"the ends of long messages", shorten(maxBrief / 2)},
		{"the listing", func() { r.Listing = nil }},
		{"the details of the run", func() { r.Details = nil }},
		{"the checks' messages", shorten(0)},
	}
}
