package report

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/probe/hygiene"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/toolset"
)

// The usual and the largest number of events on a page.
const (
	DefaultEvents = 20
	MaxEvents     = 50
)

// maxHistories bounds the endpoints whose events are merged, each of which costs a read.
const maxHistories = 200

// HistoryQuery asks for a page of a target's events.
type HistoryQuery struct {
	Target string `json:"target"`
	Limit  int    `json:"limit"`
	Cursor string `json:"cursor"`
}

// History is the answer of get_mcp_history.
type History struct {
	Subject
	Events     []Event `json:"events"`
	NextCursor *string `json:"next_cursor"`
}

// Event is one change. It happened after Since, when that is known, and by At.
type Event struct {
	ID      int64      `json:"id"`
	Kind    string     `json:"kind"`
	Since   *time.Time `json:"since" jsonschema:"The change happened after this time and by at."`
	At      time.Time  `json:"at"`
	RunID   string     `json:"run_id,omitempty"`
	Summary string     `json:"summary"`
	// Total counts the events of the large change that this is one of.
	Total int `json:"total,omitempty"`
	// Availability and Previous are set for a change of availability.
	Availability availability.State `json:"availability,omitempty"`
	Previous     availability.State `json:"previous_availability,omitempty"`
	// EndpointURL is set when the event is of another endpoint than the history's own.
	EndpointURL   string            `json:"endpoint_url,omitempty"`
	Part          toolset.Part      `json:"part,omitempty" jsonschema:"prompts or resource_templates"`
	Handshake     toolset.Handshake `json:"handshake,omitempty" jsonschema:"Set if seen under only one of two."`
	BreaksCallers *bool             `json:"breaks_callers,omitempty"`
	MayBreak      bool              `json:"may_break,omitempty"`
	AffectsModel  *bool             `json:"affects_model,omitempty"`
	Tool          string            `json:"untrusted_tool,omitempty"`
	Path          string            `json:"untrusted_path,omitempty"`
	Before        json.RawMessage   `json:"untrusted_before,omitempty"`
	After         json.RawMessage   `json:"untrusted_after,omitempty"`
	Truncated     bool              `json:"truncated,omitempty" jsonschema:"Before and after are cut to where they first differ."`
	Findings      []Finding         `json:"hygiene_findings,omitempty"`
}

// History returns events, newest first: a listing's own, and those of the endpoint that a URL names
// or else of every endpoint that the listing has or had. Those of a large change come weightiest first.
func (v *Views) History(ctx context.Context, q HistoryQuery) (*History, error) {
	limit, err := limitOf(q.Limit, DefaultEvents, MaxEvents)
	if err != nil {
		return nil, err
	}
	from, err := parseHistoryCursor(q.Cursor)
	if err != nil {
		return nil, err
	}
	r, err := v.ResolveRequired(ctx, q.Target)
	if err != nil {
		return nil, err
	}
	history := &History{Subject: r.Subject, Events: []Event{}}
	if history.Status != Tracked {
		return history, nil
	}
	ids, err := v.endpointIDs(ctx, r)
	if err != nil {
		return nil, err
	}
	if len(ids) > maxHistories {
		history.say("Only its first " + text.Count(maxHistories, "endpoint") + " are covered; ask for another by its URL.")
	}
	events, err := v.historyFrom(ctx, store.EventPage{ListingID: r.Listing.ID, EndpointIDs: first(ids, maxHistories), Limit: limit + 1}, from)
	if err != nil {
		return nil, err
	}
	if len(events) == 0 && q.Cursor == "" {
		history.say(whyNoEvents(r))
	}
	page := v.pageAfter(history)
	for i, stored := range events {
		event := v.Event(stored.Event)
		event.Total = stored.total
		if stored.EndpointID != 0 && (len(r.Endpoints) == 0 || stored.EndpointID != r.Endpoints[0].ID) {
			e, err := v.store.Endpoints.ByID(ctx, stored.EndpointID)
			if err != nil {
				return nil, err
			}
			event.EndpointURL = v.ShowURL(e.URL)
		}
		if i == limit || !page.takes(event) {
			history.NextCursor = new(events[i-1].next.String())
			break
		}
		history.Events = append(history.Events, event)
	}
	return history, nil
}

