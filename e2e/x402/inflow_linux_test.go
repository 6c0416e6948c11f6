package x402

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/store"
)

const providerKey = "provider-key-7f3a9c"

// market is a chain with payments among noise, and a record of what should be counted.
type market struct {
	*localBase
	random   *rand.Rand
	payments []testbed.Payment
}

func (m *market) trade(blocks int) {
	address := func(n int) string { return fmt.Sprintf("0x%040x", n) }
	// geth finalizes every 32nd block as it makes it, which would leave no payment beyond.
	for i := 0; i < blocks || m.payments[len(m.payments)-1].Block%32 == 0; i++ {
		payment := testbed.Payment{From: address(1 + m.random.IntN(9)), To: testbed.PayeeA, Units: 1000 + m.random.Int64N(5_000_000)}
		m.transfer(testbed.BaseUSDC, payment.From, payment.To, payment.Units)
		switch stranger := address(100 + m.random.IntN(100)); m.random.IntN(6) {
		case 0:
			m.transfer(testbed.BaseUSDC, stranger, testbed.PayeeA, 0)
		case 1:
			m.transfer(testbed.BaseUSDC, stranger, testbed.PayeeA, 999)
		case 2:
			m.transfer(fakeToken, stranger, testbed.PayeeA, 1e9)
		case 3:
			m.transfer(testbed.BaseUSDC, address(0), testbed.PayeeA, 1e9)
		case 4:
			m.transfer(testbed.BaseUSDC, testbed.PayeeA, testbed.PayeeA, 1e9)
		case 5:
			m.transfer(testbed.BaseUSDC, testbed.PayeeA, stranger, 1e9)
		}
		payment.Block = m.mine()
		m.payments = append(m.payments, payment)
	}
}

// expect holds what the archive says against the payments of just the range that it discloses.
func (m *market) expect(t *testing.T, lookout *harness.Lookout, complete bool) {
	t.Helper()
	archive, err := store.Open(t.Context(), store.Options{Dir: lookout.Data})
	check(t, err)
	defer archive.Close()
	got, err := archive.Inflows.Of(t.Context(), 1)
	check(t, err)
	if got.Scanned == nil || got.Complete != complete || got.Scanned.To.Number != m.finalized() || complete != (got.Scanned.From.Number <= 1) {
		t.Fatalf("the range is %+v, complete %v; block %d is finalized", got.Scanned, got.Complete, m.finalized())
	}
	var units int64
	byPayer := map[string]int64{}
	for _, p := range m.payments {
		if p.Block >= got.Scanned.From.Number && p.Block <= got.Scanned.To.Number {
			units += p.Units
			byPayer[p.From] += p.Units
		}
	}
	if top := slices.Max(slices.Collect(maps.Values(byPayer))); got.Units != units || got.Payers != len(byPayer) || got.TopPayerUnits != top {
		t.Errorf("got %+v, want %d units from %d payers, and %d from the largest", got, units, len(byPayer), top)
	}
}

func watchASeller(t *testing.T) *harness.Lookout {
	lookout := harness.New(t)
	lookout.Run("track", "--x402", testbed.NewSeller(t).URL)
	lookout.Run("run", "--all")
	return lookout
}

func serve(t *testing.T, provider http.Handler) string {
	server := httptest.NewServer(provider)
	t.Cleanup(server.Close)
	return server.URL + "/?key=" + providerKey
}

func TestInflowIsExact(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	if !harness.Isolated(t) {
		return
	}
	m := &market{localBase: startBase(t), random: rand.New(rand.NewPCG(1, 2))}
	m.trade(70)
	if finalized := m.finalized(); finalized == 0 || finalized >= m.payments[len(m.payments)-1].Block {
		t.Fatalf("block %d is finalized; the test needs payments on both sides", finalized)
	}

	direct := watchASeller(t)
	direct.Run("sync", "--base-rpc", m.url.String())
	m.expect(t, direct, true)

	t.Run("behind providers' limits", func(t *testing.T) {
		for name, provider := range map[string]*testbed.Provider{
			"range as 413": {Refusal: testbed.RangeRefusals()["base"], MaxBlocks: 20},
			"range as 400": {Refusal: testbed.RangeRefusals()["alchemy"], MaxBlocks: 10},
			"too many":     {Refusal: testbed.SizeRefusals()["infura"], MaxLogs: 25},
			"rate as 429":  {Refusal: testbed.RateRefusals()["rate"], Every: 6},
			"rate as 200":  {Refusal: testbed.RateRefusals()["rate as 200"], Every: 6},
			"no history":   {Oldest: 40},
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				lookout := watchASeller(t)
				provider.Node = m.proxy()
				lookout.Run("sync", "--base-rpc", serve(t, provider))
				m.expect(t, lookout, provider.Oldest == 0)
			})
		}
	})

	// A process is stopped in the middle of a scan, and the next goes on from its last save.
	restarted := watchASeller(t)
	limited := &testbed.Provider{Node: m.proxy(), Refusal: testbed.RangeRefusals()["base"], MaxBlocks: 8}
	stuck := make(chan struct{}, 1)
	scan := harness.Start(t, restarted.Command("sync", "--base-rpc", serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if limited.BlocksServed.Load() < 20 {
			limited.ServeHTTP(w, r)
			return
		}
		stuck <- struct{}{}
		<-t.Context().Done()
	}))))
	scan.Await("it is a third through", func() bool { return len(stuck) > 0 })
	scan.Terminate()
	m.expect(t, restarted, false)
	counting := &testbed.Provider{Node: m.proxy()}
	restarted.Run("sync", "--base-rpc", serve(t, counting))
	m.expect(t, restarted, true)
	if served := counting.BlocksServed.Load(); served >= m.finalized() {
		t.Errorf("%d blocks were read after the restart, so it did not resume", served)
	}

	m.trade(30)
	restarted.Run("sync", "--base-rpc", serve(t, counting))
	m.expect(t, restarted, true)

	files, _ := filepath.Glob(filepath.Join(restarted.Data, "*.*"))
	for _, file := range files {
		if data, _ := os.ReadFile(file); bytes.Contains(append(data, scan.Output()...), []byte(providerKey)) {
			t.Errorf("the provider's key is in %s or in the output", file)
		}
	}
	if len(files) == 0 {
		t.Error("the data folder has no archive to search for the key")
	}
}
