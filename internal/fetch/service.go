package fetch

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/suite"
)

// mostValues bounds the JSON of one answer, of which each value can cost far more memory than bytes.
const mostValues = 500_000

// ServiceClient returns the client for a service that may be reached under the policy.
func ServiceClient(policy netguard.Policy) Client {
	return Client{HTTP: policy.Client(), UserAgent: "Lookout/" + suite.BuildVersion(), SecretPath: true, MaxValues: mostValues}
}

// ServiceName returns a catalogue's host and path in a form that can be stored and shown. Any part of the
// path but the usual ones may be a key, so a short digest stands in for them.
func ServiceName(address *url.URL) string {
	usual := []string{"", "api", "discovery", "platform", "resources", "servers", "v0", "v0.1", "v1", "v2", "x402"}
	segments := strings.Split(address.Path, "/")
	for i, segment := range segments {
		if !slices.Contains(usual, segment) {
			digest := sha256.Sum256([]byte(segment))
			segments[i] = fmt.Sprintf("…%x", digest[:2])
		}
	}
	return address.Host + strings.Join(segments, "/")
}
