package netguard

import (
	"net/url"
	"path"
	"strings"
)

// SameSite reports whether two URLs from Parse name one host and port, taking http and https on
// their usual ports for one.
func SameSite(a, b *url.URL) bool { return site(a) == site(b) }

func site(u *url.URL) string {
	port := u.Port()
	if port == "80" || port == "443" {
		port = ""
	}
	return strings.TrimSuffix(u.Hostname(), ".") + " " + port
}

// SameRoute reports whether a server is likely to route two paths alike: whatever their letter case,
// escapes, path parameters, and extra slashes or dots.
func SameRoute(a, b *url.URL) bool { return strings.EqualFold(route(a), route(b)) }

func route(u *url.URL) string {
	segments := strings.Split(strings.ReplaceAll(u.Path, `\`, "/"), "/")
	for i := range segments {
		segments[i], _, _ = strings.Cut(segments[i], ";")
	}
	return path.Clean("/" + strings.Join(segments, "/"))
}
