// Package caller carries who is asking from the HTTP server to whatever counts requests.
package caller

import (
	"context"
	"net/netip"
)

type key struct{}

// With returns a context that names the client at this address. IPv6 clients are told apart by their /64.
func With(ctx context.Context, addr netip.Addr) context.Context {
	addr = addr.Unmap().WithZone("")
	if addr.Is6() {
		addr = netip.PrefixFrom(addr, 64).Masked().Addr()
	}
	return context.WithValue(ctx, key{}, addr.String())
}

// Of returns the client's name, which is "" for one that did not come over HTTP.
func Of(ctx context.Context) string {
	name, _ := ctx.Value(key{}).(string)
	return name
}
