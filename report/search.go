package report

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/toolset"
)

// The usual and the largest number of search results.
const (
	DefaultHits = 10
	MaxHits     = 25
)

const maxQueryBytes = 1000

// SearchQuery asks for listings by words, by what their endpoints were last seen to be, or by both.
type SearchQuery struct {
	Query            string `json:"query"`
	Transport        string `json:"transport"`
	ProtocolRevision string `json:"protocol_revision"`
	AuthRequired     *bool  `json:"auth_required"`
	Limit            int    `json:"limit"`
}

// Search is the answer of search_mcps.
type Search struct {
	Results []Entry  `json:"results"`
	Message string   `json:"message,omitempty"`
	LeftOut []string `json:"left_out,omitempty"`
}

// Entry is a listing in a few words. Its facts are the last that were seen, on whichever run.
type Entry struct {
	Ref           string       `json:"ref" jsonschema:"Untrusted text."`
	Kind          store.Kind   `json:"kind"`
	ListingStatus store.Status `json:"listing_status"`
	EndpointURL   string       `json:"endpoint_url,omitempty" jsonschema:"Untrusted text."`
	Title         string       `json:"untrusted_title,omitempty"`
	Summary       string       `json:"untrusted_summary" jsonschema:"Made from the tool names, or an x402 host's paths."`
	Standing
	Facts
	Earlier []string `json:"from_earlier_run,omitempty" jsonschema:"Fields that the latest run did not see."`
}

// Search returns listings by relevance and then recency. No state or score has a part in the order.
func (v *Views) Search(ctx context.Context, q SearchQuery) (*Search, error) {
	query, err := q.validate()
	if err != nil {
		return nil, err
	}
	hits, err := v.search(ctx, query)
	if err != nil {
		return nil, err
	}
	listings := make([]store.Listing, len(hits))
	for i, hit := range hits {
		listings[i] = hit.Listing
	}
	entries, err := v.entries(ctx, listings, query)
	if err != nil {
		return nil, err
	}
	search := &Search{Results: []Entry{}, Message: searchMessage(len(hits), len(hits) > 0 && hits[0].Partial)}
	page := v.pageAfter(search)
	for i, entry := range entries {
		if !page.takes(entry) {
			search.LeftOut = []string{text.Count(len(hits)-i, "less relevant result")}
			break
		}
		search.Results = append(search.Results, entry)
	}
	return search, nil
}

func searchMessage(matches int, partial bool) string {
	switch {
	case matches == 0:
		return "Nothing that this Lookout knows of matches, which does not mean that no such server exists. Try other words or fewer filters."
	case partial:
		return "No listing has all of these words. These have some of them, or words that begin with them."
	}
	return ""
}

func (q SearchQuery) validate() (store.Query, error) {
	query, err := q.read()
	if query.Text == "" && query.Transport == "" && query.Revision == "" && q.AuthRequired == nil {
		return query, badArgument("query is missing; give some words, such as a name or what the server should do")
	}
	return query, err
}

func (q SearchQuery) read() (query store.Query, err error) {
	query = store.Query{Text: strings.TrimSpace(q.Query), Transport: strings.ToLower(strings.TrimSpace(q.Transport)),
		Revision: strings.TrimSpace(q.ProtocolRevision), AuthRequired: q.AuthRequired}
	_, notADate := time.Parse(time.DateOnly, query.Revision)
	switch {
	case len(query.Text) > maxQueryBytes:
		return query, badArgument("query is longer than %d bytes; give a few words", maxQueryBytes)
	case query.Transport != "" && query.Transport != string(observation.StreamableHTTP) && query.Transport != string(observation.SSE) && query.Transport != string(observation.Stdio):
		return query, badArgument(`transport must be "streamable-http", "sse" or "stdio"`)
	case query.Revision != "" && notADate != nil:
		return query, badArgument("protocol_revision must be a date such as 2025-11-25")
	}
	query.Limit, err = limitOf(q.Limit, DefaultHits, MaxHits)
	return query, err
}

