package store

import (
	"context"
	"net/url"

	"github.com/mcplookout/lookout/internal/netguard"
)

// NetworkOf says where a URL is, or gives "" if its name does not resolve.
// A package counts as public until a run finds that it comes from the operator's own registry.
func NetworkOf(ctx context.Context, address string) Network {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return Internet
	}
	switch internal, known := netguard.LookUpInternal(ctx, u.Hostname()); {
	case internal:
		return Internal
	case known:
		return Internet
	}
	return ""
}
