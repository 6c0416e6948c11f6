package report

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/internal/canon/invisible"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/internal/text"
)

const maxTargetBytes = 2048

// typed is a target as someone gave it, tidied.
type typed struct {
	text      string
	hasScheme bool
	// address is the text read as a URL, less any credential. It is nil if the text is none, and unusable says why.
	address       *url.URL
	unusable      error
	hadCredential bool
	// command is set for text that can only mean a package.
	command   packages.Command
	isPackage bool
}

func readTarget(target string) typed {
	t := typed{text: tidy(target)}
	if t.command, t.isPackage = packages.Typed(t.text); t.isPackage {
		return t
	}
	t.hasScheme = strings.Contains(t.text, "://")
	full := t.text
	if !t.hasScheme {
		full = "https://" + strings.TrimPrefix(full, "//")
	}
	// Without a scheme, name@host is more likely a package and its version.
	if t.address, t.unusable = netguard.ParseURL(full); t.address != nil && !t.hasScheme && t.address.User != nil && !strings.Contains(t.address.User.String(), ":") {
		t.address = nil
	}
	if t.address != nil && redact.HasCredential(t.address) {
		t.hadCredential, t.address.User = true, nil
		t.address.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(t.address.RawQuery, "&"), func(pair string) bool {
			return redact.HasCredential(&url.URL{RawQuery: pair})
		}), "&")
	}
	return t
}

// tidy drops what comes along when a name is copied out of a page or a config.
func tidy(target string) string {
	return strings.TrimFunc(target, func(r rune) bool {
		return unicode.IsSpace(r) || invisible.Is(r) || strings.ContainsRune("\"'`<>“”‘’", r)
	})
}

// hasHost tells "acme.com/mcp" and "localhost:3000" from "acme/tides".
func (t typed) hasHost() bool {
	return t.address != nil && (t.hasScheme || strings.ContainsAny(t.address.Host, ".:") || t.address.Host == "localhost")
}

// namesOnlyHost reports that there is no path or query to match.
func (t typed) namesOnlyHost() bool {
	return strings.Trim(t.address.Path, "/") == "" && t.address.RawQuery == ""
}

// Echo returns a target as it may be said back: escaped, capped, and without what could be a credential.
func Echo(target string) string {
	if len(target) > maxTargetBytes {
		return "(too long to repeat)"
	}
	return targetLine(redact.Text(target))
}

func targetLine(target string) string {
	return text.Cap(strings.NewReplacer("\r\n", " ", "\n", " ", "\t", " ").Replace(text.Escape(target)), maxURL)
}

// TargetPath is a target as the end of a page's path. Its slashes stay, unless a browser or the router would tidy them away.
func TargetPath(target string) string {
	segments := strings.Split(target, "/")
	for i, segment := range segments {
		if segment == "" || segment == "." || segment == ".." {
			return url.PathEscape(target)
		}
		segments[i] = url.PathEscape(segment)
	}
	return strings.Join(segments, "/")
}
