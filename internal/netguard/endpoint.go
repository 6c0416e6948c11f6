package netguard

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

const maxLength = 2048

// ErrTemplate is returned for a URL with a placeholder such as {tenant}.
var ErrTemplate = errors.New("the URL has a {placeholder}; put the real value in its place")

// ParseURL validates an http or https URL and normalises it: scheme and host in
// lower case, an international name in ASCII, no default port, no fragment and
// "/" for an empty path. The rest is kept, since /mcp and /mcp/ can differ.
// Errors never quote the URL, which may hold a credential.
func ParseURL(raw string) (*url.URL, error) {
	raw = strings.TrimSpace(raw)
	switch {
	case raw == "":
		return nil, errors.New("the URL is empty; give one like https://example.com/mcp")
	case len(raw) > maxLength:
		return nil, fmt.Errorf("the URL is longer than %d bytes", maxLength)
	case strings.ContainsAny(raw, "{}"):
		return nil, ErrTemplate
	case !utf8.ValidString(raw) || strings.ContainsFunc(raw, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }):
		return nil, errors.New("the URL has a space or an invisible character; remove or percent-encode it")
	}
	if scheme, _, found := strings.Cut(raw, "://"); !found || (!strings.EqualFold(scheme, "http") && !strings.EqualFold(scheme, "https")) {
		return nil, errors.New("the URL must start with https:// or http://")
	}
	u, err := url.Parse(raw)
	if err != nil {
		return nil, errors.New("the URL is malformed; check its host, its port and any % escapes")
	}
	if u.Host, err = normalHost(u); err != nil {
		return nil, err
	}
	if u.Path == "" {
		u.Path = "/"
	}
	u.Fragment, u.RawFragment, u.ForceQuery = "", "", false
	// Escaping can treble a path. What Parse gives must parse again, and fit a PostgreSQL index.
	if len(u.String()) > maxLength {
		return nil, fmt.Errorf("the URL is longer than %d bytes once it is percent-encoded", maxLength)
	}
	return u, nil
}

func normalHost(u *url.URL) (string, error) {
	host := strings.ToLower(u.Hostname())
	if addr, err := netip.ParseAddr(host); err == nil {
		if host = addr.String(); addr.Is6() {
			host = "[" + host + "]"
		}
	} else if host, err = normalName(host); err != nil {
		return "", err
	}
	port, err := strconv.ParseUint(Port(u), 10, 16)
	if err != nil || port == 0 {
		return "", errors.New("the URL's port must be between 1 and 65535")
	}
	if text := strconv.FormatUint(port, 10); text != defaultPort(u.Scheme) {
		host += ":" + text
	}
	return host, nil
}

func normalName(name string) (string, error) {
	if name == "" {
		return "", errors.New("the URL has no host; give one like https://example.com/mcp")
	}
	invalid := errors.New("the URL's host is neither a valid name nor an IP address")
	if strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		var err error
		if name, err = idna.Lookup.ToASCII(name); err != nil {
			return "", invalid
		}
	}
	var last string
	for label := range strings.SplitSeq(strings.TrimSuffix(name, "."), ".") {
		if label == "" || len(label) > 63 || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return "", invalid
		}
		last = label
	}
	// Some resolvers read 2130706433 or 0x7f.1 as an address.
	if _, err := strconv.ParseUint(last, 0, 64); err == nil || len(name) > 254 {
		return "", invalid
	}
	return name, nil
}

// Port returns the URL's port, or its scheme's default.
func Port(u *url.URL) string {
	if port := u.Port(); port != "" {
		return port
	}
	return defaultPort(u.Scheme)
}

func defaultPort(scheme string) string {
	if scheme == "https" {
		return "443"
	}
	return "80"
}

// HostPort returns the host:port that a request to u is dialled at.
func HostPort(u *url.URL) string {
	return net.JoinHostPort(strings.ToLower(u.Hostname()), Port(u))
}

// Origin returns scheme://host[:port] of a URL that Parse gave.
func Origin(u *url.URL) string {
	return u.Scheme + "://" + u.Host
}