// endpointIDs adds to a listing's endpoints those that it named formerly.
func (v *Views) endpointIDs(ctx context.Context, r Resolution) (ids []int64, err error) {
	for _, e := range r.Endpoints {
		ids = append(ids, e.ID)
	}
	if way := *r.Subject.Resolution; way != ByURL && way != ByFormerURL {
		former, err := v.store.Endpoints.FormerOf(ctx, r.Listing.ID, maxHistories)
		if err != nil {
			return nil, err
		}
		ids = append(ids, slices.DeleteFunc(former, func(id int64) bool { return slices.Contains(ids, id) })...)
	}
	return ids, nil
}

func whyNoEvents(r Resolution) string {
	if len(r.Endpoints) == 0 {
		return whyNoEndpoint(r)
	}
	switch state := r.Endpoints[0].State; {
	case state.ObservedAt.IsZero():
		return whyNoRun(r.Endpoints[0])
	case r.Listing.Kind == store.MCP && state.Tools.Digest == "":
		return "No change was seen, but no run has read the tool list, so a change of the tools would not show."
	}
	return "No change was seen since it was first listed here, on " + text.Moment(r.Listing.FirstSeenAt) + "."
}

// Event shows a stored event, for a history, a feed or an alert.
func (v *Views) Event(e store.Event) Event {
	d := e.Detail
	return v.Screen(Event{ID: e.ID, Kind: e.Kind, Since: knownTime(e.Since), At: e.At, RunID: e.RunID, Summary: d.Summary, Part: d.Part, Handshake: d.Handshake,
		Availability: d.Availability, Previous: d.Previous,
		BreaksCallers: d.BreaksCallers, MayBreak: d.MayBreak, AffectsModel: d.AffectsModel, Tool: d.Tool, Path: d.Path, Before: d.Before, After: d.After, Truncated: d.Cut})
}

// Screen makes an event's untrusted text fit for this audience.
func (v *Views) Screen(event Event) Event {
	s := v.screen()
	event.Summary, event.Tool, event.Path = s.line("summary", event.Summary, maxBrief), s.name("tool", event.Tool, maxName), s.path(event.Path)
	before, after := s.value("before", event.Before), s.value("after", event.After)
	var cut bool
	event.Before, event.After, cut = shownPair(before, after, v.either(2*maxBrief, maxWhole/5))
	event.Findings, event.Truncated = s.findings, event.Truncated || cut
	return event
}

// value parses one side of a change. A side that is absent does not parse, and so is a missing value.
func (s *screen) value(field string, raw json.RawMessage) canon.Value {
	value, _ := canon.Parse(raw)
	if found := scanValue(value); s.hides(field, found) {
		return canon.StringOf(withheld(found))
	}
	return value
}

// path screens a JSON path by its keys. An unusual key stands quoted in brackets, and may have been cut short.
func (s *screen) path(path string) string {
	var found []hygiene.Finding
	for rest := path; len(found) == 0; {
		at := strings.Index(rest, `["`)
		if at < 0 {
			found = scanName(path)
			break
		}
		quoted, _ := strconv.QuotedPrefix(rest[at+1:])
		key, _ := strconv.Unquote(quoted)
		if strings.HasSuffix(key, "…") && !s.reveal {
			// What was cut off cannot be scanned, so what is left is not shown.
			return s.path(path[:len(path)-len(rest)+at]) + "[…]"
		}
		found, rest = scanName(key), rest[at+2+max(len(quoted)-1, 0):]
	}
	if s.hides("path", found) {
		return withheld(found)
	}
	return oneLine(path, maxPath)
}
