package record

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/access/sandbox"
	"github.com/mcplookout/lookout/attest/sign"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/store"
)

const (
	// maxStarts is how often a release that gives no list is tried, since the cause may pass.
	maxStarts = 3
	// maxBehind is how many releases in a row are listed on the way to the latest.
	maxBehind = 20
	// retryAfter is the wait after the first attempt that fails.
	retryAfter = 15 * time.Minute
)

// packageRun is one visit to a package's registry.
type packageRun struct {
	*Recorder
	e     store.Endpoint
	start start
	store *packages.Store
}

// runPackage lists a release that is new. Otherwise its result holds no run.
func (r *Recorder) runPackage(ctx context.Context, e store.Endpoint) (rec *Run, err error) {
	p := packageRun{Recorder: r, e: e}
	if p.start, err = r.startOf(ctx, e); err != nil {
		return nil, err
	}
	if r.options.Packages == nil {
		return nil, errors.New("this process has no cache for packages")
	}
	if err = sandbox.Check(); err == nil {
		err = r.options.Packages.With(ctx, p.start.spec, e.Trusted, r.options.Probe.Allow, func(store *packages.Store) (err error) {
			p.store = store
			if err = p.notePrivacy(ctx); err == nil {
				rec, err = p.visit(ctx)
			}
			return err
		})
	}
	if archive, ok := errors.AsType[archiveError](err); ok {
		return nil, archive.error
	}
	if err != nil && ctx.Err() == nil {
		return p.unread(err), nil
	}
	return rec, err
}

// archiveError is trouble in judging or signing, which is no problem of the package's.
type archiveError struct{ error }

// notePrivacy comes before a run is stored, so that what a private package showed is never public.
func (p packageRun) notePrivacy(ctx context.Context) error {
	if p.e.Network == store.Internal {
		return nil
	}
	private, err := p.store.MayBePrivate(ctx, p.start.spec)
	network := store.Internet
	if private {
		network = store.Internal
	}
	if err != nil || network == p.e.Network {
		return err
	}
	if err := p.options.Ledger.Archive.Endpoints.SetNetwork(ctx, p.e.ID, network); err != nil {
		return archiveError{err}
	}
	return nil
}

func (p packageRun) visit(ctx context.Context) (*Run, error) {
	was := p.e.Package
	retry := was.Failures > 0 && was.Failures < maxStarts
	if p.stands() && !retry {
		if same, err := p.store.Offers(ctx, p.start.spec, was.Release); same || err != nil {
			return p.unchanged(), err
		}
	}
	latest, err := p.store.Resolve(ctx, packages.Command{Spec: p.start.spec, Args: p.start.Arguments})
	if err != nil {
		return nil, err
	}
	defer latest.Close()
	same := latest.Tree.Package == was.Release && p.stands()
	if same && !retry {
		return p.unchanged(), nil
	}
	if rec, err := p.catchUp(ctx, latest); rec != nil || err != nil {
		return rec, err
	}
	rec, err := p.list(ctx, latest)
	if err != nil || !same || rec.Package.Failures == 0 {
		return rec, err
	}
	again := p.unchanged() // its first run says all that this one would
	again.Package.Failures, again.Stderr = was.Failures+1, rec.Stderr
	return again, nil
}

// stands reports that the latest run needs no successor while its release is the same.
func (p packageRun) stands() bool {
	var summary store.Summary
	if p.e.State.Summary(&summary) != nil {
		return false
	}
	// A failure that an approval has since settled must not stay until the next release.
	approved := summary.BaselineID != p.e.BaselineID && summary.Memory.Failing != ""
	return !approved && summary.UnsignedReason == "" && p.e.Package.Start == p.start.digest()
}

// catchUp lists a release that came between two visits. It gives nil if there is none that can be fetched.
func (p packageRun) catchUp(ctx context.Context, latest *packages.Resolved) (*Run, error) {
	was, spec := p.e.Package, p.start.spec
	if spec.Version != "" || was.Behind >= maxBehind {
		return nil, nil
	}
	var err error
	for after, tried := was.Release.Version, 0; tried < maxBehind; after, tried = spec.Version, tried+1 {
		if spec.Version, err = latest.ReleaseBetween(ctx, after); spec.Version == "" {
			return nil, err
		}
		rec, err := p.listVersion(ctx, spec)
		if err == nil {
			rec.Package.Behind, rec.Again = was.Behind+1, true
			return rec, nil
		}
		if _, ofPackage := errors.AsType[*packages.Error](err); !ofPackage || ours(packages.ReasonOf(err)) {
			return nil, err
		}
		p.options.Log.Warn().Err(err).Stringer("release", spec).Msg("a release cannot be listed")
	}
	return nil, nil
}

