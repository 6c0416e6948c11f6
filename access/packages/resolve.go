package packages

import (
	"cmp"
	"context"
	"fmt"
)

// Resolved is a command with the tree that it runs. Close it.
type Resolved struct {
	Tree *Tree

	store   *Store
	command Command
	work    *held
	batch   *batch
	// installed is nil until the tree is needed.
	installed *installed
}

func (c Command) specs() []Spec { return append([]Spec{c.Spec}, c.With...) }

// Resolve asks the registry what a command would run now. It runs none of the package's code.
// Its error has a ReasonOf.
func (s *Store) Resolve(ctx context.Context, command Command) (*Resolved, error) {
	if command.Err != nil {
		return nil, command.Err
	}
	for _, spec := range command.specs() {
		// A caller may have made the spec from a catalogue's text.
		if again, err := Parse(spec.String()); err != nil || again.Ecosystem != command.Spec.Ecosystem || again != spec {
			return nil, failure(Unsupported, "it is not the name of a package in a registry")
		}
	}
	r, err := s.open(ctx, command)
	if err != nil {
		return nil, err
	}
	s.say("Resolving %s", command.Spec)
	if err := r.resolve(ctx); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Resolved) resolve(ctx context.Context) (err error) {
	ctx, cancel := withFetchTimeout(ctx)
	defer cancel()
	if err := r.overridden(ctx, nil); err != nil {
		return err
	}
	resolve := map[string]func(context.Context) (*Tree, error){NPM: r.resolveNPMOrReuse, PyPI: r.resolvePyPI, OCI: r.resolveImage}
	if r.Tree, err = resolve[r.command.Spec.Ecosystem](ctx); err != nil {
		return err
	}
	if err := r.Tree.Validate(); err != nil {
		return failure(Unsupported, "it cannot be pinned: %v", err)
	}
	return r.overridden(ctx, r.Tree)
}

// Locked gives a command the tree that a lock holds, and asks no registry.
func (s *Store) Locked(ctx context.Context, command Command, tree *Tree) (*Resolved, error) {
	if err := tree.Validate(); err != nil {
		return nil, fmt.Errorf("the locked package cannot be used: %w", err)
	}
	r, err := s.open(ctx, command)
	if err == nil {
		r.Tree = tree
	}
	return r, err
}

func (s *Store) open(ctx context.Context, command Command) (*Resolved, error) {
	work, err := s.newWork(ctx)
	if err != nil {
		return nil, err
	}
	return &Resolved{store: s, command: command, work: work, batch: cmp.Or(s.batch, new(batch))}, nil
}

func withFetchTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, fetchTimeout, failure(RegistryUnavailable, "fetching it took longer than the limit of %.0f minutes", fetchTimeout.Minutes()))
}

// Close lets the installed tree be pruned.
func (r *Resolved) Close() {
	if r.installed != nil {
		_ = r.installed.lock.Close()
	}
	r.work.discard()
}
