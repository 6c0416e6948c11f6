package tools

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/probe/x402/unpaid"
)

// readTerms asks once for the terms of a URL that answered the MCP probe with a 402, by the method that drew it.
func (o *Observer) readTerms(ctx context.Context, u *url.URL, seen *observation.Observation, avoid func(*url.URL) bool) (*x402.Result, error) {
	i := slices.IndexFunc(seen.Exchanges, func(e observation.Exchange) bool {
		return e.Status == http.StatusPaymentRequired && !e.Step.IsMetadata()
	})
	if i < 0 {
		return nil, nil
	}
	resource := x402.Resource{URL: u.String(), Method: http.MethodPost, DeclaresInput: true}
	if seen.Exchanges[i].Step == observation.OpenStream {
		resource.Method = http.MethodGet
	}
	asked, err := unpaid.Probe(ctx, unpaid.Options{Origin: netguard.Origin(u), Resources: []x402.Resource{resource}, SkipManifest: true,
		Allow: o.options.Allow, Avoid: avoid, UserAgent: netguard.UserAgent(o.options.PublicURL), Now: o.options.Views.Now})
	if err != nil {
		return nil, err
	}
	o.backsOff(u, asked)
	return &x402.Judge(asked).Results[0], nil
}
