package entity

import (
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"
)

// Site says whose domain a host is on. An IP address or a single label has neither field.
type Site struct {
	// Domain is the registrable domain, if the host has one of its own.
	Domain string
	// Platform is the domain of the shared platform that hosts it, if any.
	Platform string
}

// platforms hand out names under their domain and are missing from the public suffix list.
var platforms = []string{
	"alpic.live", "apify.actor", "azurecontainerapps.io", "fastmcp.app", "getgram.ai", "gradio.live", "koyeb.app", "lhr.life",
	"loca.lt", "manus.space", "mcp-use.com", "mcpize.run", "modal.run", "n8n.cloud", "nip.io", "paysponge.com", "pipedream.net",
	"railway.app", "run.tools", "serveo.net", "smithery.ai", "sslip.io", "zuplo.app",
}

// SiteOf classifies a host name in ASCII, without a port.
func SiteOf(host string) Site {
	host = plainHost(host)
	if _, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return Site{}
	}
	// An unknown top-level domain is not ICANN's either, but has no dot.
	if suffix, icann := publicsuffix.PublicSuffix(host); !icann && strings.Contains(suffix, ".") {
		return Site{Platform: suffix}
	}
	domain, err := publicsuffix.EffectiveTLDPlusOne(host)
	switch {
	case err != nil:
		return Site{}
	case host != domain && slices.Contains(platforms, domain):
		return Site{Platform: domain}
	}
	return Site{Domain: domain}
}

func plainHost(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

// Namespace is the part of a registry name before the slash, in lower case. The registry has
// checked that the publisher controls the GitHub account or the domain that it spells backwards.
type Namespace string

// NamespaceOf returns the namespace of a registry name.
func NamespaceOf(ref string) Namespace {
	namespace, _, _ := strings.Cut(strings.ToLower(ref), "/")
	return Namespace(namespace)
}

func (n Namespace) githubAccount() (string, bool) { return strings.CutPrefix(string(n), "io.github.") }

func (n Namespace) domain() string {
	labels := strings.Split(string(n), ".")
	slices.Reverse(labels)
	return strings.Join(labels, ".")
}

// Covers reports whether a host is on the namespace's domain.
func (n Namespace) Covers(host string) bool {
	host, domain := plainHost(host), n.domain()
	if own := SiteOf(domain).Domain; own != "" && own == SiteOf(host).Domain {
		return true
	}
	return strings.Contains(domain, ".") && (host == domain || strings.HasSuffix(host, "."+domain))
}

// Names reports whether the namespace is that GitHub account's, or a domain of the same name.
func (n Namespace) Names(owner string) bool {
	name, ok := n.githubAccount()
	if !ok {
		name, _, _ = strings.Cut(SiteOf(n.domain()).Domain, ".")
	}
	return name != "" && strings.EqualFold(name, owner)
}
