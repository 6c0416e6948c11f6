package main

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/access/sandbox"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/observation"
)

// packageStore returns the cache of packages. Its steps are shown on stderr until done is called.
func (a *app) packageStore() (store *packages.Store, done func()) {
	var mu sync.Mutex
	if !isTerminal(a.stderr) {
		return &packages.Store{Progress: func(step string) {
			mu.Lock()
			defer mu.Unlock()
			fmt.Fprintln(a.stderr, step)
		}}, func() {}
	}
	ctx, stop := context.WithCancel(context.Background())
	steps := make(chan string)
	var spinner sync.WaitGroup
	spinner.Go(func() {
		select {
		case <-ctx.Done():
		case step := <-steps:
			a.spin(ctx, step, steps)
		}
	})
	return &packages.Store{Progress: func(step string) { steps <- step }}, func() { stop(); spinner.Wait() }
}

func (a *app) spin(ctx context.Context, first string, steps <-chan string) {
	bar := a.progress(first, -1)
	defer func() { _ = bar.Finish() }()
	for ticks := time.Tick(100 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return
		case step := <-steps:
			bar.Describe(step)
		case <-ticks:
			_ = bar.Add(0)
		}
	}
}

// observePackage fetches a package, and probes it in the sandbox with the arguments and options.Env.
func (a *app) observePackage(ctx context.Context, target string, args []string, options probe.Options) (*observation.Observation, *packages.Tree, error) {
	spec, err := packages.Parse(target)
	if err != nil {
		return nil, nil, err
	}
	if err := sandbox.Check(); err != nil {
		return nil, nil, fmt.Errorf("%w To run it with your files and network, use: lookout check -- COMMAND", err)
	}
	store, done := a.packageStore()
	defer done()
	store.KeepDependencies = true
	resolved, err := store.Resolve(ctx, packages.Command{Spec: spec, Args: args})
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", spec, err)
	}
	defer resolved.Close()
	seen, err := resolved.Observe(ctx, packages.Start{Env: options.Env, Options: options})
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", resolved.Tree.Ref(), err)
	}
	return seen, resolved.Tree, nil
}

// lastWords is for the end of an error about a server that gave no list.
func lastWords(seen *observation.Observation, tree *packages.Tree) (words string) {
	if tree != nil {
		words = strings.TrimRight(" It ran in a sandbox, without a network or your files. "+tree.Hint(), " ")
	}
	if seen.Stderr != "" {
		words += " The end of its standard error:\n  | " + strings.ReplaceAll(seen.Stderr, "\n", "\n  | ")
	}
	return words
}
