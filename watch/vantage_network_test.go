package watch

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/record"
	"github.com/mcplookout/lookout/watch/track"
)

// remote has loopback servers play hosts with public names, which are never looked up.
type remote struct {
	Prober
	servers map[string]*testbed.Server
}

func (p remote) local(e store.Endpoint) store.Endpoint {
	if server := p.servers[e.URL]; server != nil {
		e.URL = server.URL
	}
	return e
}

func (p remote) Run(ctx context.Context, e store.Endpoint) (*record.Run, error) {
	return p.Prober.Run(ctx, p.local(e))
}

func (p remote) Ping(ctx context.Context, e store.Endpoint) (time.Time, bool) {
	return p.Prober.Ping(ctx, p.local(e))
}

func TestWhenOneOfFewHostsCannotBeReached(t *testing.T) {
	for name, c := range map[string]struct {
		others                                []testbed.Mode
		offline, justWoke, reached, repeating bool
		ours                                  bool
	}{
		"no interface is connected":      {offline: true, repeating: true, ours: true},
		"just after a suspend":           {justWoke: true, repeating: true, ours: true},
		"nor can the other":              {others: []testbed.Mode{testbed.Down}, repeating: true, ours: true},
		"nobody to ask, the first time":  {ours: true},
		"nobody to ask, the second time": {repeating: true},
		"the other answers":              {others: []testbed.Mode{testbed.Open}},
		"it refuses the connection":      {offline: true, reached: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, endless)
			hosts := remote{r.Prober, map[string]*testbed.Server{}}
			address := func(n int) string { return fmt.Sprintf("https://host%d.example/mcp", n) }
			for n := range len(c.others) + 1 {
				hosts.servers[address(n)] = testbed.NewServer(t)
				_, err := track.Track(t.Context(), r.Store, track.Request{URL: address(n)}, r.Now())
				r.check(err)
			}
			r.servers(1) // on this machine, and so no proof of a network
			r.Prober = hosts
			r.runAll()
			for n, mode := range c.others {
				hosts.servers[address(n+1)].SetMode(mode)
			}

			e, tried := r.endpoint(1), &attempt{began: time.Now()}
			if c.repeating {
				e.State.FaultAt = time.Now()
			}
			tried.reached.Store(c.reached)
			v := newVantage(&r.Options, &pulse{now: r.Now})
			v.hasNetwork = func() bool { return !c.offline }
			if c.justWoke {
				v.pulse.lastClockJump()
				r.skew.Add(int64(time.Hour))
			}
			v.saw(e, store.RunHead{Outcome: store.Silent}, tried.began)
			if ours, err := v.atFault(t.Context(), e, tried); ours != c.ours || err != nil {
				t.Errorf("got %v, %v", ours, err)
			}
		})
	}
}

func TestARemoteHostThatRefusesOrDropsTheConnectionIsSilentAtOnce(t *testing.T) {
	for name, fail := range map[string]func(*testbed.Server){
		"refuses": (*testbed.Server).Close,
		"drops":   func(s *testbed.Server) { s.SetMode(testbed.Down) },
	} {
		t.Run(name, func(t *testing.T) {
			const address = "https://host.example/mcp"
			r, server := newRig(t, endless), testbed.NewServer(t)
			r.Prober = remote{r.Prober, map[string]*testbed.Server{address: server}}
			_, err := track.Track(t.Context(), r.Store, track.Request{URL: address}, r.Now())
			r.check(err)
			r.runAll()
			fail(server)
			r.expect("outcomes", r.runAll(), map[string]int{silent: 1})
		})
	}
}
