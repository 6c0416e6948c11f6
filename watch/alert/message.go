package alert

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
)

// message is a Standard Webhooks payload that is a Slack message too.
type message struct {
	// Type is the first of Data.Types.
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	slack
	Data data `json:"data"`
}

type data struct {
	Types []string `json:"types"`
	// Availability is set when it has changed.
	Availability availability.State `json:"availability,omitempty"`
	Ref          string             `json:"ref"`
	EndpointURL  string             `json:"endpoint_url"`
	ReportURL    *string            `json:"report_url"`
	RunID        string             `json:"run_id,omitempty"`
	Events       []report.Event     `json:"events"`
	// Summary stands in the place of events, for what is no change of the server's.
	Summary string `json:"summary,omitempty"`
	// EventsOmitted counts those that only the history has.
	EventsOmitted int `json:"events_omitted"`
	// Endpoints are those that cannot be reached from here.
	Endpoints        []endpoint `json:"endpoints,omitempty"`
	EndpointsOmitted int        `json:"endpoints_omitted,omitempty"`
}

// topic is what an event is about. The most pressing comes first.
type topic int

const (
	baselineFailed topic = iota
	down
	unreadable
	blocked
	recovered
	changed
	maintainer
)

func topicOf(e store.Event) topic {
	switch now := e.Detail.Availability; {
	case now == availability.Silent, now == availability.NotServing:
		return down
	case now == availability.ListUnreadable:
		return unreadable
	case now == availability.Blocked:
		return blocked
	case e.Detail.Recovered:
		return recovered
	}
	switch e.Kind {
	case store.EventBaselineFailed:
		return baselineFailed
	case store.EventReleaseUnread:
		return unreadable
	case store.EventStoppedAnswering, store.EventServerErrorsBegan:
		return down
	case store.EventResumedAnswering, store.EventServerErrorsEnded, store.EventReleaseRead:
		return recovered
	case store.EventClaimed, store.EventClaimEnded, store.EventIntervalChanged, store.EventOptedOut, store.EventOptedIn, store.EventBaselineApproved:
		return maintainer
	}
	return changed
}

func (t topic) describe(events int) (messageType, words string) {
	switch t {
	case baselineFailed:
		return "endpoint.baseline_failed", "differs from its approved baseline"
	case down:
		return "endpoint.down", "is down"
	case unreadable:
		return "endpoint.list_unreadable", "its list cannot be read, so changes go unseen"
	case blocked:
		return "endpoint.blocked", "has turned Lookout away twice in a row, so changes go unseen"
	case recovered:
		return "endpoint.recovered", "works again"
	case maintainer:
		return "endpoint.claim_updated", "its maintainer's claim or choices changed"
	default:
		return "endpoint.changed", text.Count(events, "change")
	}
}

func (w *Webhook) compose(ctx context.Context, alert store.Alert) (*message, error) {
	d, err := w.subject(ctx, alert.EndpointID)
	switch {
	case err != nil:
		return nil, err
	case alert.Notice != nil:
		return composeNotice(alert, d), nil
	case alert.Unreachable != nil:
		return w.composeUnreachable(ctx, alert, d)
	}
	events, err := w.store.Alerts.Events(ctx, alert)
	if err != nil || len(events) == 0 {
		return nil, cmp.Or(err, store.ErrDamaged)
	}
	store.SortByWeight(events)
	slices.SortStableFunc(events, func(a, b store.Event) int { return cmp.Compare(topicOf(a), topicOf(b)) })
	var counts [maintainer + 1]int
	for _, event := range events {
		d.Availability = cmp.Or(d.Availability, event.Detail.Availability)
		if counts[topicOf(event)]++; len(d.Events) < report.MaxEvents {
			d.Events = append(d.Events, w.views.Event(event))
		}
	}
	d.RunID, d.EventsOmitted = events[0].RunID, len(events)-len(d.Events)
	if counts[down] > 0 {
		counts[recovered] = 0 // a silence that turns into errors is no recovery
	}
	var news []string
	for t, count := range counts {
		if count > 0 {
			messageType, words := topic(t).describe(count)
			d.Types, news = append(d.Types, messageType), append(news, words)
		}
	}
	if d.Availability != "" {
		news = append(news, "now "+string(d.Availability))
	}
	return &message{Type: d.Types[0], Timestamp: alert.At, slack: forSlack(d, strings.Join(news, "; ")), Data: d}, nil
}

// subject names an endpoint as the operator does, if it is theirs.
func (w *Webhook) subject(ctx context.Context, endpointID int64) (data, error) {
	const mostListings = 1000
	e, err := w.store.Endpoints.ByID(ctx, endpointID)
	if err != nil {
		return data{}, err
	}
	listings, err := w.store.Listings.OfEndpoint(ctx, endpointID, mostListings)
	if err != nil || len(listings) == 0 {
		return data{}, cmp.Or(err, store.ErrDamaged)
	}
	own := slices.IndexFunc(listings, func(l store.Listing) bool { return l.Source == store.SourceOperator && l.Status.Listed() })
	listing := listings[max(own, 0)]
	d := data{Ref: w.views.ShowName(listing.Ref), EndpointURL: w.views.ShowURL(e.URL)}
	if w.options.PublicURL == "" {
		return d, nil
	}
	// A ref leads to its listing's main endpoint, which need not be this one.
	endpoints, err := w.store.Endpoints.OfListing(ctx, listing.ID)
	if len(endpoints) > 0 && endpoints[0].ID == e.ID && d.Ref == listing.Ref {
		d.ReportURL = new(w.options.PublicURL + "/servers/" + report.TargetPath(listing.Ref))
	} else if d.EndpointURL == e.URL {
		d.ReportURL = new(w.options.PublicURL + "/servers/" + report.TargetPath(e.URL))
	}
	return d, err
}
