package lock

import (
	"context"
	"errors"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/client/config"
)

// PackageOf returns the package that a stdio entry would take from the user's registry, with its
// arguments as the sandbox is given them. It asks no registry.
func PackageOf(ctx context.Context, store *packages.Store, places config.Places, entry config.Entry) (packages.Command, error) {
	plan := planOf(places, entry)
	if plan == nil || plan.command == nil || plan.start.Project != "" {
		return packages.Command{}, errors.New("it is a command that is no package, and has no URL")
	}
	return *plan.command, plan.surroundings.Redirects(ctx, store, nil)
}
