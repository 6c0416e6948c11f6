package enrich

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/mcplookout/lookout/score/enrich/depsdev"
	"github.com/mcplookout/lookout/score/entity"
	"github.com/mcplookout/lookout/score/model"
	"github.com/mcplookout/lookout/store"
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

// relink resolves every registry listing, and stores the links that changed. Only the listings that
// share a repository are held together.
func (k *knowledge) relink(ctx context.Context, archive *store.Store, now time.Time) error {
	alone := k.soleClaimants()
	var rivals []entity.Candidate
	var dependents []int
	for listing, err := range archive.Listings.Each(ctx, store.SourceRegistry) {
		if err != nil {
			return err
		}
		s, l := k.begin(listing, now)
		if s.Method != "" && !alone(s) {
			rivals = append(rivals, s.Candidate)
		}
		if l.Dependents > 0 && !s.Gone {
			dependents = append(dependents, l.Dependents)
		}
	}
	slices.Sort(dependents)
	resolutions := entity.Resolve(rivals)

	changed := map[string]link{}
	for listing, err := range archive.Listings.Each(ctx, store.SourceRegistry) {
		if err != nil {
			return err
		}
		s, l := k.begin(listing, now)
		switch i, found := slices.BinarySearchFunc(rivals, s.Ref, func(c entity.Candidate, ref string) int { return cmp.Compare(c.Ref, ref) }); {
		case s.Method == "":
		case alone(s):
			l.Resolution = entity.Resolve([]entity.Candidate{s.Candidate})[0]
		case found && rivals[i].Repository == s.Repository:
			l.Resolution = resolutions[i]
		default:
			continue // a sync has just changed it, and the next round resolves it
		}
		if l.Dependents > 0 {
			l.Percentile = percentile(dependents, l.Dependents)
		}
		stored, err := links.Get(ctx, archive.Scores, s.Ref)
		if err != nil {
			return err
		}
		if l != stored {
			changed[s.Ref] = l
		}
		if len(changed) == pageSize {
			if err := put(ctx, archive.Scores, links, now, changed); err != nil {
				return err
			}
			clear(changed)
		}
	}
	return put(ctx, archive.Scores, links, now, changed)
}

// soleClaimants returns the test for a listing whose repository no other names, under any of its names.
func (k *knowledge) soleClaimants() func(subject) bool {
	names := map[int64]int{}
	for key := range k.named {
		names[k.repositories[key].Repository.ID]++
	}
	return func(s subject) bool {
		naming := k.named[s.Repository.Key()]
		return naming.ref == s.Ref && !naming.several && (s.Record.ID == 0 || names[s.Record.ID] == 1)
	}
}

// begin returns the part of a listing's link that needs no other listing.
func (k *knowledge) begin(listing store.Listing, now time.Time) (subject, link) {
	s := subjectOf(listing)
	if s.Method != "" {
		s.Record = k.repositories[s.Repository.Key()].entity()
	}
	l := link{Basis: s.basis()}
	k.choosePackage(s, &l, now)
	return s, l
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
		namers, listed := k.listedPackages[id]
		claim := entity.PackageClaim{Namespace: namespace, Name: id.Name(), Contested: listed && namers.besides(namespace)}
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
