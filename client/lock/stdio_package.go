package lock

import (
	"context"
	"errors"
	"sync"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/client/config"
)

// prefetch asks about the locked packages side by side, since their visits go only a few at a time.
func (p *project) prefetch(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var done sync.WaitGroup
	done.Go(func() {
		inParallel(remotesAtOnce, p.pairs, func(_ int, pair *pair) {
			if p.Packages != nil && pair.wanted != nil && pair.wanted.plan() != nil && pair.upgraded() && ctx.Err() == nil {
				p.Packages.Prefetch(ctx, *pair.wanted.plan().command)
			}
		})
	})
	return func() { cancel(); done.Wait() }
}

// PackageOf returns the package that a stdio entry would take from the user's registry, with its
// arguments as the sandbox is given them. It asks no registry.
func PackageOf(ctx context.Context, store *packages.Store, places config.Places, entry config.Entry) (packages.Command, error) {
	plan := planOf(places, entry)
	if plan == nil || plan.command == nil || plan.start.Project != "" {
		return packages.Command{}, errors.New("it is a command that is no package, and has no URL")
	}
	return *plan.command, plan.surroundings.Redirects(ctx, store, nil)
}
