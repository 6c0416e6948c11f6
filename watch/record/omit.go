package record

import (
	"fmt"
	"time"

	"github.com/mcplookout/lookout/store"
)

// maxChangeEvents bounds what one run adds to history. Both lists stay in the archive.
const maxChangeEvents = 500

// keepWeightiest bounds the events that follow the first so many, so that a flood of small changes hides no large one.
func (rec *Run) keepWeightiest(earlier int, since time.Time) {
	changes := rec.Events[earlier:]
	if len(changes) <= maxChangeEvents {
		return
	}
	store.SortByWeight(changes)
	rec.Events = rec.Events[:earlier+maxChangeEvents]
	rec.raise(store.EventChangesOmitted, since, store.EventDetail{Summary: fmt.Sprintf("%d more changes in this run are not listed", len(changes)-maxChangeEvents)})
}
