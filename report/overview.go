package report

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcplookout/lookout/probe/availability"
	"github.com/mcplookout/lookout/store"
)

// An overview of at least keptFrom endpoints and listings is kept for overviewLife. A smaller one
// is cheap, and its operator expects to see what they have just tracked.
const (
	keptFrom     = 1000
	overviewLife = time.Minute
)

// Overview counts the watched endpoints by what their latest runs saw. It counts no check states.
type Overview struct {
	CountedAt time.Time
	// Listings leaves out lookout/self, so that it is zero on a new instance.
	Listings  int
	MCP, X402 Responses
	// Revisions, newest first, and Transports are those of the MCP endpoints whose latest run qualified.
	Revisions, Transports []Share
	// ObservedAt is the time of the latest run.
	ObservedAt *time.Time
	Interval   time.Duration
}

// Responses divides the endpoints of one kind.
type Responses struct {
	Watched int
	// ByAvailability has under "" those that no run has told anything of.
	ByAvailability map[availability.State]int
}

// Share is the number of endpoints that have one value.
type Share struct {
	Name      string
	Endpoints int
}

type keptOverview struct {
	counting sync.Mutex
	latest   atomic.Pointer[Overview]
}

// Overview returns counts that are shared between callers: do not change them.
func (v *Views) Overview(ctx context.Context) (*Overview, error) {
	kept := &v.overview
	if store.IsPublic(ctx) {
		kept = &v.publicOverview
	}
	if !kept.counting.TryLock() {
		if latest := kept.latest.Load(); latest != nil {
			return latest, nil
		}
		kept.counting.Lock()
	}
	defer kept.counting.Unlock()
	if latest := kept.latest.Load(); latest != nil && v.Now().Sub(latest.CountedAt).Abs() < overviewLife {
		return latest, nil
	}
	o, err := v.countOverview(ctx)
	if err != nil {
		return nil, err
	}
	kept.latest.Store(nil)
	if o.Listings+o.MCP.Watched+o.X402.Watched >= keptFrom {
		kept.latest.Store(o)
	}
	return o, nil
}

func (v *Views) countOverview(ctx context.Context) (o *Overview, err error) {
	o = &Overview{CountedAt: v.Now()}
	o.MCP.ByAvailability, o.X402.ByAvailability = map[availability.State]int{}, map[availability.State]int{}
	if o.Interval, err = v.store.Schedule.Interval(ctx); err != nil {
		return nil, err
	}
	if o.Listings, err = v.store.Directory.CountListings(ctx); err != nil {
		return nil, err
	}
	states, err := v.store.Directory.CountStates(ctx)
	if err != nil {
		return nil, err
	}
	for _, c := range states {
		o.add(c)
	}
	slices.SortStableFunc(o.Transports, func(a, b Share) int { return b.Endpoints - a.Endpoints })
	revisions, err := v.store.Scores.CountRevisions(ctx, store.DayOf(o.CountedAt))
	for _, c := range slices.Backward(revisions) {
		if _, notADate := time.Parse(time.DateOnly, c.Revision); notADate == nil {
			o.Revisions = append(o.Revisions, Share{c.Revision, c.Endpoints})
		}
	}
	return o, err
}

func (o *Overview) add(c store.StateCount) {
	if o.ObservedAt == nil || c.Latest.After(*o.ObservedAt) {
		o.ObservedAt = knownTime(c.Latest)
	}
	r := &o.MCP
	if c.Kind == store.X402 {
		r = &o.X402
	}
	r.Watched += c.Endpoints
	r.ByAvailability[c.Availability] += c.Endpoints
	if c.Outcome != store.Qualified || c.Transport == "" {
		return
	}
	if i := slices.IndexFunc(o.Transports, func(s Share) bool { return s.Name == c.Transport }); i >= 0 {
		o.Transports[i].Endpoints += c.Endpoints
	} else {
		o.Transports = append(o.Transports, Share{c.Transport, c.Endpoints})
	}
}
