package record

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/store/ledger"
	"github.com/mcplookout/lookout/toolset"
)

// WholeChange compares again the lists of which a run's events hold only so much, from the bodies of that run and of the one before.
func WholeChange(ctx context.Context, log ledger.Log, run store.Run) (toolset.Comparison, error) {
	times, err := log.Archive.Events.ComparedWith(ctx, run.RunHead)
	if err != nil {
		return toolset.Comparison{}, err
	}
	if len(times) == 0 {
		return toolset.Comparison{}, fmt.Errorf("run %s saw no change of the tool list; take the id of one that did from the history", run.ID)
	}
	after, err := listOf(ctx, log, run)
	if err != nil {
		return toolset.Comparison{}, err
	}
	var before *toolset.List
	for _, at := range times {
		list, err := listBefore(ctx, log, run, at)
		if err != nil {
			return toolset.Comparison{}, err
		}
		before = list.Filled(before)
	}
	return toolset.Compare(before, after)
}

var errNoList = errors.New("this version reads no tool list in it")

// listBefore returns the last list that was read at a time, and before a run.
func listBefore(ctx context.Context, log ledger.Log, run store.Run, at time.Time) (*toolset.List, error) {
	const mostInASecond = 100
	runs, err := log.Archive.Runs.After(ctx, run.EndpointID, store.RunCursor{ObservedAt: at}, at, mostInASecond)
	if err != nil {
		return nil, err
	}
	for _, earlier := range slices.Backward(runs) {
		if earlier.Seq >= run.Seq || earlier.VantageFault {
			continue
		}
		if list, err := listOf(ctx, log, earlier); !errors.Is(err, errNoList) {
			return list, err
		}
	}
	return nil, fmt.Errorf("the run of %s: %w", text.Moment(at), errNoList)
}

func listOf(ctx context.Context, log ledger.Log, run store.Run) (_ *toolset.List, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("the whole change needs the run of %s, but %w", text.Moment(run.ObservedAt), err)
		}
	}()
	bundle, err := log.Evidence(ctx, store.MCP, run)
	if err != nil {
		return nil, err
	}
	bodies := map[string][]byte{}
	for digest, body := range bundle.Bodies {
		bodies[digest] = body
	}
	seen, err := observation.Decode(run.Observation, bodies)
	if err != nil {
		return nil, err
	}
	list := check.Run(seen, nil).Shown
	if list == nil {
		return nil, errNoList
	}
	return list, nil
}
