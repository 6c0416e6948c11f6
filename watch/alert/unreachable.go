package alert

import (
	"context"
	"errors"
	"strings"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
)

// mostNamed bounds the endpoints of one message.
const mostNamed = 50

type endpoint struct {
	Ref         string `json:"ref"`
	EndpointURL string `json:"endpoint_url"`
}

// composeUnreachable names the endpoints of an outage that may be ours.
func (w *Webhook) composeUnreachable(ctx context.Context, alert store.Alert, d data) (*message, error) {
	d.Types, d.Events = []string{"endpoint.unreachable"}, []report.Event{}
	var refs []string
	for _, id := range alert.Unreachable {
		e, err := w.store.Endpoints.ByID(ctx, id)
		if errors.Is(err, store.ErrNotFound) {
			continue // it was forgotten while the outage lasted
		}
		if err != nil {
			return nil, err
		}
		if !e.Trusted && !w.options.All && id != alert.EndpointID {
			continue
		}
		if len(d.Endpoints) == mostNamed {
			d.EndpointsOmitted++
			continue
		}
		named, err := w.subject(ctx, id)
		if err != nil {
			return nil, err
		}
		d.Endpoints, refs = append(d.Endpoints, endpoint{named.Ref, named.EndpointURL}), append(refs, text.Cap(named.Ref, maxName))
	}
	shown := refs[:min(len(refs), mostShown)]
	news := ": " + report.NotReachable
	if more := len(refs) + d.EndpointsOmitted - len(shown); more > 0 {
		news = " and " + text.Count(more, "more endpoint") + news
	}
	s := slack{Text: strings.ReplaceAll(inert(strings.Join(shown, " ")), " ", ", ") + news}
	s.addPlain(strings.Join(shown, ", ") + news)
	s.addPlain("On " + text.Moment(alert.At) + " Lookout could not tell their outage from its own. Check its network and its clock. Until it can, their runs count for nothing, and changes go unseen.")
	return &message{Type: d.Types[0], Timestamp: alert.At, slack: s, Data: d}, nil
}
