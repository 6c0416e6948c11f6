package check

import (
	"net/netip"
	"net/url"
	"strings"
)

type resemblance int

const (
	unlike resemblance = iota
	sameOrigin
	slashApart
	same
)

// likeness compares two URLs without their queries, which are not recorded.
func likeness(a, b string) resemblance {
	first, second := webURL(a), webURL(b)
	switch {
	case first == nil || second == nil || first.Scheme != second.Scheme || first.Host != second.Host:
		return unlike
	case first.Path == second.Path:
		return same
	case strings.TrimSuffix(first.Path, "/") == strings.TrimSuffix(second.Path, "/"):
		return slashApart
	}
	return sameOrigin
}

// covers reports whether a resource's path is a parent of the endpoint's.
func covers(resource, endpoint string) bool {
	parent, child := webURL(resource), webURL(endpoint)
	return parent != nil && child != nil && strings.HasPrefix(child.Path, strings.TrimSuffix(parent.Path, "/")+"/")
}

// webURL returns an http or https URL in a form that can be compared, or nil.
func webURL(text string) *url.URL {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil
	}
	if u.Host = strings.ToLower(u.Host); u.Scheme == "https" {
		u.Host = strings.TrimSuffix(u.Host, ":443")
	} else {
		u.Host = strings.TrimSuffix(u.Host, ":80")
	}
	if u.Path == "" {
		u.Path = "/"
	}
	return u
}

func originOf(address string) string {
	u := webURL(address)
	if u == nil {
		return ""
	}
	return u.Scheme + "://" + u.Host
}

func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.IsLoopback() || host == "localhost" || strings.HasSuffix(host, ".localhost")
}
