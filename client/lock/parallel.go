package lock

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"
)

const (
	remotesAtOnce = 8
	// smallList is how many bytes a server may send while others are read beside it.
	smallList = 1 << 20
)

// commandsAtOnce is few: npm is heavy, and a slow start must not pass for a silent server.
func commandsAtOnce() int { return min(max(2, runtime.GOMAXPROCS(0)/2), remotesAtOnce) }

// forEachPair calls visit for every pair, several at once, until ctx ends. The largest list takes
// most of the memory, so a pair that is large is visited alone: a second time, if its first visit
// showed that.
func (p *project) forEachPair(ctx context.Context, visit func(i int, pair *pair)) {
	defer p.prefetch(ctx)()
	small := map[bool][]int{}
	for i, pair := range p.pairs {
		if pair.locked != nil {
			pair.large = len(pair.locked.Surface) > 4*smallList // it is indented
		}
		if isCommand := pair.wanted != nil && (!pair.wanted.entry.Remote() || pair.wanted.entry.Command != nil); !pair.large {
			small[isCommand] = append(small[isCommand], i)
		}
	}
	var pools errgroup.Group
	for isCommand, limit := range map[bool]int{false: remotesAtOnce, true: commandsAtOnce()} {
		pools.Go(func() error {
			inParallel(limit, small[isCommand], func(_, i int) {
				if ctx.Err() == nil {
					visit(i, p.pairs[i])
				}
			})
			return nil
		})
	}
	_ = pools.Wait()
	for i, pair := range p.pairs {
		if pair.large && ctx.Err() == nil {
			visit(i, pair)
		}
	}
}

func inParallel[T any](limit int, items []T, visit func(i int, item T)) {
	var group errgroup.Group
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error {
			visit(i, item)
			return nil
		})
	}
	_ = group.Wait()
}
