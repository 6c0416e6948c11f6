package server

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/realclientip/realclientip-go"

	"github.com/mcplookout/lookout/internal/limit"
)

const defaultRateLimit = 20

func newRateLimit(options Options) *limit.Quota {
	perMinute := 0
	switch {
	case options.RateLimit != nil:
		perMinute = *options.RateLimit
	case options.PublicURL != nil || options.Listen != nil && !parseAddress(options.Listen.String()).IsLoopback():
		perMinute = defaultRateLimit
	}
	if perMinute <= 0 {
		return nil
	}
	return limit.NewQuota(perMinute, time.Minute)
}

// limited counts a route's requests against the client's rate limit.
func (s *server) limited(next http.Handler) http.Handler {
	if s.rate == nil {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		client := limit.Caller(r.Context())
		// The probe of lookout/self must not share its allowance with all the clients of a local proxy.
		if strings.HasPrefix(r.UserAgent(), "Lookout-Probe/") && fromThisMachine(r) {
			client = "self"
		}
		if !s.rate.Take(client, s.Now()) {
			w.Header().Set("Retry-After", "60")
			refuse(w, r, http.StatusTooManyRequests, fmt.Sprintf(
				"Your address is over the rate limit of %d requests a minute. Wait a minute; one check_mcps call takes up to 50 targets.", s.rate.Limit()))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// clientAddress is the last hop that is no trusted proxy. Whatever stands before it was written by the client.
func (s *server) clientAddress(r *http.Request) netip.Addr {
	peer := peerAddress(r)
	if !slices.ContainsFunc(s.TrustedProxies, func(p netip.Prefix) bool { return p.Contains(peer) }) {
		return peer
	}
	var trusted []net.IPNet
	for _, p := range s.TrustedProxies {
		trusted = append(trusted, net.IPNet{IP: p.Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), p.Addr().BitLen())})
	}
	header := "X-Forwarded-For"
	if r.Header.Values(header) == nil {
		header = "Forwarded"
	}
	client, _ := netip.ParseAddr(realclientip.Must(realclientip.NewRightmostTrustedRangeStrategy(header, trusted)).ClientIP(r.Header, ""))
	return cmp.Or(client, peer)
}

func peerAddress(r *http.Request) netip.Addr { return parseAddress(r.RemoteAddr) }

// parseAddress gives the zero Addr for what is not an address with a port.
func parseAddress(text string) netip.Addr {
	address, _ := netip.ParseAddrPort(text)
	return address.Addr().Unmap().WithZone("")
}
