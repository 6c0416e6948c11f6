package score

import (
	"net/http"

	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/store"
)

// fetchedMetadata reports whether a run read an OAuth metadata document, since its check passes
// on a sound challenge alone. A run that could not tell leaves what was known before.
// A pruned run keeps just these fields of its observation.
func fetchedMetadata(run store.Run, before bool) bool {
	seen, err := observation.Decode(run.Observation, nil)
	if err != nil {
		return before
	}
	unclear := false
	for _, x := range seen.Exchanges {
		if !x.Step.IsMetadata() {
			continue
		}
		if x.Body != "" {
			return true
		}
		unclear = unclear || x.Failure != "" || x.Throttled() || x.Status >= http.StatusInternalServerError
	}
	return unclear && before
}
