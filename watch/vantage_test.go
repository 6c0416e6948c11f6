package watch

import (
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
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

func TestWhenMostGoSilentTogetherTheFaultIsOurs(t *testing.T) {
	for name, c := range map[string]struct {
		mode           testbed.Mode
		workers, still int
	}{
		"all refuse":             {mode: testbed.Down},
		"all refuse, one by one": {mode: testbed.Down, workers: 1},
		"most refuse":            {mode: testbed.Down, still: 2},
		"all hang":               {mode: testbed.Silent},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, endless)
			r.Workers = c.workers
			servers := r.servers(12)
			r.runAll()
			before := r.endpoint(1).State
			setModes(servers[:12-c.still], c.mode)
			unhurried := r.Prober
			if c.mode == testbed.Silent {
				r.useBudget(probe.Budget{Run: 300 * time.Millisecond})
			}

			if got := r.runAll(); got[vantageFault] != 12-c.still {
				t.Fatalf("outcomes: %v", got)
			}
			after := r.endpoint(1)
			if after.State.RunID != before.RunID || after.State.FaultAt.IsZero() || time.Until(after.DueAt) > earlyRerun {
				t.Errorf("the fault left %+v", after)
			}
			if runs, err := r.Store.Runs.Heads(t.Context(), 1, 1); err != nil || !runs[0].VantageFault || !runs[0].Signed() {
				t.Errorf("the run was kept as %+v, %v", runs, err)
			}

			setModes(servers, testbed.Open)
			r.Prober = unhurried
			r.expect("afterwards", r.runAll(), map[string]int{qualified: 12})
			r.expect("events", r.events(), nil)
		})
	}
}

func TestALoneSilentRunAsksTheOtherHosts(t *testing.T) {
	r := newRig(t, endless)
	servers := r.servers(4)
	r.runAll()
	first := store.Slot{EndpointID: 1, HostID: r.endpoint(1).HostID}

	setModes(servers, testbed.Down)
	r.expect("with the others silent too", r.run(first), map[string]int{vantageFault: 1})

	setModes(servers[1:], testbed.Open)
	asked := servers[1].RequestCount()
	r.expect("with the others answering", r.run(first), map[string]int{silent: 1})
	if pings := servers[1].RequestCount() - asked; pings != 1 {
		t.Errorf("a control host got %d requests", pings)
	}
}

func TestTwoHostsAreTooFewToBlameOurselves(t *testing.T) {
	r := newRig(t, endless)
	servers := r.servers(2)
	r.runAll()
	setModes(servers, testbed.Down)
	r.expect("outcomes", r.runAll(), map[string]int{silent: 2})
}

func TestAnOutageThatEndedDuringTheRunsIsStillOurs(t *testing.T) {
	v := newVantage(&Options{}, nil)
	began := time.Now().Add(-10 * time.Second)
	for host := range int64(20) {
		// Four runs hung from the start. Those that began once it was over got answers.
		if host < 4 {
			v.seen.add(store.Endpoint{HostID: host}, false, began)
		} else {
			v.seen.add(store.Endpoint{HostID: host}, true, time.Now())
		}
	}
	if ours, err := v.atFault(t.Context(), store.Endpoint{State: store.State{Outcome: store.Qualified}}, &attempt{began: began}); !ours || err != nil {
		t.Errorf("got %v, %v", ours, err)
	}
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
