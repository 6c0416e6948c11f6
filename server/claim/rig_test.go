package claim

import (
	"errors"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/observatory"
	"github.com/mcplookout/lookout/report"
	"github.com/mcplookout/lookout/store"
)

const (
	tides       = "acme/tides"
	tidesRecord = "_lookout-claim.localhost"
)

// rig is an observatory that watches one server, with that server's name server.
type rig struct {
	*observatory.Observatory
	*Service
	t       *testing.T
	server  *testbed.Server
	dns     *testbed.DNS
	url     string
	file    atomic.Pointer[http.HandlerFunc]
	fetched atomic.Int64
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{Observatory: observatory.New(t), t: t, server: testbed.NewServer(t), dns: testbed.NewDNS(t)}
	r.url = strings.Replace(r.server.URL, "127.0.0.1", "localhost", 1)
	r.serveFile(http.NotFound)
	r.server.Intercept(func(w http.ResponseWriter, request testbed.Request) bool {
		if strings.HasPrefix(request.HTTP.URL.Path, "/mcp") {
			return false
		}
		r.fetched.Add(1)
		(*r.file.Load())(w, request.HTTP)
		return true
	})
	r.Put(store.Listing{Ref: tides}, r.url)
	r.Run(tides)
	r.allow(netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128"))
	return r
}

func (r *rig) allow(ranges ...netip.Prefix) {
	r.Service = New(Options{Ledger: r.Ledger, Allow: ranges, DNS: r.dns.Address})
}

func (r *rig) serveFile(handler http.HandlerFunc) { r.file.Store(&handler) }

func (r *rig) publish(text string) { r.serveFile(answer(http.StatusOK, text)) }

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}
}

func (r *rig) ask(target string) (key Key, token string) {
	status := testbed.Must(r.Request(r.t.Context(), target))
	return Key{Target: target, Secret: status.Secret}, status.Token
}

// claim proves a claim on the server, in DNS or in the file.
func (r *rig) claim(place string) (key Key, token string) {
	if key, token = r.ask(tides); place == inDNS {
		r.dns.SetTXT(tidesRecord, token)
	} else {
		r.publish(token)
	}
	testbed.Must(r.Verify(r.t.Context(), key))
	return key, token
}

func (r *rig) choose(key Key, choices Choices) *Status {
	return testbed.Must(r.Service.Choose(r.t.Context(), key, choices))
}

// days runs the periodic job through so many days, as often as the schedule would, and returns the claim's status.
func (r *rig) days(n int, key Key) store.ClaimStatus {
	job := r.PeriodicJob()
	for range time.Duration(n) * day / job.Every {
		r.Pass(job.Every)
		testbed.Check(job.Work(r.t.Context()))
	}
	return testbed.Must(r.Status(r.t.Context(), key)).Status
}

func (r *rig) report() *report.Report {
	return testbed.Must(r.views.Report(r.t.Context(), report.ReportQuery{Target: tides}))
}

func (r *rig) history() string {
	var kinds []string
	for _, event := range testbed.Must(r.views.History(r.t.Context(), report.HistoryQuery{Target: tides})).Events {
		kinds = append([]string{event.Kind}, kinds...)
	}
	return strings.Join(kinds, " ")
}

// refused returns a check that a call was refused for the reason, in these words.
func (r *rig) refused(reason Reason, words string) func(*Status, error) {
	return func(_ *Status, err error) {
		r.t.Helper()
		if refusal, ok := errors.AsType[*Refusal](err); !ok || refusal.Reason != reason || !strings.Contains(refusal.Message, words) {
			r.t.Errorf("got %v, want %s: %s", err, reason, words)
		}
	}
}
