package record

import (
	"fmt"
	"slices"
	"time"

	"github.com/mcplookout/lookout/store"
)

// These bound what one run adds to history: so many changes, of which the weightiest have so many bytes of
// values in all, and the rest brief excerpts. WholeChange gives all of it.
const (
	maxChangeEvents        = 500
	maxRunValues           = 96 << 10
	briefLead, briefLength = 20, 100
)

// keepWeightiest bounds the events that follow the first so many, so that a flood of small changes hides no large one.
func (rec *Run) keepWeightiest(earlier int, since time.Time) {
	changes := rec.Events[earlier:]
	if len(changes) <= maxChangeEvents {
		boundValues(changes)
		return
	}
	store.SortByWeight(changes)
	boundValues(changes[:maxChangeEvents])
	rec.Events = rec.Events[:earlier+maxChangeEvents]
	rec.raise(store.EventChangesOmitted, since, store.EventDetail{Summary: fmt.Sprintf("%d more changes in this run are not listed", len(changes)-maxChangeEvents)})
}

func boundValues(changes []store.Event) {
	size := func(d store.EventDetail) int { return len(d.Before) + len(d.After) }
	total := 0
	ranked := slices.Clone(changes)
	for i := range ranked {
		ranked[i].ID, total = int64(i), total+size(ranked[i].Detail)
	}
	if total <= maxRunValues {
		return
	}
	store.SortByWeight(ranked)
	spare := maxRunValues
	for _, event := range ranked {
		d := &changes[event.ID].Detail
		if spare -= size(*d); spare < 0 && size(*d) > 2*briefLength {
			d.Before, d.After = aroundDifference(d.Before, d.After, briefLead, briefLength)
			d.Cut = true
		}
	}
}
