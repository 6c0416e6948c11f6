package server

import (
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/netguard"
)

// hostNames are the names that are known to be ours. Under any other, a web page could reach
// the instance from a visitor's browser by rebinding its own name.
type hostNames []string

func newHostNames(public *url.URL) hostNames {
	names := hostNames{"localhost"}
	if machine, err := os.Hostname(); err == nil {
		names = append(names, strings.ToLower(machine))
	}
	if public != nil {
		names = append(names, hostName(public.Host))
	}
	return names
}

func (h hostNames) accept(hostPort string) bool {
	name := hostName(hostPort)
	if slices.Contains(h, name) || strings.HasSuffix(name, ".localhost") {
		return true
	}
	_, err := netip.ParseAddr(name)
	return err == nil
}

func hostName(hostPort string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostPort}).Hostname()), ".")
}

func (s *server) guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !s.hosts.accept(r.Host):
			refuse(w, r, http.StatusForbidden, "This instance does not answer under that host name. Its operator can add the name with --public-url.")
		case !s.acceptOrigin(r):
			refuse(w, r, http.StatusForbidden, "Requests from the web pages of another origin are refused.")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// acceptOrigin takes the public URL's too, since a proxy may have replaced the Host.
func (s *server) acceptOrigin(r *http.Request) bool {
	header := r.Header.Get("Origin")
	if header == "" {
		return true
	}
	origin, err := netguard.ParseURL(header)
	if err != nil {
		return false
	}
	if public := s.PublicURL; public != nil && hostName(public.Host) == hostName(origin.Host) {
		return public.Scheme == origin.Scheme && netguard.Port(public) == netguard.Port(origin)
	}
	return strings.EqualFold(origin.Host, r.Host)
}