func (p packageRun) listVersion(ctx context.Context, spec packages.Spec) (*Run, error) {
	resolved, err := p.store.Resolve(ctx, packages.Command{Spec: spec, Args: p.start.Arguments})
	if err != nil {
		return nil, err
	}
	defer resolved.Close()
	return p.list(ctx, resolved)
}

// list starts a release, and makes its run.
func (p packageRun) list(ctx context.Context, resolved *packages.Resolved) (rec *Run, err error) {
	options := p.options.Probe
	options.Profile = observation.Profile(p.e.Profile)
	for _, env := range p.start.environments() {
		seen, err := resolved.Observe(ctx, packages.Start{Env: env, Options: options})
		if err != nil {
			return nil, err
		}
		if rec, err = p.judge(ctx, p.e, seen); err != nil {
			return nil, archiveError{err}
		}
		if rec.Run.Availability.Up() {
			break
		}
		rec.Stderr = seen.Stderr
	}
	p.noteRelease(rec, resolved.Tree)
	return rec, nil
}

// noteRelease tells of the release in place of an availability, which a package does not have over time.
func (p packageRun) noteRelease(rec *Run, tree *packages.Tree) {
	was := p.e.Package
	rec.Package = &store.PackageState{Release: tree.Package, InstallScript: tree.InstallScript, Start: p.start.digest(), CheckedAt: rec.Run.ObservedAt, Announced: was.Announced}
	changes := slices.DeleteFunc(rec.Events, func(e store.Event) bool { return e.Detail.Availability != "" })
	rec.Events, rec.StillBlocked = nil, false
	if summary := releaseChange(was, *rec.Package); summary != "" {
		before, after := was.Release.Version, tree.Version
		if before == after {
			before, after = was.Release.Digest, tree.Digest
		}
		detail := store.EventDetail{Summary: summary}
		if before != after {
			detail.Before, _ = json.Marshal(before) // a string cannot fail
			detail.After, _ = json.Marshal(after)
		}
		rec.raise(store.EventReleaseChanged, was.CheckedAt, detail)
	}
	if rec.Run.Availability.Up() {
		rec.announce("")
	} else {
		rec.Package.Failures, rec.Wait = 1, retryAfter
		rec.announce(string(packages.NoList))
	}
	rec.Events = append(rec.Events, changes...)
}

func releaseChange(was, is store.PackageState) (summary string) {
	switch {
	case was.Release.Digest == "":
		return ""
	case was.Release.Version != is.Release.Version:
		summary = "another release"
	case was.Release.Digest != is.Release.Digest && is.Release.Ecosystem == packages.OCI:
		summary = "its tag names another image"
	case was.Release.Digest != is.Release.Digest:
		summary = "the same version has other bytes"
	case was.Start != is.Start:
		return "started with other arguments, variables or client profile"
	}
	if summary != "" && is.InstallScript && !was.InstallScript {
		summary += ", which has gained an install script"
	}
	return summary
}

// announce tells history once of a trouble, and for "" of its end.
func (rec *Run) announce(trouble string) {
	switch trouble {
	case rec.Package.Announced:
	case "":
		rec.raise(store.EventReleaseRead, time.Time{}, store.EventDetail{Summary: "it can be read again"})
	default:
		rec.raise(store.EventReleaseUnread, time.Time{}, store.EventDetail{Summary: fmt.Sprintf("%s (%s)", packages.Reason(trouble).Meaning(), trouble)})
	}
	rec.Package.Announced = trouble
}

func (p packageRun) withoutRun() *Run {
	rec := new(Run)
	rec.State, rec.Package, rec.Run.ObservedAt = p.e.State, new(p.e.Package), sign.At(p.options.Now()).Time
	return rec
}

func (p packageRun) unchanged() *Run {
	rec := p.withoutRun()
	rec.Package.CheckedAt, rec.Package.Problem, rec.Package.Behind = rec.Run.ObservedAt, store.Seen[string]{}, 0
	if rec.Package.Failures == 0 {
		rec.announce("")
	}
	return rec
}

// unread keeps only the reason, since the error may name this machine's folders.
func (p packageRun) unread(err error) *Run {
	rec, reason := p.withoutRun(), packages.ReasonOf(err)
	rec.Unread = err
	repeated := rec.Package.Problem.Value == string(reason)
	if !repeated {
		rec.Package.Problem, rec.Wait = store.Seen[string]{Value: string(reason), At: rec.Run.ObservedAt}, retryAfter
	}
	// Trouble on our side is news only to the operator, and only if it lasts.
	if !ours(reason) || p.e.Trusted && repeated {
		rec.announce(string(reason))
	}
	return rec
}

func ours(reason packages.Reason) bool {
	return slices.Contains([]packages.Reason{packages.RegistryUnavailable, packages.NoSandbox, packages.ToolMissing, packages.NotInstalled}, reason)
}
