package main

import (
	"fmt"
	"net/netip"

	"github.com/mcplookout/lookout/server/claim"
)

// parseDNSServer reads an address with or without a port. "" gives the zero value, for the system's resolver.
func parseDNSServer(text string) (netip.AddrPort, error) {
	const usualPort = 53
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.AddrPortFrom(address, usualPort), nil
	}
	server, err := netip.ParseAddrPort(text)
	if text != "" && (err != nil || server.Port() == 0) {
		return server, fmt.Errorf("--claim-dns %q is not an IP address with an optional port, such as 10.0.0.2 or 10.0.0.2:53", text)
	}
	return server, nil
}

func (f *webFlags) claimService(o *observatory, publicURL string) *claim.Service {
	options := f.claims
	options.Ledger, options.Allow, options.PublicURL, options.Log = o.ledger, f.tools.AllowRequestsTo, publicURL, o.log
	return claim.New(options)
}
