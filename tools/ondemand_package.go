package tools

import (
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/access/sandbox"
	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/report"
)

const (
	// packageTimeout bounds a package's run together with its installation.
	packageTimeout = 3 * time.Minute
	maxCommand     = 2048
	// packageScheme marks a target that is a package, which then shares the URLs' quotas and repeats.
	packageScheme = "package"
)

type distantKey struct{}

// Distant marks a request that came from another machine or through a proxy.
func Distant(ctx context.Context) context.Context { return context.WithValue(ctx, distantKey{}, true) }

// vetPackage is vet for a target that is a package.
func (o *Observer) vetPackage(ctx context.Context, target string, command packages.Command) (*url.URL, report.Observation) {
	switch {
	case o.options.Packages == nil || ctx.Value(distantKey{}) != nil:
		return nil, rejected("packages_not_allowed", "Nothing was run: only a Lookout that no one else can reach starts a package on request. "+
			"check_mcps has what was seen of it, and the person can run 'lookout check' with its name, as in npm:NAME, on their own machine.")
	case len(target) > maxCommand:
		return nil, rejected(report.Reason(packages.Unsupported), "Nothing was run: the command is too long.")
	case command.Err != nil:
		return nil, rejected(report.Reason(command.Err.Reason), "Nothing was run: "+command.Err.Message+".")
	}
	return &url.URL{Scheme: packageScheme, Opaque: target}, report.Observation{}
}

func (o *Observer) probePackage(ctx context.Context, target string) (report.Observation, error) {
	ctx, cancel := context.WithTimeout(ctx, packageTimeout)
	defer cancel()
	command, _ := packages.Typed(target)
	views := o.options.Views
	var seen *observation.Observation
	err := sandbox.Check()
	if err == nil {
		err = o.options.Packages.With(ctx, command.Spec, false, o.options.Allow, func(store *packages.Store) error {
			resolved, err := store.Resolve(ctx, command)
			if err != nil {
				return err
			}
			defer resolved.Close()
			seen, err = resolved.Observe(ctx, packages.Start{Options: probe.Options{Profile: observation.Full, Confined: true, Now: views.Now}})
			return err
		})
	}
	if errors.Is(err, context.DeadlineExceeded) {
		slow := denied("busy", "", repeatWithin)
		slow.Message = "The package was not installed and started within three minutes, which says nothing about the server. The person can run 'lookout check' with its name."
		return slow, nil
	}
	if err != nil {
		reason := packages.ReasonOf(err)
		return rejected(report.Reason(reason), "Nothing was run: "+reason.Meaning()+". That says nothing about the server."), nil
	}
	judged, err := limit.Judge(ctx)
	if err != nil {
		return report.Observation{}, err
	}
	defer judged()
	observed := views.Observation(seen.ObservedAt, check.Run(seen, nil), nil)
	observed.Package = views.Release(*seen.Package)
	observed.Message += " The public package of that name ran in a sandbox, with no network, files or keys."
	return detached(observed)
}
