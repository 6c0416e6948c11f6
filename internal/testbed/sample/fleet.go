package sample

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/score"
	"github.com/mcplookout/lookout/store"
)

// Classes is how many kinds of member a fleet has. Class 0 earns the best grades.
const Classes = 3

// Member is a made-up listing. It answers until the day on which it dies.
type Member struct {
	Ref   string
	Class int
	// Dies is the first day without an answer. A Delisted member leaves the registry then, and the others 30 days later.
	Dies     store.Day
	Delisted bool
	endpoint int64
}

// Fleet is an observatory whose runs are invented, so that months pass in seconds.
type Fleet struct {
	*observatory.Observatory
	Scores  *score.Service
	Members []Member

	t      testing.TB
	rounds int
}

// NewFleet returns one without members.
func NewFleet(t testing.TB) *Fleet {
	o := observatory.New(t)
	return &Fleet{Observatory: o, Scores: score.New(o.Store, o.Now), t: t}
}

// List adds members to the registry, of each class in turn. A class's hazard is its rate of death a day.
// Lifetimes are its evenly spaced quantiles, so that a small fleet shows its hazards without luck.
func (f *Fleet) List(n int, hazards [Classes]float64) {
	for k := range n {
		i := len(f.Members)
		m := Member{Ref: fmt.Sprintf("com.fleet%d/server", i), Class: i % Classes, Delisted: i%2 == 0}
		m.Dies = store.DayOf(f.Now()) + 1 + store.Day(-math.Log((float64(k)+0.5)/float64(n))/hazards[m.Class])
		listing, host := store.Listing{Ref: m.Ref, Source: store.SourceRegistry}, fmt.Sprintf("host%d.example", i)
		if m.Class == 0 {
			listing.Details = store.Details{WebsiteURL: "https://" + host, PublishedAt: f.Now()}
		}
		f.Put(listing, "https://"+host+"/mcp")
		m.endpoint = f.Endpoint(m.Ref).ID
		f.Members = append(f.Members, m)
	}
}

// Live probes every member once in each step of so many days, and scores them all every so many steps.
func (f *Fleet) Live(steps, days, scoreEvery int) {
	for range steps {
		f.Pass(time.Duration(days) * 24 * time.Hour)
		f.rounds++
		today := store.DayOf(f.Now())
		for _, m := range f.Members {
			leaves := m.Dies
			if !m.Delisted {
				leaves += 30
			}
			switch {
			case today >= leaves+store.Day(days):
			case today >= leaves:
				f.SetStatus(m.Ref, store.Deleted)
			case today >= m.Dies, m.Class == 2 && f.rounds%2 == 0:
				f.Invent(m.endpoint, store.Silent, nil)
			default:
				f.Invent(m.endpoint, store.Qualified, nil)
			}
		}
		if f.rounds%scoreEvery == 0 {
			testbed.Must(f.Scores.Refresh(f.t.Context()))
		}
	}
}

// Backtested returns a small fleet with a cohort and a published backtest.
func Backtested(t testing.TB) *Fleet {
	f := NewFleet(t)
	f.List(score.LeastMembers, [Classes]float64{0.002, 0.005, 0.012})
	f.Live(38, 3, 7)
	testbed.Must(f.Scores.Refresh(t.Context()))
	testbed.Check(f.Scores.PublishBacktest(t.Context(), f.Ledger))
	return f
}
