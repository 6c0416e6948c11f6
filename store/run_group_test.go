package store

import (
	"context"
	"slices"
	"strings"
	"testing"
)

func TestAPanicInOneRunsCommitCostsOnlyThatRun(t *testing.T) {
	sound, poisoned := waitingRun{new(pendingRun), make(chan error, 1)}, waitingRun{new(pendingRun), make(chan error, 1)}
	commitTogether(t.Context(), []waitingRun{poisoned, sound}, func(_ context.Context, runs []*pendingRun) error {
		if slices.Contains(runs, poisoned.run) {
			panic("nil map")
		}
		return nil
	})
	if err := <-poisoned.done; err == nil || !strings.Contains(err.Error(), "nil map") {
		t.Errorf("the run that panicked: %v", err)
	}
	if err := <-sound.done; err != nil {
		t.Errorf("the other run: %v", err)
	}
}
