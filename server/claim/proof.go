package claim

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/mcplookout/lookout/internal/file"
	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/text"
)

// The places where a token can be published.
const (
	inDNS  = "dns"
	inFile = "file"
)

const (
	recordLabel   = "_lookout-claim."
	filePath      = "/.well-known/lookout-claim.txt"
	lookupTimeout = 10 * time.Second
	maxFile       = 256 << 10
	maxRedirects  = 3
)

// outcome is how far reading a place got.
type outcome int

const (
	// notTried is also for a failure on our own side, which says nothing of the claim.
	notTried outcome = iota
	silent           // no answer, which may be our outage or theirs
	unclear          // an answer such as a 503, which does not say what is published
	read             // what is published is known, and may be nothing
)

// reading is what one place held.
type reading struct {
	outcome outcome
	tokens  []string
	// problem says in our own words why there are no tokens.
	problem string
	// noSuchHost is set when the endpoint's own name did not resolve.
	noSuchHost bool
}

func (r reading) holds(token string) bool { return slices.Contains(r.tokens, token) }

func (r reading) whyNot() string {
	if len(r.tokens) > 0 {
		return "it holds " + text.Count(len(r.tokens), "other token") + ", but not this claim's"
	}
	return r.problem
}

// published takes a token only as a whole line, give or take the quotes that a shell or a DNS form may leave.
func published(text string) reading {
	r := reading{outcome: read, problem: "it holds no token on a line of its own"}
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = strings.Trim(line, " \t\"'\ufeff\u00a0"); strings.HasPrefix(line, tokenPrefix) {
			r.tokens = append(r.tokens, line)
		}
	}
	return r
}

// recordName is "" for a host that is an IP address.
func recordName(u *url.URL) string {
	if _, err := netip.ParseAddr(u.Hostname()); err == nil {
		return ""
	}
	return recordLabel + strings.TrimSuffix(u.Hostname(), ".")
}

func fileURL(u *url.URL) string { return netguard.Origin(u) + filePath }

func newResolver(server netip.AddrPort) *net.Resolver {
	if !server.IsValid() {
		return net.DefaultResolver
	}
	policy := netguard.Policy{}.Trusting(&url.URL{Host: server.String()})
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return policy.DialContext(ctx, network, server.String())
	}}
}

func (s *Service) readRecord(ctx context.Context, u *url.URL) reading {
	name := recordName(u)
	if name == "" {
		return reading{problem: "an IP address has no DNS record"}
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	// The final dot keeps the resolver from trying its search domains, which are somebody else's.
	records, err := s.resolver.LookupTXT(ctx, name+".")
	failure, _ := errors.AsType[*net.DNSError](err)
	switch {
	case err == nil:
		return published(strings.Join(records, "\n"))
	case failure != nil && failure.IsNotFound:
		return reading{outcome: read, problem: "there is no such TXT record; a new one can take some minutes to show"}
	case netguard.IsLocalFault(err):
		return reading{problem: "Lookout could not reach its own DNS server"}
	}
	return reading{outcome: silent, problem: "the DNS lookup failed"}
}

// readFile does not use the permission that a tracked endpoint has, since it is a caller who asks.
func (s *Service) readFile(ctx context.Context, u *url.URL) reading {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fileURL(u), nil)
	if err != nil {
		return reading{problem: "its address is unusable"}
	}
	request.Header.Set("User-Agent", netguard.UserAgent(s.options.PublicURL))
	request.Header.Set("Cache-Control", "no-cache")
	client := netguard.Policy{Allow: s.options.Allow}.Client()
	defer client.CloseIdleConnections()
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		to, err := netguard.ParseURL(next.URL.String())
		if len(via) > maxRedirects || err != nil || to.User != nil || netguard.Origin(to) != netguard.Origin(u) {
			return http.ErrUseLastResponse
		}
		return nil
	}
	response, err := client.Do(request)
	if err != nil {
		return unreached(err)
	}
	defer response.Body.Close()
	return readResponse(response)
}

func unreached(err error) reading {
	_, badName := errors.AsType[*net.DNSError](err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, netguard.ErrRefused):
		return reading{problem: "it was not fetched, since the address is not public and the operator has not allowed it with --allow-requests-to"}
	case netguard.IsLocalFault(err):
		return reading{problem: "Lookout could not fetch it, through a fault of its own", noSuchHost: badName}
	case badName:
		return reading{outcome: silent, problem: "the host name did not resolve", noSuchHost: true}
	case badCertificate:
		return reading{outcome: silent, problem: "the server's TLS certificate is not valid"}
	}
	return reading{outcome: silent, problem: "the server gave no HTTP response"}
}

func readResponse(response *http.Response) reading {
	answered := fmt.Sprintf("the server answered %d", response.StatusCode)
	switch status := response.StatusCode; {
	case status == http.StatusNotFound || status == http.StatusGone:
		return reading{outcome: read, problem: answered}
	case status/100 == 3:
		return reading{outcome: unclear, problem: answered + fmt.Sprintf("; only %d redirects are followed, and none off the endpoint's origin", maxRedirects)}
	case status != http.StatusOK:
		return reading{outcome: unclear, problem: answered}
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxFile+1))
	if err != nil || len(body) > maxFile {
		return reading{outcome: unclear, problem: fmt.Sprintf("it was cut short, or is over %d KiB", maxFile>>10)}
	}
	if text, err := file.Decode(body); err == nil {
		body = text
	}
	// A site that answers every path with a page may show its visitors' words there.
	if strings.HasPrefix(strings.TrimLeftFunc(string(body), func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }), "<") {
		return reading{outcome: read, problem: "the server sent a web page, not a text file"}
	}
	return published(string(body))
}
