package record

import (
	"context"
	"fmt"
	"net/url"

	"github.com/mcplookout/lookout/store"
)

// optedOut names the URLs on an endpoint's host that its run must not be led to. It reads them
// before the run, whose time must not go on our database.
func (r *Recorder) optedOut(ctx context.Context, e store.Endpoint) (func(*url.URL) bool, error) {
	if e.Trusted {
		return nil, nil // or a server could end the operator's watch by redirecting to a path that has opted out
	}
	if e.NoOptOuts {
		return nil, nil
	}
	own, err := url.Parse(e.URL)
	if err != nil {
		return nil, err
	}
	optOuts, err := r.options.Ledger.Archive.Endpoints.HostOptOuts(ctx, own.Hostname())
	if err != nil {
		return nil, fmt.Errorf("reading the host's opt-outs: %w", err)
	}
	return optOuts.Besides(own).Forbids, nil
}
