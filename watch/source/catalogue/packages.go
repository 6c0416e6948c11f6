package catalogue

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/record"
)

const packagesSetting = "registry_packages"

func watchesPackages(ctx context.Context, settings store.Settings) (bool, error) {
	value, err := settings.Get(ctx, packagesSetting)
	return value == "true", err
}

// WatchPackages decides, for every process on the archive, whether a listing that has only packages
// is watched. The listings that are stored already follow at once.
func WatchPackages(ctx context.Context, archive *store.Store, on bool, now time.Time) error {
	if was, err := watchesPackages(ctx, archive.Settings); err != nil || was == on {
		return err
	}
	var updates []store.ListingUpdate
	for l, err := range archive.Listings.Each(ctx, store.SourceRegistry) {
		if err != nil {
			return err
		}
		if packageOf(l) != "" {
			updates = append(updates, update(l, nil, on))
		}
		if len(updates) == listingsPerWrite {
			if err := archive.Listings.Put(ctx, now, updates...); err != nil {
				return err
			}
			updates = nil
		}
	}
	if err := archive.Listings.Put(ctx, now, updates...); err != nil {
		return err
	}
	return archive.Settings.Set(ctx, packagesSetting, strconv.FormatBool(on))
}

// packageOf names the first package that can be started, of a listing with no address to probe.
func packageOf(l store.Listing) string {
	if slices.ContainsFunc(l.Details.Remotes, func(r store.Remote) bool { return r.NotProbed == "" }) {
		return ""
	}
	for _, p := range l.Details.Packages {
		if spec, ok := record.ListedSpec(p); ok {
			return spec.Whole().String()
		}
	}
	return ""
}
