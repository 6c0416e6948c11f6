package report

import "github.com/mcplookout/lookout/store"

// IsAbridged reports an event that stands for more of a tool list's change than it shows.
func (e Event) IsAbridged() bool {
	return e.OfTools() && e.Truncated || e.Kind == store.EventChangesOmitted
}
