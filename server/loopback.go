package server

import (
	"cmp"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// proxyHeaders begin the names of the headers that proxies, tunnels and CDNs add.
var proxyHeaders = []string{
	"Forwarded", "Via", "Cdn-Loop", "X-Forwarded-", "X-Real-Ip", "X-Client-Ip", "X-Cluster-Client-Ip", "True-Client-Ip", "X-Original-",
	"X-Envoy-", "X-Amzn-", "X-Auth-Request-", "Cf-", "Fly-", "Fastly-", "Ngrok-", "Tailscale-",
}

// fromThisMachine reports a loopback peer that shows no sign of being a proxy. One that adds no header
// gives itself away by passing on the visitor's Host, or by speaking HTTP/1.0, as nginx does.
func fromThisMachine(r *http.Request) bool {
	for name := range r.Header {
		if slices.ContainsFunc(proxyHeaders, func(start string) bool { return strings.HasPrefix(name, start) }) {
			return false
		}
	}
	return peerAddress(r).IsLoopback() && r.ProtoAtLeast(1, 1) && namesTheListener(r)
}

// namesTheListener reports a Host that leads here only from this machine, with the port that the request came to.
func namesTheListener(r *http.Request) bool {
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok {
		if _, port, _ := net.SplitHostPort(local.String()); port != cmp.Or((&url.URL{Host: r.Host}).Port(), "80") {
			return false
		}
	}
	name := hostName(r.Host)
	addr, _ := netip.ParseAddr(name)
	return strings.HasSuffix("."+name, ".localhost") || addr.Unmap().IsLoopback() || addr.IsUnspecified()
}
