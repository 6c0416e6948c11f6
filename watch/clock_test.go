package watch

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/record"
	"github.com/mcplookout/lookout/watch/track"
)

const (
	day  = 24 * time.Hour
	year = 365 * day
)

// certified tracks a remote server whose certificate is valid in a span around the true time, and whose own clock is off by skew.
func (r *rig) certified(from, until, skew time.Duration) *testbed.Server {
	authority, server := testbed.NewAuthority(), testbed.NewServer(r.T)
	r.Prober = record.New(record.Options{Ledger: r.Ledger, Now: r.Now, Probe: probe.Options{Budget: endless, Roots: authority.Roots()}})
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Date", time.Now().Add(skew).UTC().Format(http.TimeFormat))
		server.ServeHTTP(w, request)
	}))
	web.Config.ErrorLog = log.New(io.Discard, "", 0)
	web.TLS = &tls.Config{Certificates: []tls.Certificate{authority.Issue(func(c *x509.Certificate) {
		c.NotBefore, c.NotAfter, c.IPAddresses = time.Now().Add(from), time.Now().Add(until), []net.IP{net.IPv4(127, 0, 0, 1)}
	})}}
	web.StartTLS()
	r.Cleanup(web.Close)
	r.trackAsRemote(web.URL + "/mcp")
	return server
}

func TestOurWrongClockSpoilsNoCertificate(t *testing.T) {
	for _, skew := range []time.Duration{10 * time.Minute, -10 * time.Minute, 3 * year, -3 * year} {
		for _, others := range []int{0, 3} {
			t.Run(fmt.Sprint(skew, " beside ", others), func(t *testing.T) {
				r := newRig(t, endless)
				r.certified(-5*time.Minute, 5*time.Minute, 0)
				r.remoteServers(others)
				r.runAll()
				r.skew.Store(int64(skew))
				// Before the key's time or not, the run is ours. A step of minutes back leaves cooldowns to sit out.
				r.check(r.Store.Schedule.Reschedule(t.Context(), r.Now(), time.Hour, store.Cooldown{Until: r.Now(), Backoff: r.Now()}))
				if got := r.runAll(); got[vantageFault] != 1 || got[qualified] != others {
					t.Errorf("outcomes: %v", got)
				}
				r.expect("events", r.events(), nil)
				r.expectAlerts("unreachable [1]")
				r.expectNothingFailed(1)
			})
		}
	}
}

func TestAHostsOwnDateNeverExcusesItsCertificate(t *testing.T) {
	for name, local := range map[string]bool{"on loopback": true, "beside a sound host": false} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, endless)
			r.certified(-60*day, -30*day, -45*day)
			if local {
				_, err := track.Track(t.Context(), r.Store, track.Request{URL: r.remotes[r.endpoint(1).URL]}, r.Now())
				r.check(err)
				r.check(track.Untrack(t.Context(), r.Store, testbed.Must(r.Store.Listings.ByID(t.Context(), 1)), r.Now()))
				r.run(r.slot(2))
			} else {
				r.remoteServers(1)
				r.run(r.slot(1))
			}
			summary := r.results[0].Run.Summary
			if summary == nil || (check.Report{Results: summary.Checks}).Result(check.TLSCertificate).State != check.Failed {
				t.Errorf("got %+v", summary)
			}
		})
	}
}

// stepping sets the clock in the middle of a run, which is also how a suspend looks.
type stepping struct {
	Prober
	step func()
}

func (s stepping) Run(ctx context.Context, e store.Endpoint) (*record.Run, error) {
	defer s.step()
	return s.Prober.Run(ctx, e)
}

func TestARunAcrossAStepOfTheClockIsVoidAndStaysDue(t *testing.T) {
	for _, step := range []time.Duration{time.Minute, -time.Minute, 3 * year, -3 * year} {
		t.Run(step.String(), func(t *testing.T) {
			r := newRig(t, endless)
			r.servers(1)[0].SetMode(testbed.Down)
			due := r.endpoint(1).DueAt
			r.Prober = stepping{r.Prober, func() { r.skew.Store(int64(step)) }}
			r.expect("outcomes", r.runAll(), map[string]int{notStored: 1})
			if e := r.endpoint(1); e.State.RunID != "" || !e.DueAt.Equal(due) {
				t.Errorf("the endpoint was left as %+v", e)
			}
		})
	}
}

func TestOnceAClockThatRanAheadIsRightTheLatestRunIsToo(t *testing.T) {
	for name, resume := range map[string]func(*rig){
		"serve": func(r *rig) { r.serve() },
		"run":   func(r *rig) { r.expect("outcomes", r.runAll(), map[string]int{qualified: 1}) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, endless)
			r.servers(1)
			r.skew.Store(int64(3 * year))
			r.runAll()
			r.skew.Store(0)
			resume(r)
			testbed.Eventually(t, "the latest run is of today", func() bool {
				run, err := r.Store.Runs.ByID(t.Context(), 1, r.endpoint(1).State.RunID)
				return err == nil && time.Until(run.ObservedAt) < day
			})
			r.expect("events", r.events(), nil)
		})
	}
}
