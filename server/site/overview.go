package site

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/mcplookout/lookout/client/setup"
	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
)

type overviewPage struct {
	*report.Overview
	Breakdowns []breakdown
	Changes    []report.EventGroup
	AddLine    string
}

// breakdown is a bar chart whose bars are parts of Total.
type breakdown struct {
	Title, Of string
	Total     int
	Bars      []bar
}

type bar struct {
	mark
	Count int
	// Link leads to the directory, if it has a filter for the bar.
	Link string
}

// Share is a bar's part of the whole, from 0 to 1.
func (b breakdown) Share(of bar) float64 { return float64(of.Count) / float64(max(b.Total, 1)) }

// Percent is Share out of 100.
func (b breakdown) Percent(of bar) float64 { return 100 * b.Share(of) }

func (s *Site) overview(r *http.Request) (page, error) {
	o, err := s.views.Overview(r.Context())
	if err != nil {
		return page{}, err
	}
	data := overviewPage{Overview: o, AddLine: setup.ClaudeAddLine(s.origin(r) + "/mcp")}
	for _, b := range []breakdown{
		responses("MCP endpoints", store.MCP, o.MCP),
		shares("Protocol revisions", "that completed a handshake", "revision", o.Revisions),
		shares("Transports", "that answered", "transport", o.Transports),
		responses("x402 hosts", store.X402, o.X402),
	} {
		if b.Total > 0 {
			data.Breakdowns = append(data.Breakdowns, b)
		}
	}
	data.Changes, err = s.views.Changes(r.Context(), report.ChangesQuery{Groups: 12, Events: 2})
	return page{Template: "overview", Section: "/", Data: data}, err
}

func responses(title string, kind store.Kind, r report.Responses) breakdown {
	b := breakdown{Title: title, Of: "watched", Total: r.Watched}
	for _, state := range availability.All() {
		if count := r.ByAvailability[state]; count > 0 || kind == store.MCP {
			b.Bars = append(b.Bars, bar{availabilityMark(state), count, "/servers?kind=" + string(kind) + "&availability=" + string(state)})
		}
	}
	if count := r.ByAvailability[""]; count > 0 {
		b.Bars = append(b.Bars, bar{availabilityMark(""), count, ""})
	}
	return b
}

func shares(title, of, filter string, parts []report.Share) breakdown {
	const mostBars = 6
	b := breakdown{Title: title, Of: of}
	if len(parts) > mostBars {
		// Revisions that a few servers make up must not push the common ones off the chart.
		parts = slices.SortedStableFunc(slices.Values(parts), func(a, b report.Share) int { return b.Endpoints - a.Endpoints })
	}
	for i, part := range parts {
		b.Total += part.Endpoints
		switch {
		case i < mostBars:
			b.Bars = append(b.Bars, bar{mark{Words: part.Name, Tone: "seen"}, part.Endpoints, "/servers?response=answered&" + filter + "=" + url.QueryEscape(part.Name)})
		case i == mostBars:
			b.Bars = append(b.Bars, bar{mark{Words: "Others", Tone: "quiet"}, part.Endpoints, ""})
		default:
			b.Bars[mostBars].Count += part.Endpoints
		}
	}
	return b
}
