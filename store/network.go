package store

import (
	"context"
	"net/url"

	"github.com/mcplookout/lookout/internal/netguard"
)

// NetworkOf says where a URL is, or gives "" if its name does not resolve.
// Where a package is, only a run can tell, since that depends on the registry settings of its process.
func NetworkOf(ctx context.Context, address string) Network {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return ""
	}
	switch internal, known := netguard.LookUpInternal(ctx, u.Hostname()); {
	case internal:
		return Internal
	case known:
		return Internet
	}
	return ""
}
