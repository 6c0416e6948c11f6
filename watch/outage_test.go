package watch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/record"
	"github.com/mcplookout/lookout/watch/track"
)

// remote has loopback servers play hosts with public names, which are never looked up.
type remote struct {
	Prober
	listens map[string]string
}

func (p remote) local(e store.Endpoint) store.Endpoint {
	if address, found := p.listens[e.URL]; found {
		e.URL = address
	}
	return e
}

func (p remote) Run(ctx context.Context, e store.Endpoint) (*record.Run, error) {
	return p.Prober.Run(ctx, p.local(e))
}

func (p remote) Ping(ctx context.Context, e store.Endpoint) (time.Time, bool) {
	return p.Prober.Ping(ctx, p.local(e))
}

func (r *rig) trackAsRemote(listens string) {
	if r.remotes == nil {
		r.remotes = map[string]string{}
		r.Prober = remote{r.Prober, r.remotes}
	}
	address := fmt.Sprintf("https://host%d.example/mcp", len(r.remotes))
	r.remotes[address] = listens
	_, err := track.Track(r.Context(), r.Store, track.Request{URL: address}, r.Now())
	r.check(err)
}

func (r *rig) remoteServers(n int) (servers []*testbed.Server) {
	for i := range n {
		servers = append(servers, testbed.NewServer(r.T))
		r.trackAsRemote(servers[i].URL)
	}
	return servers
}

func (r *rig) slot(id int64) store.Slot {
	return store.Slot{EndpointID: id, HostID: r.endpoint(id).HostID}
}

// expectAlerts empties the queue. An alert is its events' availability, or the endpoints that are unreachable.
func (r *rig) expectAlerts(want ...string) {
	r.Helper()
	var got []string
	for {
		alert, err := r.Store.Alerts.Take(r.Context(), r.Now(), r.Now().Add(time.Minute))
		if errors.Is(err, store.ErrNotFound) {
			break
		}
		r.check(errors.Join(err, r.Store.Alerts.Settle(r.Context(), alert)))
		if alert.Unreachable != nil {
			got = append(got, fmt.Sprint("unreachable ", slices.Sorted(slices.Values(alert.Unreachable))))
		}
		for _, event := range testbed.Must(r.Store.Alerts.Events(r.Context(), alert)) {
			got = append(got, string(event.Detail.Availability))
		}
	}
	if !slices.Equal(got, want) {
		r.Errorf("alerts: got %q, want %q", got, want)
	}
}

func (r *rig) expectNothingFailed(id int64) {
	r.Helper()
	head := testbed.Must(r.Store.Runs.Heads(r.Context(), id, 9))
	for _, h := range head {
		if run := testbed.Must(r.Store.Runs.ByID(r.Context(), id, h.ID)); strings.Contains(string(run.Payload), "FAILED") {
			r.Errorf("signed: %s", run.Payload)
		}
	}
}

func TestAFailureOnLoopbackIsTheirs(t *testing.T) {
	r := newRig(t, endless)
	servers := r.servers(3)
	r.runAll()
	setModes(servers, testbed.Down)
	r.expect("outcomes", r.runAll(), map[string]int{silent: 3})
	r.expectAlerts("silent", "silent", "silent")
}

func TestAFailureIsTheirsWhileAnotherHostIsSound(t *testing.T) {
	for mode, want := range map[testbed.Mode]string{testbed.Down: "silent", testbed.NotMCP: "not_serving"} {
		t.Run(string(mode), func(t *testing.T) {
			r := newRig(t, endless)
			servers := r.remoteServers(4)
			r.runAll()
			setModes(servers[:3], mode)
			if got := r.run(r.slot(1), r.slot(2), r.slot(3)); got[vantageFault] > 0 {
				t.Errorf("outcomes: %v", got)
			}
			r.expectAlerts(want, want, want)
			if runs := testbed.Must(r.Store.Runs.Heads(t.Context(), 4, 9)); len(runs) != 1 {
				t.Errorf("the control host has %d stored runs", len(runs))
			}
		})
	}
}

