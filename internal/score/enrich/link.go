package enrich

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/mcplookout/lookout/internal/score/entity"
	"github.com/mcplookout/lookout/internal/score/model"
	"github.com/mcplookout/lookout/internal/source/depsdev"
	"github.com/mcplookout/lookout/internal/store"
)

// link is what can be said of a listing only with all the others in view.
type link struct {
	// Basis is what the listing named then. The link is void once it names something else.
	Basis      string            `json:"basis"`
	Resolution entity.Resolution `json:"resolution,omitzero"`
	// Package is the one that counts for it. Disowned is one that it names and that does not.
	Package  depsdev.ID `json:"package,omitempty"`
	Disowned depsdev.ID `json:"disowned,omitempty"`
	// Percentile has a meaning only with Dependents.
	Dependents int `json:"dependents,omitempty"`
	Percentile int `json:"percentile,omitempty"`
	Known      int `json:"known,omitempty"`
	Dead       int `json:"dead,omitempty"`
}

func (s subject) basis() string { return fmt.Sprint(s.Method, s.Repository, s.packages) }

// relink resolves every registry listing, and stores the links that changed.
func (k *knowledge) relink(ctx context.Context, archive *store.Store, now time.Time) error {
	var candidates []entity.Candidate
	for _, s := range k.subjects {
		if s.Method != "" {
			s.Record = k.repositories[s.Repository.Key()].entity()
			candidates = append(candidates, s.Candidate)
		}
	}
	resolutions := entity.Resolve(candidates)

	fresh := make([]link, len(k.subjects))
	var dependents []int
	for i, s := range k.subjects {
		l := &fresh[i]
		if l.Basis = s.basis(); s.Method != "" {
			l.Resolution, resolutions = resolutions[0], resolutions[1:]
		}
		k.choosePackage(s, l, now)
		if l.Dependents > 0 && !s.Gone {
			dependents = append(dependents, l.Dependents)
		}
	}
	slices.Sort(dependents)

	stored, err := links.all(ctx, archive)
	if err != nil {
		return err
	}
	changed := map[string]link{}
	for i, s := range k.subjects {
		if fresh[i].Dependents > 0 {
			fresh[i].Percentile = percentile(dependents, fresh[i].Dependents)
		}
		if fresh[i] != stored[s.Ref] {
			changed[s.Ref] = fresh[i]
		}
	}
	return links.put(ctx, archive, changed)
}

// percentile is the share of the sorted counts that lie below one, with half of its equals.
func percentile(sorted []int, count int) int {
	below, _ := slices.BinarySearch(sorted, count)
	atOrBelow, _ := slices.BinarySearch(sorted, count+1)
	return int(math.Round(50 * float64(below+atOrBelow) / float64(max(len(sorted), 1))))
}

// choosePackage credits the listing with the most depended-on of the packages that are its own.
func (k *knowledge) choosePackage(s subject, l *link, now time.Time) {
	namespace := entity.NamespaceOf(s.Ref)
	var chosen *depsdev.Package
	for _, id := range s.packages {
		record := k.packages[string(id)]
		if record.Package == nil || !record.Graph || !record.current(now) {
			continue
		}
		claim := entity.PackageClaim{
			Namespace: namespace, Name: id.Name(),
			Contested: slices.ContainsFunc(k.listedPackages[id], func(other entity.Namespace) bool { return other != namespace }),
		}
		if source, ok := record.source(); ok {
			claim.Source, claim.Record = &source, k.repositories[source.Key()].entity()
		}
		switch dependents := *cmp.Or(record.Package.Dependents, new(0)); {
		case !claim.Holds():
			l.Disowned = id
		case chosen == nil || dependents > l.Dependents:
			chosen, l.Package, l.Dependents = record.Package, id, dependents
		}
	}
	if chosen == nil {
		return
	}
	for _, dependency := range chosen.Dependencies {
		if dead, known := k.dependencyState(dependency, now); known {
			l.Known++
			if dead {
				l.Dead++
			}
		}
	}
}

// dependencyState counts a package as dead if it is deprecated, or its repository is not alive.
func (k *knowledge) dependencyState(id depsdev.ID, now time.Time) (dead, known bool) {
	record := k.packages[string(id)]
	if record.Package == nil || !record.current(now) {
		return false, false
	}
	if record.Package.Deprecated {
		return true, true
	}
	source, ok := record.source()
	repository := k.repositories[source.Key()]
	// A package whose repository was never seen may well be alive in a private one.
	if !ok || !repository.current(now) || repository.Repository.ID == 0 {
		return false, false
	}
	state, _ := repository.liveness()
	return state != model.Alive, state != ""
}
