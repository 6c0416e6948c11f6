package replay

import (
	"strings"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/redact"
)

// Observes reports whether a signer may state address for an observation's target, which has no query values.
func Observes(target, address string) bool {
	parsed, err := netguard.ParseURL(address)
	return err == nil && parsed.String() == address && !redact.HasCredential(parsed) && redact.RecordedURL(parsed) == target
}

// addsQueryValues is the verifier's side of [Observes]. It does without package endpoint, whose
// idea of a credential may change, and must not then turn a signed run into a forgery.
func addsQueryValues(address, target string) bool {
	base, query, _ := strings.Cut(address, "?")
	targetBase, names, _ := strings.Cut(target, "?")
	for pair := range strings.SplitSeq(query, "&") {
		if name, rest, _ := strings.Cut(names, "&"); name != "" && strings.HasPrefix(pair, name) {
			names = rest
		}
	}
	return base == targetBase && names == ""
}
