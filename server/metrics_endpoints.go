package server

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/store"
)

// collectTracked gives the figures of each endpoint that the operator tracks. One that is not known is left out.
func (c archiveCollector) collectTracked(ctx context.Context, out chan<- prometheus.Metric) error {
	all, err := c.archive.Listings.Tracked(ctx)
	for _, t := range all {
		if t.Listing.Status.Listed() && err == nil {
			err = c.collectEndpoint(ctx, t.Endpoint, func(name, help string, value float64) {
				out <- gauge("endpoint_"+name, help, value, prometheus.Labels{"ref": t.Listing.Ref})
			})
		}
	}
	return err
}

func (c archiveCollector) collectEndpoint(ctx context.Context, e store.Endpoint, put func(name, help string, value float64)) error {
	if e.Credentials != nil {
		put("login_needed", "Whether its credentials do not work, so that it is not being read.", truth(e.CredentialFault != ""))
	}
	state := e.State
	if state.RunID == "" {
		return nil
	}
	put("last_run_timestamp_seconds", "When the latest run that counts was made.", float64(state.ObservedAt.Unix()))
	if state.Availability != "" && state.FaultAt.IsZero() && e.CredentialFault == "" {
		put("up", "Whether the latest run got its list or an auth challenge. Absent while the trouble may be Lookout's own.", truth(state.Availability.Up()))
	}
	if state.ToolCount != nil {
		put("tools", "Tools in the latest list that was read.", float64(*state.ToolCount))
	}
	if certificate, summary := factsOf(e); certificate != nil || summary != nil {
		if certificate != nil && !certificate.NotAfter.IsZero() {
			put("certificate_expiry_timestamp_seconds", "When its certificate expires.", float64(certificate.NotAfter.Unix()))
		}
		if differs, known := summary.DiffersFrom(e.BaselineID); known {
			put("differs_from_baseline", "Whether it differs from the approved baseline.", truth(differs))
		}
	}
	heads, err := c.archive.Runs.Heads(ctx, e.ID, 1)
	if len(heads) > 0 && heads[0].LatencyMS != nil && !heads[0].VantageFault {
		put("latency_seconds", "The median time of a request in the latest run.", float64(*heads[0].LatencyMS)/1000)
	}
	return err
}

// factsOf gives nil for what the state lacks.
func factsOf(e store.Endpoint) (*observation.TLS, *store.Summary) {
	var host store.HostSummary
	var summary store.Summary
	if e.Kind == store.X402 && e.State.Summary(&host) == nil {
		return host.TLS, nil
	}
	if e.Kind == store.MCP && e.State.Summary(&summary) == nil {
		return summary.Facts.TLS, &summary
	}
	return nil, nil
}

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
