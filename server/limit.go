package server

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/quota"
)

const defaultRateLimit = 20

func newLimit(options Options) *quota.Quota {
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
	return quota.New(perMinute, time.Minute)
}

// limited counts a route's requests against the client's rate limit.
func (s *server) limited(next http.Handler) http.Handler {
	if s.limit == nil {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		client := quota.Caller(r.Context())
		// The probe of lookout/self must not share its allowance with all the clients of a local proxy.
		if strings.HasPrefix(r.UserAgent(), "Lookout-Probe/") && fromThisMachine(r) {
			client = "self"
		}
		if !s.limit.Take(client, s.Now()) {
			w.Header().Set("Retry-After", "60")
			refuse(w, r, http.StatusTooManyRequests, fmt.Sprintf(
				"Your address is over the rate limit of %d requests a minute. Wait a minute; one check_mcps call takes up to 50 targets.", s.limit.Limit()))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// clientAddress walks back from the peer through the proxies that are trusted. Whatever stands
// before the first untrusted hop was written by the client, and is ignored.
func (s *server) clientAddress(r *http.Request) netip.Addr {
	client := peerAddress(r)
	if !s.trusts(client) {
		return client
	}
	for _, hop := range slices.Backward(forwardedHops(r.Header)) {
		address := parseAddress(hop)
		if !address.IsValid() {
			break
		}
		if client = address; !s.trusts(client) {
			break
		}
	}
	return client
}

func (s *server) trusts(address netip.Addr) bool {
	return slices.ContainsFunc(s.TrustedProxies, func(p netip.Prefix) bool { return p.Contains(address) })
}

// forwardedHops reads X-Forwarded-For, and only in its absence the Forwarded header of RFC 7239.
func forwardedHops(header http.Header) (hops []string) {
	if values := header.Values("X-Forwarded-For"); len(values) > 0 {
		return strings.Split(strings.Join(values, ","), ",")
	}
	for element := range strings.SplitSeq(strings.Join(header.Values("Forwarded"), ","), ",") {
		hop := ""
		for pair := range strings.SplitSeq(element, ";") {
			if name, value, _ := strings.Cut(strings.TrimSpace(pair), "="); strings.EqualFold(name, "for") {
				hop = value
			}
		}
		hops = append(hops, hop)
	}
	return hops
}

// fromThisMachine reports a loopback peer that shows no sign of being a proxy.
func fromThisMachine(r *http.Request) bool {
	return peerAddress(r).IsLoopback() && !slices.ContainsFunc([]string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-Ip", "Via"},
		func(name string) bool { return r.Header.Get(name) != "" })
}

func peerAddress(r *http.Request) netip.Addr { return parseAddress(r.RemoteAddr) }

// parseAddress reads an address with or without a port. It gives the zero Addr for anything else.
func parseAddress(text string) netip.Addr {
	text = strings.Trim(text, " \t\"")
	withPort, err := netip.ParseAddrPort(text)
	address := withPort.Addr()
	if err != nil {
		address, _ = netip.ParseAddr(strings.Trim(text, "[]"))
	}
	return address.Unmap().WithZone("")
}