func (v *Views) entries(ctx context.Context, listings []store.Listing, query store.Query) ([]Entry, error) {
	usual, err := v.store.Schedule.Interval(ctx)
	if err != nil {
		return nil, err
	}
	endpoints, err := v.store.Endpoints.BriefsOf(ctx, listings)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(listings))
	for i, l := range listings {
		if entries[i], err = v.entry(ctx, l, endpoints[l.ID], query, usual); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// entry shows the listing's first endpoint that passes the query's filters.
func (v *Views) entry(ctx context.Context, l store.Listing, endpoints []store.Endpoint, query store.Query, usual time.Duration) (entry Entry, err error) {
	entry = Entry{Ref: v.ShowName(l.Ref), Kind: l.Kind, ListingStatus: l.Status, Title: v.screen().line("", l.Details.Title, maxLabel), Summary: "No endpoint to probe."}
	if len(endpoints) == 0 {
		return entry, nil
	}
	e := endpoints[max(0, slices.IndexFunc(endpoints, func(e store.Endpoint) bool { return passes(e.State, query) }))]
	entry.EndpointURL, entry.Standing = v.ShowURL(e.URL), v.standing(e, usual)
	entry.Facts = Facts{Answered: answered(e.State.Outcome), Transport: known(e.State.Transport), ProtocolRevision: known(oneLine(e.State.Revision, maxLabel)),
		AuthRequired: e.State.AuthRequired, ToolCount: e.State.ToolCount}
	switch {
	case e.Kind == store.X402:
		entry.Summary, err = v.hostSummary(ctx, e)
	case e.State.ObservedAt.IsZero():
		entry.Summary = "Not probed yet."
	default:
		err = v.addLastSeen(ctx, &entry, e)
	}
	return entry, err
}

func passes(s store.State, q store.Query) bool {
	return (q.Outcome == "" || s.Outcome == q.Outcome) && (q.Availability == "" || s.Availability == q.Availability) &&
		(q.Transport == "" || s.Transport == q.Transport) && (q.Revision == "" || s.Revision == q.Revision) &&
		(q.AuthRequired == nil || s.AuthRequired != nil && *s.AuthRequired == *q.AuthRequired)
}

func (v *Views) savedSummary(ctx context.Context, digest string) (string, error) {
	if summary, ok := v.summaries.Get(digest); ok {
		return summary, nil
	}
	list, err := v.SavedList(ctx, digest)
	if err != nil {
		return "", err
	}
	summary := v.summarise(list, 8)
	v.summaries.Add(digest, summary)
	return summary, nil
}

// summarise names the first tools of a list, and uses none of their descriptions.
func (v *Views) summarise(list *toolset.List, most int) string {
	if list.Len() == 0 {
		return "No tools."
	}
	s := v.screen()
	var names []string
	for _, tool := range first(list.Tools(), most) {
		names = append(names, s.name("", tool.Name, maxLabel))
	}
	// Names that are harmless one by one can spell a sentence together.
	if found := scanName(strings.Join(names, " ")); len(s.findings) == 0 && s.hides("", found) {
		names = []string{withheld(found)}
	}
	summary := text.Count(list.Len(), "tool") + ": " + strings.Join(names, ", ")
	if more := list.Len() - most; more > 0 {
		summary += " and " + strconv.Itoa(more) + " more"
	}
	return summary
}

// Remarks gives in a few words when the entry was seen, and what would keep someone from using it.
func (e Entry) Remarks(now time.Time) string {
	var remarks []string
	if e.ObservedAt != nil {
		remarks = append(remarks, "observed "+text.Ago(*e.ObservedAt, now))
	}
	if e.Package != nil && e.Package.Version != "" {
		remarks = append(remarks, "release "+text.Quote(e.Package.Version, maxLabel))
	}
	if e.Package != nil && e.Package.Problem != "" {
		remarks = append(remarks, e.Package.Problem)
	}
	if e.Stale {
		remarks = append(remarks, "stale")
	}
	if e.Availability != nil {
		remarks = append(remarks, string(*e.Availability))
	} else if e.ObservedAt != nil && e.VantageFaultAt == nil && e.Package == nil {
		remarks = append(remarks, "could not be probed")
	}
	if e.VantageFaultAt != nil {
		remarks = append(remarks, "now "+NotReachable)
	}
	if e.AuthRequired != nil && *e.AuthRequired && !e.FromEarlierRun("auth_required") {
		remarks = append(remarks, "asks for credentials")
	}
	if e.OptedOut {
		remarks = append(remarks, "opted out")
	}
	if e.ListingStatus != store.Active {
		remarks = append(remarks, string(e.ListingStatus))
	}
	return strings.Join(remarks, ", ")
}
