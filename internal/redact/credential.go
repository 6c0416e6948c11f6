package redact

import (
	"net/url"
	"strings"
)

// HasCredential reports whether the URL has a user name or password, or a
// query value whose name says that it is a secret. Such a URL is refused
// even when its owner says that it is public. Only PlainURL shows that a URL has none.
func HasCredential(u *url.URL) bool {
	if u.User != nil {
		return true
	}
	for pair := range strings.FieldsFuncSeq(u.RawQuery, func(r rune) bool { return r == '&' || r == ';' }) {
		name, value, _ := strings.Cut(pair, "=")
		if unescaped, err := url.QueryUnescape(name); err == nil {
			name = unescaped
		}
		if value != "" && isSecretName(name) {
			return true
		}
	}
	return false
}

// isSecretName reports whether a query parameter, header or environment
// variable of this name usually holds a credential.
func isSecretName(name string) bool {
	name = strings.ToLower(name)
	for _, part := range []string{"secret", "password", "passwd", "credential", "authorization", "signature", "cookie", "bearer"} {
		if strings.Contains(name, part) {
			return true
		}
	}
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r < 'a' || r > 'z' }) {
		switch word {
		case "auth", "sig", "jwt", "pat", "pwd", "pass", "session", "sessionid":
			return true
		}
		if strings.HasSuffix(word, "key") || strings.HasSuffix(word, "token") {
			return true
		}
	}
	return false
}

// RecordedURL returns the URL as runs record it, without user name, password, fragment and query
// values: https://example.com/mcp?key=abc becomes https://example.com/mcp?key=.
// Signed runs are checked against it, so its output never changes. Applying it again changes nothing.
func RecordedURL(u *url.URL) string {
	clean := *u
	clean.User, clean.Fragment, clean.RawFragment = nil, "", ""
	var names []string
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		if name, value, named := strings.Cut(pair, "="); named && value != "=" && !mayBeToken(name) {
			names = append(names, name+"=")
		}
	}
	clean.RawQuery = strings.Join(names, "&")
	return clean.String()
}

// mayBeToken tells a parameter's name from a bare token whose padding reads as an equals sign.
func mayBeToken(name string) bool {
	capitalsAndDigits := 0
	for _, r := range name {
		if r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
			capitalsAndDigits++
		}
	}
	return len(name) > 10 && 4*capitalsAndDigits > len(name)
}

// MayHoldKey reports whether a key may stand in a URL's path or query.
func MayHoldKey(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (Path(u.EscapedPath()) != u.EscapedPath() || HasCredential(&url.URL{RawQuery: u.RawQuery}))
}
