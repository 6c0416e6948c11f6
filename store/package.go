package store

import (
	"context"
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	"github.com/mcplookout/lookout/probe/observation"
)

// The kinds of event of a package. None is an outage.
const (
	EventReleaseChanged = "release_changed"
	// EventReleaseUnread says that a release gave no list, or could not be fetched.
	EventReleaseUnread = "release_unread"
	EventReleaseRead   = "release_read"
)

// PackageState is what is known of a package between its runs. It is the zero value for any other endpoint.
type PackageState struct {
	// Release is the one that the latest run started, and Start a digest of its arguments and variables.
	Release       observation.Package `json:"release,omitzero"`
	InstallScript bool                `json:"install_script,omitempty"`
	Start         string              `json:"start,omitempty"`
	// Failures counts the starts of that release which gave no list, and is zero once one has.
	Failures int `json:"failures,omitempty"`
	// Behind counts the runs in a row that were of a release which a newer one had followed already.
	Behind int `json:"behind,omitempty"`
	// CheckedAt is when the registry last offered that release.
	CheckedAt time.Time `json:"checked_at,omitzero"`
	// Problem is why the latest attempt read nothing, and since when.
	Problem Seen[string] `json:"problem,omitzero"`
	// Announced is the trouble that history last told of, until it ends.
	Announced string `json:"announced,omitempty"`
}

// IsPackage reports an endpoint whose URL is npm:NAME, pypi:NAME or oci:IMAGE.
func (e Endpoint) IsPackage() bool { return isPackage(e.URL) }

func isPackage(address string) bool {
	scheme, _, _ := strings.Cut(address, ":")
	return scheme == "npm" || scheme == "pypi" || scheme == "oci"
}

// packageHosts is how many packages are worked on at once, across all processes.
const packageHosts = 16

// packageHost gives a package a row to be leased by. Its name is no host's.
func packageHost(address string) string {
	return fmt.Sprintf("packages:%d", crc32.ChecksumIEEE([]byte(address))%packageHosts)
}

// HasRun is false for a look at a package's registry that started nothing new.
func (c *Commit) HasRun() bool { return c.Run.ID != "" }

func (s Runs) commitWithoutRun(ctx context.Context, lease Lease, commit *Commit, cooldown Cooldown, due time.Time) error {
	return s.write(ctx, func(t *tx) {
		t.endLease(ctx, lease, cooldown, due)
		t.putPackage(ctx, lease.Endpoint.ID, commit.Package)
		t.announce(ctx, lease.Endpoint.ID, commit.Events...)
	})
}

func (t *tx) putPackage(ctx context.Context, endpointID int64, state *PackageState) {
	if state != nil {
		t.exec(ctx, `UPDATE endpoints SET package = $2 WHERE id = $1`, endpointID, t.pack(state))
	}
}

// Naming returns the listed listings that name an endpoint now: the operator's first, and then the oldest.
func (s Listings) Naming(ctx context.Context, endpointID int64, limit int) ([]Listing, error) {
	return list(ctx, s.reader, scanListing, `SELECT `+listingColumns+` FROM listing_endpoints le JOIN listings l ON l.id = le.listing_id
		WHERE le.endpoint_id = $1 AND le.position IS NOT NULL AND l.status IN ('active', 'deprecated') ORDER BY l.source <> 'operator', l.id LIMIT $2`, endpointID, limit)
}

// Hasten makes a watched endpoint due at once.
func (s Schedule) Hasten(ctx context.Context, endpointID int64) error {
	return s.write(ctx, func(t *tx) { t.hasten(ctx, endpointID, time.UnixMilli(0)) })
}
