package site

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/suite"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
)

type directoryPage struct {
	Query, Message string
	Filters        []filter
	Filtered       bool
	Rows           []directoryRow
	// Count says how many matches a search has. First leads back from a page past the end.
	Count, First string
	pager
}

type directoryRow struct {
	report.Entry
	Response mark
}

// pager holds the addresses of the pages around one. Each is empty at its end.
type pager struct{ Previous, Next string }

type filter struct {
	Name, Label, Chosen string
	Options             []option
}

type option struct{ Value, Label string }

func filters() []filter {
	var revisions []option
	for _, revision := range suite.Defined().Revisions {
		revisions = append(revisions, option{revision, revision})
	}
	var states []option
	for _, state := range availability.All() {
		states = append(states, option{string(state), string(state)})
	}
	return []filter{
		{Name: "kind", Label: "Kind", Options: []option{{string(store.MCP), "MCP servers"}, {string(store.X402), "x402 hosts"}}},
		{Name: "availability", Label: "Latest run", Options: states},
		{Name: "response", Label: "Response", Options: []option{{"answered", "Handshake or challenge"}, {"other", "Any other"}, {"none", "None"}}},
		{Name: "auth", Label: "Credentials", Options: []option{{"true", "Asked for"}, {"false", "Not asked for"}}},
		{Name: "revision", Label: "Revision", Options: revisions},
		{Name: "transport", Label: "Transport", Options: []option{{string(observation.StreamableHTTP), "Streamable HTTP"}, {string(observation.SSE), "HTTP+SSE"}}},
	}
}

func (s *Site) directory(r *http.Request) (page, error) {
	form := r.URL.Query()
	// Someone may paste a URL with their key in it, which must not come back in the page or its links.
	data := directoryPage{Query: strings.TrimSpace(form.Get("q")), Filters: filters()}
	if strings.Contains(data.Query, "://") {
		data.Query = report.Echo(data.Query)
	}
	kept, err := data.choose(form)
	if err != nil {
		return page{}, err
	}
	if data.Query != "" && !data.Filtered {
		if path, err := s.exactMatch(r, form.Get("q")); path != "" || err != nil {
			return page{Redirect: path}, err
		}
	}
	query := report.DirectoryQuery{
		SearchQuery: report.SearchQuery{Query: data.Query, Transport: kept.Get("transport"), ProtocolRevision: kept.Get("revision")},
		Kind:        store.Kind(kept.Get("kind")), After: form.Get("after"), Before: form.Get("before"),
		Outcome:      map[string]store.Outcome{"answered": store.Qualified, "other": store.Responded, "none": store.Silent}[kept.Get("response")],
		Availability: availability.State(kept.Get("availability")),
	}
	if kept.Has("auth") {
		query.AuthRequired = new(kept.Get("auth") == "true")
	}
	found, err := s.views.Directory(r.Context(), query)
	if err != nil {
		return page{}, err
	}
	for _, e := range found.Entries {
		data.Rows = append(data.Rows, directoryRow{e, response(e.EndpointURL, e.Standing)})
	}
	data.Message, data.pager = found.Message, pager{withCursor("/servers", kept, "before", found.Previous), withCursor("/servers", kept, "after", found.Next)}
	if data.Count = countOf(found); len(data.Rows) == 0 && query.After != "" {
		data.First = "/servers?" + kept.Encode()
	}
	return page{Template: "directory", Title: "Servers", Section: "/servers", Data: data}, nil
}

func countOf(d *report.Directory) string {
	count := text.Number(d.Matches) + " matches"
	switch {
	case d.Matches == 0:
		return ""
	case d.Matches == 1:
		return "1 match."
	case d.MoreMatches:
		count = "Over " + count + "; add a word or a filter to reach those past that number"
	}
	if d.Matches > len(d.Entries) {
		count += ". These are " + text.Number(d.Skipped+1) + " to " + text.Number(d.Skipped+len(d.Entries))
	}
	return count + "."
}

// choose reads the filters, and returns what the links to other pages must keep.
func (d *directoryPage) choose(form url.Values) (url.Values, error) {
	kept := url.Values{}
	if d.Query != "" {
		kept.Set("q", d.Query)
	}
	for i := range d.Filters {
		f := &d.Filters[i]
		if f.Chosen = form.Get(f.Name); f.Chosen == "" {
			continue
		}
		if !slices.ContainsFunc(f.Options, func(o option) bool { return o.Value == f.Chosen }) {
			// The overview also links to revisions that the suite does not know.
			if _, notADate := time.Parse(time.DateOnly, f.Chosen); f.Name != "revision" || notADate != nil {
				return nil, report.ArgumentError("the directory has no such choice of " + f.Name + "; search again, and pick one from the list")
			}
			f.Options = append(f.Options, option{f.Chosen, f.Chosen})
		}
		kept.Set(f.Name, f.Chosen)
		d.Filtered = true
	}
	return kept, nil
}

// exactMatch gives the report's path if the words are a whole ref or an endpoint's URL.
func (s *Site) exactMatch(r *http.Request, words string) (string, error) {
	if !strings.Contains(words, "/") {
		return "", nil
	}
	found, err := s.views.Resolve(r.Context(), words)
	if err != nil || found.Subject.Status != report.Tracked {
		return "", err
	}
	if way := *found.Subject.Resolution; way != report.ByRef && way != report.ByURL {
		return "", nil
	}
	return "/servers/" + report.TargetPath(targetOf(found)), nil
}

// withCursor is empty if the cursor is.
func withCursor(path string, kept url.Values, name, cursor string) string {
	if cursor == "" {
		return ""
	}
	return path + "?" + strings.TrimPrefix(kept.Encode()+"&", "&") + name + "=" + url.QueryEscape(cursor)
}
