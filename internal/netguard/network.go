package netguard

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// IsInternal reports whether a host is at a non-public address, where that needs no lookup.
func IsInternal(host string) (internal, known bool) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return notPublic(addr), true
	}
	local := strings.HasSuffix("."+host, ".localhost")
	return local, local
}

// LookUpInternal is IsInternal for any host that resolves. One non-public address among several is enough.
func LookUpInternal(ctx context.Context, host string) (internal, known bool) {
	if internal, known = IsInternal(host); known {
		return internal, true
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	return slices.ContainsFunc(addresses, notPublic), len(addresses) > 0
}

func notPublic(addr netip.Addr) bool { return Policy{}.Check("", addr) != nil }
