package watch

import (
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/store"
)

func setModes(servers []*testbed.Server, mode testbed.Mode) {
	for _, server := range servers {
		server.SetMode(mode)
	}
}

func TestAServerThatGoesSilentGetsAnEventAndOneEarlyRerun(t *testing.T) {
	r := newRig(t, endless)
	servers := r.servers(8)
	r.runAll()
	setModes(servers[:3], testbed.Down)

	r.expect("outcomes", r.runAll(), map[string]int{qualified: 5, silent: 3})
	r.expect("events", r.events(), map[string]int{store.EventStoppedAnswering: 3})
	if wait := time.Until(r.endpoint(1).DueAt); wait > earlyRerun {
		t.Errorf("the re-run is in %v", wait)
	}
	r.runAll()
	if wait := time.Until(r.endpoint(1).DueAt); wait < 5*time.Hour {
		t.Errorf("a second re-run is in %v", wait)
	}
	setModes(servers, testbed.Open)
	r.runAll()
	r.expect("events", r.events(), map[string]int{store.EventStoppedAnswering: 3, store.EventResumedAnswering: 3})
}

func TestOnlyTheFirstUnansweredRunOfEachKindIsRepeatedEarly(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	silence, fault := store.RunHead{Outcome: store.Silent}, store.RunHead{Outcome: store.Silent, VantageFault: true}
	for name, c := range map[string]struct {
		before store.State
		run    store.RunHead
		early  bool
	}{
		"an answer":              {store.State{Outcome: store.Silent}, store.RunHead{Outcome: store.Qualified}, false},
		"never answered":         {store.State{}, silence, false},
		"newly silent":           {store.State{Outcome: store.Responded}, silence, true},
		"silent again":           {store.State{Outcome: store.Silent}, silence, false},
		"our fault":              {store.State{Outcome: store.Qualified}, fault, true},
		"our fault again":        {store.State{Outcome: store.Qualified, FaultAt: now}, fault, false},
		"silent after our fault": {store.State{Outcome: store.Qualified, FaultAt: now}, silence, true},
	} {
		if wait := nextDue(store.Endpoint{State: c.before}, c.run, now, 12*time.Hour).Sub(now); (wait == earlyRerun) != c.early {
			t.Errorf("%s: due in %v", name, wait)
		}
	}
}
