package claim

import (
	"io"
	"net"
	"net/http"
	"net/netip"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/watch/record"
)

func TestAClaimLapsesWithItsProofButNotOnOneMiss(t *testing.T) {
	for _, place := range []string{inDNS, inFile} {
		t.Run(place, func(t *testing.T) {
			r := newRig(t)
			key, token := r.claim(place)
			withdraw := func() { r.dns.SetTXT(tidesRecord); r.serveFile(http.NotFound) }
			r.choose(key, Choices{IntervalHours: new(24), OptedOut: new(true)})
			before := r.fetched.Load()
			if r.days(3, key); r.fetched.Load()-before != map[string]int64{inDNS: 0, inFile: 3}[place] {
				t.Errorf("%d fetches in three days", r.fetched.Load()-before)
			}

			withdraw()
			r.days(1, key)
			r.dns.SetTXT(tidesRecord, token)
			r.days(1, key)
			withdraw()
			if r.days(1, key) != store.ClaimActive || testbed.Must(r.Status(t.Context(), key)).Proof.FailedRechecks != 1 {
				t.Fatal("two misses with a proof between them count as one")
			}
			status := r.days(1, key)
			if e := r.Endpoint(tides); status != store.ClaimLapsed || !e.Watched || e.OptedOut || e.Interval != 0 || r.report().ClaimedAt != nil {
				t.Errorf("%s: %+v", status, e)
			}
			r.refused(NotActive, "lapsed")(r.Service.Choose(t.Context(), key, Choices{OptedOut: new(true)}))
		})
	}
}

func TestWhatMayBeOurOutageLapsesNoClaim(t *testing.T) {
	for name, c := range map[string]struct {
		place  string
		outage func(*rig)
	}{
		"the resolver fails": {inDNS, func(r *rig) { r.dns.SetFailing(true) }},
		"nothing answers":    {inFile, func(r *rig) { r.serveFile(hangUp) }},
		"our guard refuses":  {inFile, func(r *rig) { r.allow() }},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			key, _ := r.claim(c.place)
			if c.outage(r); r.days(lapseUnread+2, key) != store.ClaimActive {
				t.Error("the claim lapsed")
			}
		})
	}
}

func TestAResolverThatDeniesEveryNameShowsNothingMissing(t *testing.T) {
	noRecord := reading{outcome: read}
	if got := lastPlace(inDNS, noRecord, unreached(&net.DNSError{IsNotFound: true})); got.outcome != silent {
		t.Errorf("with no host either: %+v", got)
	}
	if got := lastPlace(inDNS, noRecord, unreached(io.EOF)); got.outcome != read {
		t.Errorf("with a host that resolves: %+v", got)
	}
}

func TestALongStopOfOursIsOneRecheck(t *testing.T) {
	r := newRig(t)
	key, _ := r.claim(inFile)
	r.serveFile(http.NotFound)
	r.Pass(30 * day)
	for range 3 {
		testbed.Check(r.PeriodicJob().Work(t.Context()))
	}
	if status := testbed.Must(r.Status(t.Context(), key)); status.Status != store.ClaimActive || status.Proof.FailedRechecks != 1 {
		t.Errorf("%+v", status)
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func TestAProofThatIsUnreadableForAWeekLapsesIfWeWereOnline(t *testing.T) {
	for name, file := range map[string]http.HandlerFunc{"503": answer(http.StatusServiceUnavailable, ""), "silence": hangUp} {
		t.Run(name, func(t *testing.T) {
			r, ctx := newRig(t), t.Context()
			key, _ := r.claim(inFile)
			r.Put(store.Listing{Ref: "other/server", Source: store.SourceRegistry}, testbed.NewServer(t).URL)
			recorder := record.New(record.Options{Ledger: r.Ledger, Now: r.Now, Probe: probe.Options{Allow: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}})
			r.serveFile(file)
			for days := 1; days <= lapseUnread; days++ {
				r.Pass(day)
				lease := testbed.Must(r.Store.Schedule.TakeLease(ctx, r.Endpoint("other/server").ID, r.Now(), r.Now()))
				testbed.Check(r.Store.Runs.Commit(ctx, lease, &testbed.Must(recorder.Run(ctx, lease.Endpoint)).Commit, store.Cooldown{}, r.Now().Add(time.Hour)))
				testbed.Check(r.PeriodicJob().Work(ctx))
				if status := testbed.Must(r.Status(ctx, key)).Status; (status == store.ClaimLapsed) != (days == lapseUnread) {
					t.Fatalf("after %d days it is %s", days, status)
				}
			}
		})
	}
}
