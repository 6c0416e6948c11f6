package fsck

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/mcplookout/lookout/attest"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/store"
)

// removals holds what is missing from the archive against what signed records allow for.
type removals struct {
	latestPruned, prunedBefore time.Time
	latestPrunedID             string
	forgotten, forgetsAllow    int64
}

// dropped notes a run that cannot be replayed. Its signature and its leaf are checked like any other's.
func (a *audit) dropped(run store.RunHead) {
	if run.Dropped == store.OverBudget {
		a.tally(a.tallies, "runs whose bodies were not kept, since their endpoint was past its storage budget")
		return
	}
	a.tally(a.tallies, "pruned runs, which cannot be replayed")
	a.mu.Lock()
	defer a.mu.Unlock()
	if run.ObservedAt.After(a.removals.latestPruned) {
		a.removals.latestPruned, a.removals.latestPrunedID = run.ObservedAt, run.ID
	}
}

func (a *audit) removal(complain complaint, action store.Action) {
	var signed attest.Removal
	if json.Unmarshal(action.Payload, &signed) != nil || !signed.ObservedAt.Equal(action.At) {
		complain("it is filed under another time than was signed")
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if signed.Before != nil && signed.Before.After(a.removals.prunedBefore) {
		a.removals.prunedBefore = signed.Before.Time
	}
	if signed.Leaves != nil {
		a.removals.forgetsAllow += *signed.Leaves
	}
}

// accountForRemovals comes after the pass over actions, since a record is stored no later than what it removes.
func (a *audit) accountForRemovals() {
	r := a.removals
	if r.latestPrunedID != "" && !r.latestPruned.Before(r.prunedBefore) {
		a.problem("run", r.latestPrunedID, "it is marked as pruned, and no signed record of a prune covers it")
	} else if !r.prunedBefore.IsZero() {
		a.report.Notes = append(a.report.Notes, "the log records a prune of runs before "+text.Moment(r.prunedBefore))
	}
	if r.forgotten > r.forgetsAllow {
		a.problem("leaf", "forgotten", "%d leaves are marked as forgotten, and signed records account for %d", r.forgotten, r.forgetsAllow)
	} else if r.forgotten > 0 {
		a.report.Notes = append(a.report.Notes, fmt.Sprint("leaves of what was forgotten, as the log records: ", r.forgotten))
	}
}
