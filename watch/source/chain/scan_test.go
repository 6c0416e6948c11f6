package chain

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/fetch"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe/x402"
	"github.com/mcplookout/lookout/store"
)

const (
	payeeA, payeeB = testbed.PayeeA, testbed.PayeeB
	key            = "s3cr3t-provider-key"
)

func payer(n int) string { return fmt.Sprintf("0x%040x", n) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type world struct {
	*testing.T
	archive *store.Store
	node    *testbed.Chain
}

func newWorld(t *testing.T) world {
	archive, err := store.Open(t.Context(), store.Options{Dir: t.TempDir()})
	check(t, err)
	t.Cleanup(func() { archive.Close() })
	return world{t, archive, &testbed.Chain{}}
}

// declare stores a run in which a host, which is never contacted, named the payees.
func (w world) declare(name string, payees ...string) (endpointID int64) {
	ctx, now, origin := w.Context(), time.Now().Truncate(time.Second), "https://"+name+".example"
	host := store.ListingUpdate{Listing: store.Listing{Ref: "x/" + name, Kind: store.X402, Source: store.SourceOperator, Status: store.Active}, URLs: []string{origin}}
	check(w.T, w.archive.Resources.Track(ctx, now, host, x402.Resource{URL: origin + "/x", Method: "GET"}))
	matches, err := w.archive.Directory.MatchAddress(ctx, origin, 1)
	check(w.T, err)
	result := x402.Result{URL: origin + "/x", Method: "GET", ChallengeValid: new(true)}
	for _, payee := range payees {
		result.Accepts = append(result.Accepts, x402.Terms{Network: x402.Base, PayTo: payee})
	}
	lease, err := w.archive.Schedule.TakeLease(ctx, matches[0].EndpointID, now, now.Add(time.Minute))
	check(w.T, err)
	commit := &store.Commit{
		Run:   store.Run{RunHead: store.RunHead{ID: store.NewRunID(now), ObservedAt: now, Outcome: store.Qualified}},
		Cycle: &store.Cycle{Observations: []store.ResourceObservation{{At: now, Result: result}}},
	}
	check(w.T, w.archive.Runs.Commit(ctx, lease, commit, store.Cooldown{Until: now}, now))
	return matches[0].EndpointID
}

// scan uses a new client each time, as a restarted process would.
func (w world) scan(ctx context.Context, provider http.Handler, progress func(done, total int)) (Summary, error) {
	server := httptest.NewServer(provider)
	defer server.Close()
	address, _ := url.Parse(server.URL + "/v2/" + key + "?apikey=" + key)
	client := New(Options{URL: address, Fetch: fetch.Client{HTTP: server.Client(), Backoff: time.Microsecond}})
	return client.Scan(ctx, w.archive.Inflows, progress)
}

func (w world) mustScan(provider http.Handler) Summary {
	w.Helper()
	summary, err := w.scan(w.Context(), provider, nil)
	check(w.T, err)
	return summary
}

func (w world) expect(endpointID int64, want string) {
	w.Helper()
	inflow, err := w.archive.Inflows.Of(w.Context(), endpointID)
	check(w.T, err)
	got := "unscanned"
	if r := inflow.Scanned; r != nil {
		got = fmt.Sprintf("%d units from %d payers in %d..%d", inflow.Units, inflow.Payers, r.From.Number, r.To.Number)
		if r.From.Time.Unix() != testbed.BlockTime(r.From.Number) || r.To.Time.Unix() != testbed.BlockTime(r.To.Number) {
			w.Errorf("the range %v has the wrong times", r)
		}
		if !inflow.Complete {
			got += ", incomplete"
		}
	}
	if got != want {
		w.Errorf("inflow is %s\nwant      %s", got, want)
	}
}

func TestTheWindowFollowsTimestampsAcrossDenim(t *testing.T) {
	w := newWorld(t)
	host := w.declare("a", payeeA)
	// One day of short blocks after the upgrade leaves 29 days of long ones before it.
	const head, first = testbed.DenimBlock + 432_000, testbed.DenimBlock - 29*43_200
	w.node.Finalize(head,
		testbed.Payment{Block: first - 1, From: payer(1), To: payeeA, Units: 1e9},
		testbed.Payment{Block: first, From: payer(2), To: payeeA, Units: 1000},
		testbed.Payment{Block: head, From: payer(3), To: payeeA, Units: 20_000},
		testbed.Payment{Block: head + 1, From: payer(4), To: payeeA, Units: 300_000})
	w.expect(host, "unscanned")
	w.mustScan(w.node)
	w.expect(host, fmt.Sprintf("21000 units from 2 payers in %d..%d", first, head))

	w.node.Finalize(head + 10) // two seconds on, which is one block at the far end
	provider := &testbed.Provider{Node: w.node}
	w.mustScan(provider)
	w.expect(host, fmt.Sprintf("320000 units from 2 payers in %d..%d", first+1, head+10))
	if served := provider.BlocksServed.Load(); served != 10 {
		t.Errorf("%d blocks were read for 10 new ones", served)
	}
}

func TestWhatIsNoPayment(t *testing.T) {
	w := newWorld(t)
	host, other := w.declare("a", payeeA, payeeB), w.declare("b", payeeB)
	w.node.Finalize(100,
		testbed.Payment{Block: 1, From: payer(1), To: payeeA, Units: 0},
		testbed.Payment{Block: 2, From: payer(2), To: payeeA, Units: dustFloor - 1},
		testbed.Payment{Block: 3, From: payer(0), To: payeeA, Units: 1e6},
		testbed.Payment{Block: 4, From: payeeA, To: payeeA, Units: 1e6},
		testbed.Payment{Block: 5, From: payeeA, To: payeeB, Units: 1e6},
		testbed.Payment{Block: 6, From: payer(3), To: payeeA, Units: 1000},
		testbed.Payment{Block: 6, From: payer(3), To: payeeB, Units: 2000},
		testbed.Payment{Block: 7, From: payer(4), To: payeeA, Units: 1000})
	w.mustScan(w.node)
	w.expect(host, "4000 units from 2 payers in 0..100")
	w.expect(other, "1002000 units from 2 payers in 0..100")
	if inflow, _ := w.archive.Inflows.Of(t.Context(), host); inflow.TopPayerShare() != 0.75 || inflow.SharedWith != 1 || inflow.Transfers != 3 {
		t.Errorf("got %+v", inflow)
	}
}

// steady pays each payee 1000 units in every hundredth block up to 3000.
func (w world) steady(head int64) {
	for block := int64(100); block <= 3000; block += 100 {
		for _, payee := range []string{payeeA, payeeB} {
			w.node.Finalize(head, testbed.Payment{Block: block, From: payer(1), To: payee, Units: 1000})
		}
	}
}

func TestALaterPayeeIsFilledInWithoutReadingTheOthersAgain(t *testing.T) {
	w := newWorld(t)
	w.steady(2000)
	early := w.declare("a", payeeA)
	w.mustScan(w.node)
	late := w.declare("b", payeeB)
	w.expect(late, "unscanned")
	w.node.Finalize(3000)
	provider := &testbed.Provider{Node: w.node}
	if summary := w.mustScan(provider); summary.Transfers != 40 || summary.Behind != 0 {
		t.Errorf("got %+v", summary)
	}
	w.expect(early, "30000 units from 1 payers in 0..3000")
	w.expect(late, "30000 units from 1 payers in 0..3000")
}

func TestAScanResumesWhereItStopped(t *testing.T) {
	w := newWorld(t)
	w.steady(3000)
	host := w.declare("a", payeeA)
	provider := &testbed.Provider{Node: w.node, MaxBlocks: 500, Refusal: testbed.RangeRefusals()["base"]}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	summary, err := w.scan(ctx, provider, func(int, int) { stop() })
	if !errors.Is(err, context.Canceled) || summary.Behind != 1 {
		t.Errorf("got %+v, %v", summary, err)
	}
	w.expect(host, "4000 units from 1 payers in 2626..3000, incomplete")
	w.mustScan(provider)
	w.expect(host, "30000 units from 1 payers in 0..3000")
	if served := provider.BlocksServed.Load(); served != 3001 {
		t.Errorf("%d blocks were read, want each once", served)
	}
}

func TestAProviderWithoutHistoryGivesAShorterRange(t *testing.T) {
	w := newWorld(t)
	w.steady(2000)
	host := w.declare("a", payeeA)
	if summary := w.mustScan(&testbed.Provider{Node: w.node, Oldest: 1501}); !strings.Contains(summary.Refusal, "Archive") {
		t.Errorf("got %+v", summary)
	}
	w.expect(host, "5000 units from 1 payers in 1501..2000, incomplete")

	// After a long stop the blocks between are out of reach, and must not pass as empty.
	w.node.Finalize(3000)
	w.mustScan(&testbed.Provider{Node: w.node, Oldest: 2801})
	w.expect(host, "2000 units from 1 payers in 2801..3000, incomplete")

	w.mustScan(w.node)
	w.expect(host, "30000 units from 1 payers in 0..3000")
}

func TestAFailureIsNeverZeroAndNeverShowsTheKey(t *testing.T) {
	w := newWorld(t)
	w.steady(3000)
	host := w.declare("a", payeeA)
	answer := func(text string) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) })
	}
	for want, provider := range map[string]http.Handler{
		"request limit reached":      &testbed.Provider{Node: w.node, Every: 1, Refusal: testbed.RateRefusals()["quota"]},
		"free plan":                  &testbed.Provider{Node: w.node, Every: 1, Refusal: testbed.RangeRefusals()["drpc"]},
		"HTTP 401: bad key REDACTED": &testbed.Provider{Node: w.node, Every: 1, Refusal: testbed.Refusal{Status: 401, Message: "bad key " + key}},
		"serves chain 1;":            answer(`{"jsonrpc":"2.0","id":1,"result":"0x1"}`),
		"not JSON-RPC":               answer(`<html>`),
		"EOF":                        http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }),
	} {
		if _, err := w.scan(w.Context(), provider, nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), key) {
			t.Errorf("got %v, want %q", err, want)
		}
		w.expect(host, "unscanned")
	}
}

func TestEveryReportedRefusalIsWorkedAround(t *testing.T) {
	run := func(name string, provider *testbed.Provider) {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.steady(3000)
			host := w.declare("a", payeeA)
			provider.Node = w.node
			w.mustScan(provider)
			w.expect(host, "30000 units from 1 payers in 0..3000")
		})
	}
	for name, refusal := range testbed.RangeRefusals() {
		run(name+" range", &testbed.Provider{Refusal: refusal, MaxBlocks: 200})
	}
	for name, refusal := range testbed.SizeRefusals() {
		run(name+" size", &testbed.Provider{Refusal: refusal, MaxLogs: 4})
	}
	for name, refusal := range testbed.RateRefusals() {
		run(name, &testbed.Provider{Refusal: refusal, Every: 2})
	}
}
