package store

import (
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/mcplookout/lookout/internal/netguard"
)

// HostOptOuts is what a host has asked of us, which binds probes outside the schedule too.
type HostOptOuts struct {
	// Backoff is the end of a pause that the host asked for.
	Backoff time.Time
	// OptedOut holds those of its endpoints whose maintainers want no contact.
	OptedOut []Endpoint
}

// Forbids reports whether a URL is one of the endpoints that have opted out, in any spelling that a
// server is likely to route alike. An x402 endpoint is its whole origin.
func (w HostOptOuts) Forbids(u *url.URL) bool {
	return slices.ContainsFunc(w.OptedOut, func(e Endpoint) bool { return e.covers(u) })
}

// Besides leaves out the opt-outs that cover a URL which is itself watched, as they cover
// ?tenant=b when ?tenant=a has opted out.
func (w HostOptOuts) Besides(watched *url.URL) HostOptOuts {
	w.OptedOut = slices.DeleteFunc(slices.Clone(w.OptedOut), func(e Endpoint) bool { return e.covers(watched) })
	return w
}

func (e Endpoint) covers(u *url.URL) bool {
	own, err := url.Parse(e.URL)
	return err == nil && netguard.SameSite(own, u) && (e.Kind == X402 || netguard.SameRoute(own, u))
}

// HostOptOuts returns the zero value for a host that the archive does not know.
func (s Endpoints) HostOptOuts(ctx context.Context, host string) (optOuts HostOptOuts, err error) {
	const hasOptedOut = `e.opted_out_at IS NOT NULL`
	// Few hosts have an opt-out, so the wide query waits for a reason.
	var someOptedOut bool
	id, err := optional(one(ctx, s.reader, func(row scanner) (id int64, err error) {
		err = row.Scan(&id, timeColumn{&optOuts.Backoff}, &someOptedOut)
		return id, err
	}, `SELECT id, backoff_until, EXISTS (SELECT 1 FROM endpoints e WHERE e.host_id = hosts.id AND `+hasOptedOut+`) FROM hosts WHERE name = $1`, hostKey(host)))
	if err != nil || !someOptedOut {
		return optOuts, err
	}
	optOuts.OptedOut, err = list(ctx, s.reader, scanEndpoint, selectEndpoints+` WHERE e.host_id = $1 AND `+hasOptedOut, id)
	return optOuts, err
}
