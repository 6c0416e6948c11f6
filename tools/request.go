package tools

import (
	"context"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/report"
)

type requestQuery struct {
	Target *string `json:"target"`
}

func (s *Server) addRequestCheck() {
	observer := NewObserver(ObserverOptions{Endpoints: s.options.Store.Endpoints, Views: s.Views, Allow: s.options.AllowRequestsTo, PublicURL: s.options.PublicURL, Packages: s.options.Packages})
	add(s, tool[requestQuery, report.Observation]{
		name:  "request_check",
		title: "Have Lookout look at a URL now",
		description: "Makes Lookout contact a URL now, so ask the person first, every time. It is for a server that check_mcps does not know. " +
			"Gives one unsigned observation: what was seen (tool count, revision, fingerprints, auth, TLS, hygiene findings, x402 terms) and what could not be, with no check states. " +
			"It stays on that origin, calls no tool and keeps nothing. It has quotas. A repeat within 60 seconds gets the earlier answer.",
		arguments: []argument{{name: "target", required: true,
			schema: jsonschema.Schema{Type: "string", Description: "A full URL that holds no key, or on a private Lookout a package: npm:NAME, or its command."}}},
		detailed:       []string{"noticed", "not_seen"},
		contactsOthers: true,
		answer: func(ctx context.Context, q requestQuery) (*report.Observation, error) {
			if q.Target == nil {
				return nil, report.ArgumentError("target is missing; give a full URL such as https://example.com/mcp")
			}
			return observer.Observe(ctx, strings.TrimSpace(*q.Target))
		},
		text: (*summary).observation,
	})
}

func (t *summary) observation(o *report.Observation) {
	t.line("%s: %s. %s", quoted(o.Target), o.Status, o.Message)
	if o.Status != report.Observed {
		return
	}
	if o.Repeat {
		t.say("This is the observation from within the last minute; nothing was sent again.")
	}
	t.line("Observed %s: %s.", strings.TrimSuffix(text.Dated(*o.ObservedAt, t.now)+", "+string(o.Availability), ", "), o.Phrase())
	if p := o.Package; p != nil {
		t.line("Release %s of %s.", quoted(p.Version), quoted(p.Name))
	}
	if o.X402 != nil {
		t.say("x402 terms, from one unpaid request. Lookout never pays, so it cannot say what a payment buys.")
		t.resource(*o.X402)
	}
	for _, remark := range o.Noticed {
		t.line("Noticed (%s): %s", joined(remark.About), remark.Message)
	}
	for _, remark := range o.NotSeen {
		t.line("Not seen (%s): %s", joined(remark.About), remark.Message)
	}
	t.fingerprints(o.Fingerprints)
	t.details(o.Details)
	if o.Summary != "" {
		t.say(quoted(o.Summary))
	}
	t.leftOut(o.LeftOut)
	t.say(untrustedNotice)
}
