package policy

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/netguard"
)

// urlPattern is a URL that may start its host with "*.", have "*" as its port, and end in "/*" or "?*".
type urlPattern struct {
	// written also matches an entry that is written so, variables and all. url is then nil.
	written string
	url     *url.URL

	subdomains, anyPort, anyPath, anyQuery bool
}

// variableMarks start a reference in some client's config.
const variableMarks = "${"

func parseURL(rule string) (urlPattern, error) {
	p := urlPattern{written: rule}
	if strings.ContainsAny(rule, variableMarks) {
		return p, nil
	}
	rule, p.anyQuery = strings.CutSuffix(rule, "?*")
	rule, p.anyPath = strings.CutSuffix(rule, "/*")
	scheme, rest, _ := strings.Cut(rule, "://")
	end := strings.IndexAny(rest+"/", "/?")
	host := rest[:end]
	host, p.subdomains = strings.CutPrefix(host, "*.")
	host, p.anyPort = strings.CutSuffix(host, ":*")
	if strings.Contains(host+rest[end:], "*") {
		return p, errors.New("a URL can have * only as in https://*.example.com:*/path/* or https://example.com/mcp?*")
	}
	var err error
	p.url, err = netguard.ParseURL(scheme + "://" + host + rest[end:])
	return p, err
}

// matches takes a variable for any text at all, since its value is the project's or its user's to choose.
func (p urlPattern) matches(written string) bool {
	if written == p.written {
		return true
	}
	known, open := written, false
	if at := strings.IndexAny(written, variableMarks); at >= 0 {
		known, open = written[:at], true
	}
	u, err := netguard.ParseURL(known)
	if err != nil || p.url == nil || !p.matchesOrigin(u) {
		return false
	}
	// Clients resolve dots and backslashes before they send, and servers decode what is left.
	if strings.Contains(u.Path, `\`) || slices.ContainsFunc(strings.Split(u.Path, "/"), func(segment string) bool { return strings.HasPrefix(segment, "..") }) {
		return false
	}
	path, allowed := u.EscapedPath(), strings.TrimSuffix(p.url.EscapedPath(), "/")
	pathIsOpen := open && !strings.Contains(known, "?")
	switch {
	case pathIsOpen:
		// With no slash after the host yet, the variable could go on with the host.
		return p.anyPath && strings.Count(known, "/") > 2 && strings.HasPrefix(path, allowed+"/") && (allowed == "" || !mayClimb(written))
	case p.anyPath:
		return strings.HasPrefix(path+"/", allowed+"/")
	}
	return strings.TrimSuffix(path, "/") == allowed && (p.anyQuery || !open && u.RawQuery == p.url.RawQuery)
}

// mayClimb reports whether what is written beside a variable, or as its default, can make a ".." of the path.
func mayClimb(written string) bool {
	_, rest, _ := strings.Cut(written, "://")
	_, path, _ := strings.Cut(rest, "/")
	// A variable can be empty, and clients drop tabs and line breaks, so two dots need not stand together.
	climbs, _ := regexp.MatchString(`(?i)\\|%5c|(\.|%2e)([[:cntrl:]}]|\$\w+|\$?\{[^./%}]*)*(\.|%2e)`, path)
	return climbs
}

func (p urlPattern) matchesOrigin(u *url.URL) bool {
	sameHost := u.Hostname() == p.url.Hostname()
	if p.subdomains {
		sameHost = strings.HasSuffix(u.Hostname(), "."+p.url.Hostname())
	}
	return u.Scheme == p.url.Scheme && sameHost && (p.anyPort || u.Port() == p.url.Port())
}
