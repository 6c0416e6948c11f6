// Package netguard decides which addresses Lookout may connect to, and holds
// the one dialer through which all outbound traffic goes.
package netguard

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"

	"code.dny.dev/ssrf"
)

// ErrRefused is wrapped by every refusal of an address.
var ErrRefused = errors.New("address refused")

// Policy says which addresses may be dialled. The zero value allows public
// addresses only. No policy allows a link-local or cloud metadata address.
type Policy struct {
	// Allow lists non-public ranges that any URL may lead to.
	Allow []netip.Prefix
	// ProxyByName gives a proxy names to resolve, as it is given a trusted one. It is not for URLs
	// that a catalogue or a caller chose.
	ProxyByName bool

	trusted  []string // host:port
	resolver resolver // nil for the system's
}

// Trusting returns a policy under which the origin of u, which the operator
// typed, may also be a loopback or private address.
func (p Policy) Trusting(u *url.URL) Policy {
	p.trusted = append(slices.Clip(p.trusted), HostPort(u))
	return p
}

// Check decides whether a connection meant for hostPort may go to addr.
func (p Policy) Check(hostPort string, addr netip.Addr) error {
	addr = addr.Unmap().WithZone("")
	switch {
	case !addr.IsValid() || addr.IsMulticast():
		return fmt.Errorf("%w: %s is not the address of one host", ErrRefused, addr)
	case addr.IsLinkLocalUnicast() || within(ranges().metadata, addr):
		return fmt.Errorf("%w: %s is a link-local or cloud metadata address, which is never contacted", ErrRefused, addr)
	case ranges().public.SafeAddr(addr) == nil, within(p.Allow, addr):
		return nil
	case isInternal(addr) && slices.Contains(p.trusted, strings.ToLower(hostPort)):
		return nil
	}
	return fmt.Errorf("%w: %s is not a public address", ErrRefused, addr)
}

// CheckURL refuses early a URL whose host is a literal address that the policy
// forbids. A name passes: it is judged when it is dialled.
func (p Policy) CheckURL(u *url.URL) error {
	if addr, err := netip.ParseAddr(u.Hostname()); err == nil {
		return p.Check(net.JoinHostPort(u.Hostname(), Port(u)), addr)
	}
	return nil
}

// ParseRanges reads CIDR ranges as given in flags. A bare address is a range of one.
func ParseRanges(texts []string) ([]netip.Prefix, error) {
	var prefixes []netip.Prefix
	for _, text := range texts {
		text = strings.TrimSpace(text)
		prefix, err := netip.ParsePrefix(text)
		if addr, addrErr := netip.ParseAddr(text); addrErr == nil {
			prefix, err = addr.Prefix(addr.BitLen())
		}
		if err != nil {
			return nil, fmt.Errorf("%q is not an address range; write it like 10.0.0.0/8", text)
		}
		prefixes = append(prefixes, prefix.Masked())
	}
	return prefixes, nil
}

func isInternal(addr netip.Addr) bool {
	// Servers print http://0.0.0.0:8000 as their address, and people paste it.
	return addr.IsLoopback() || addr.IsPrivate() || addr.IsUnspecified() || within(ranges().overlays, addr)
}

func within(prefixes []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(prefixes, func(p netip.Prefix) bool { return p.Contains(addr) })
}

type addressRanges struct {
	public             *ssrf.Guardian
	metadata, overlays []netip.Prefix
}

var ranges = sync.OnceValue(func() addressRanges {
	return addressRanges{
		public: ssrf.New(),
		// Metadata services outside the link-local ranges.
		metadata: []netip.Prefix{
			netip.MustParsePrefix("100.100.100.200/32"), // Alibaba
			netip.MustParsePrefix("168.63.129.16/32"),   // Azure
			netip.MustParsePrefix("fd00:ec2::/64"),      // AWS
			netip.MustParsePrefix("fd20:ce::254/128"),   // Google
		},
		// Private in practice: VPNs and container tools hand these out.
		overlays: []netip.Prefix{
			netip.MustParsePrefix("100.64.0.0/10"),
			netip.MustParsePrefix("198.18.0.0/15"),
		},
	}
})