func TestAHostThatIsDeadOnTheFirstSweepIsSilent(t *testing.T) {
	r := newRig(t, endless)
	r.Workers = 1
	r.remoteServers(3)[0].Close()
	r.expect("outcomes", r.runAll(), map[string]int{silent: 1, qualified: 2})
	r.expectAlerts()
}

func TestWhenNoRemoteHostIsSoundOneAlertNamesThem(t *testing.T) {
	firewall := func(s *testbed.Server) {
		s.Intercept(func(w http.ResponseWriter, _ testbed.Request) bool { w.WriteHeader(http.StatusForbidden); return true })
	}
	mode := func(m testbed.Mode) func(*testbed.Server) { return func(s *testbed.Server) { s.SetMode(m) } }
	for name, c := range map[string]struct {
		fail           func(*testbed.Server)
		hosts, workers int
	}{
		"a lone host":      {mode(testbed.Down), 1, 0},
		"our uplink":       {mode(testbed.Down), 12, 0},
		"one by one":       {mode(testbed.Down), 12, 1},
		"a captive portal": {mode(testbed.NotMCP), 3, 0},
		"a firewall":       {firewall, 3, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, endless)
			r.Workers = c.workers
			servers := r.remoteServers(c.hosts)
			r.servers(1) // on this machine, and so no proof of a network
			r.runAll()
			var ids []int64
			for i := range servers {
				ids = append(ids, int64(i+1))
			}
			for range 2 { // each outage has an alert of its own
				before := r.endpoint(1).State
				for _, server := range servers {
					c.fail(server)
				}
				r.expect("outcomes", r.runAll(), map[string]int{vantageFault: c.hosts, qualified: 1})
				r.expectAlerts(fmt.Sprint("unreachable ", ids))
				if after := r.endpoint(1); after.State.RunID != before.RunID || after.State.Availability != before.Availability || time.Until(after.DueAt) > earlyRerun {
					t.Errorf("the fault left %+v", after)
				}
				r.expect("it lasts", r.runAll(), map[string]int{vantageFault: c.hosts, qualified: 1})
				for _, server := range servers {
					server.Intercept(nil)
					server.SetMode(testbed.Open)
				}
				r.expect("afterwards", r.runAll(), map[string]int{qualified: c.hosts + 1})
				r.expectAlerts()
			}
			r.expect("events", r.events(), nil)
		})
	}
}

func TestTheAlertNamesHostsWhoseRunsAreNotDue(t *testing.T) {
	r := newRig(t, endless)
	servers := r.remoteServers(3)
	r.runAll()
	setModes(servers, testbed.Down)
	r.run(r.slot(1))
	r.expectAlerts("unreachable [1 2 3]")
	r.run(r.slot(2))
	r.expectAlerts()
}

func TestALoneHostsErrorUnderItsOwnCertificateIsItsOwn(t *testing.T) {
	r := newRig(t, endless)
	server := r.certified(-day, day, 0)
	r.runAll()
	server.SetMode(testbed.Broken)
	r.runAll()
	r.expectAlerts("not_serving")
}

func TestAnOutageThatEndedDuringTheRunBlamesNobody(t *testing.T) {
	r := newRig(t, probe.Budget{Run: longSilence + time.Second/2})
	servers := r.remoteServers(2)
	r.runAll()
	servers[0].SetMode(testbed.Silent)
	r.Prober = stepping{r.Prober, sync.OnceFunc(func() { servers[0].SetMode(testbed.Open) })}
	r.expect("outcomes", r.run(r.slot(1)), map[string]int{qualified: 1})
	r.expectAlerts()
}

func TestAControlHostThatTheArchiveWasTooSlowToAskIsAnError(t *testing.T) {
	r := newRig(t, endless)
	r.servers(1)
	late, cancel := context.WithDeadline(t.Context(), time.Now())
	defer cancel()
	v := newVantage(&r.Options, new(leases), new(pulse))
	if err := v.contactOne(late, r.slot(1), func(int64) bool { return false }, v.tryRun); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
