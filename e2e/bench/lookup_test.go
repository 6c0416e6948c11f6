//go:build linux

package bench

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/store"
)

const (
	clients = 8
	// Each kind of call is measured in several short rounds, so that all meet the same sweep.
	rounds      = 3
	roundLength = 5 * time.Second
)

var runsEach = flag.Int("runs-each", 10, "how many runs BenchmarkLookups stores for each listing")

// BenchmarkLookups calls check_mcps and search_mcps while a sweep is under way, at two sizes of
// archive, beside a go-sdk server whose one tool does nothing.
func BenchmarkLookups(b *testing.B) {
	for _, database := range []string{"sqlite", "postgres"} {
		smallest := map[string]time.Duration{}
		for _, listings := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(database, "-", listings), func(b *testing.B) {
				withEndpoint := listings * 68 / 100 // as in the registry
				o := newObservatory(b, database, true, "-endpoints", fmt.Sprint(withEndpoint), "-package-only", fmt.Sprint(listings-withEndpoint))
				o.seed(*runsEach*listings, realLists)
				targets, queries := o.questions()
				empty := harness.FreeAddress(b)
				baseline := harness.Start(b, harness.FleetCommand(b, "-empty-tool", empty))
				// The short interval keeps the sweep going at both sizes.
				p := o.serve("--interval", "1s")
				p.Await("the sweep is under way", func() bool { return p.Metrics().Turns() > 1000 })

				loads := lookups("http://"+empty, p.URL, func() string { return pick(targets) }, queries)
				loads = append(loads, &load{name: "new-search", url: p.URL + "/mcp", want: `"ref":`, call: func() string { return searchFor(neverAsked(pick(queries))) }})
				for range rounds {
					for _, l := range loads {
						before, cpu, baselineCPU := p.Metrics().Turns(), processCPU(b, p), processCPU(b, baseline)
						l.run(b)
						l.sweepRuns += p.Metrics().Turns() - before
						l.cpu += processCPU(b, p) - cpu
						l.baselineCPU += processCPU(b, baseline) - baselineCPU
					}
				}
				b.ReportMetric(0, "ns/op")
				for _, l := range loads[1:] {
					b.ReportMetric(float64(len(l.times))/float64(len(loads[0].times)), l.name+"-x-empty")
				}
				// While the empty tool is called, Lookout only sweeps, which gives the cost of a run to take off.
				perRun := float64(loads[0].cpu) / max(loads[0].sweepRuns, 1)
				for _, l := range loads {
					b.ReportMetric(millisEach(l.baselineCPU+l.cpu-time.Duration(perRun*l.sweepRuns), len(l.times)), l.name+"-cpu-ms/call")
					slices.Sort(l.times)
					p99 := l.percentile(99)
					if smallest[l.name] == 0 {
						smallest[l.name] = p99
					}
					b.ReportMetric(float64(len(l.times))/(rounds*roundLength).Seconds(), l.name+"-calls/s")
					b.ReportMetric(l.sweepRuns/(rounds*roundLength).Seconds(), l.name+"-sweep-runs/s")
					b.ReportMetric(millisEach(p99, 1), l.name+"-p99-ms")
					b.ReportMetric(float64(p99)/float64(smallest[l.name]), l.name+"-p99-x-smallest")
				}
				b.ReportMetric(peakMiB(b, p), "peak-MiB")
				p.Terminate()
			})
		}
	}
}

// lookups gives the baseline's load, and those of check_mcps and search_mcps.
func lookups(baseline, origin string, target func() string, queries []string) []*load {
	return []*load{
		{name: "empty", url: baseline, want: `"result"`, call: func() string { return `"empty","arguments":{}` }},
		{name: "check", url: origin + "/mcp", want: `"status":"tracked"`, call: func() string { return `"check_mcps","arguments":{"targets":[` + target() + `]}` }},
		{name: "search", url: origin + "/mcp", want: `"ref":`, call: func() string { return searchFor(pick(queries)) }},
	}
}

func searchFor(query string) string { return `"search_mcps","arguments":{"query":` + query + `}` }

// neverAsked ends a quoted query with random punctuation, which keeps its words and leaves nothing to be remembered.
func neverAsked(query string) string {
	return strings.TrimSuffix(query, `"`) + strings.NewReplacer("0", ".", "1", ",").Replace(fmt.Sprintf(` %b"`, rand.Uint32()))
}

// questions returns, as JSON strings, every ref and URL, and one or two words of each listing's description.
func (o *observatory) questions() (targets, queries []string) {
	quoted := func(text string) string {
		encoded, _ := json.Marshal(text)
		return string(encoded)
	}
	for _, e := range o.endpoints() {
		targets = append(targets, quoted(e.URL))
	}
	o.withStore(func(archive *store.Store) {
		listings, err := archive.Listings.Page(o.b.Context(), store.ListingPage{Limit: 1 << 30})
		check(o.b, err)
		for i, l := range listings {
			targets = append(targets, quoted(l.Ref))
			words := slices.DeleteFunc(strings.Fields(l.Details.Description), func(word string) bool {
				return len(word) < 4 || strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") != ""
			})
			if len(words) > 0 {
				queries = append(queries, quoted(strings.Join(words[:min(len(words), 1+i%2)], " ")))
			}
		}
	})
	return targets, queries
}

// processCPU is the time that a running process has used, which other work on the machine does not inflate.
func processCPU(b *testing.B, p *harness.Process) (used time.Duration) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.Cmd.Process.Pid))
	check(b, err)
	for _, field := range strings.Fields(string(stat))[13:15] { // user and system, in hundredths of a second
		ticks, err := strconv.Atoi(field)
		check(b, err)
		used += time.Duration(ticks) * 10 * time.Millisecond
	}
	return used
}

func pick(from []string) string { return from[rand.IntN(len(from))] }

// load is one kind of call, and how long each one took.
type load struct {
	name, url string
	call      func() string
	// want is in every good answer.
	want  string
	times []time.Duration
	// failures are those of paced calls, which do not end a long sweep.
	failures []error
	// sweepRuns is how many runs were stored meanwhile.
	sweepRuns float64
	// cpu and baselineCPU are what the two servers used meanwhile.
	cpu, baselineCPU time.Duration
}

func (l *load) run(b *testing.B) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
	defer client.CloseIdleConnections()
	var mu sync.Mutex
	var group sync.WaitGroup
	end := time.Now().Add(roundLength)
	for range clients {
		group.Go(func() {
			for began := time.Now(); began.Before(end); began = time.Now() {
				if err := l.once(client); err != nil {
					b.Error(err)
					return
				}
				took := time.Since(began)
				mu.Lock()
				l.times = append(l.times, took)
				mu.Unlock()
			}
		})
	}
	if group.Wait(); b.Failed() {
		b.FailNow()
	}
}

// pace starts a call at each tick until done is closed, however long the earlier ones take.
func (l *load) pace(spacing time.Duration, done <-chan struct{}) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
	defer client.CloseIdleConnections()
	var mu sync.Mutex
	var group sync.WaitGroup
	defer group.Wait()
	for ticks := time.Tick(spacing); ; {
		select {
		case <-done:
			return
		case <-ticks:
		}
		group.Go(func() {
			began := time.Now()
			err := l.once(client)
			mu.Lock()
			defer mu.Unlock()
			if l.times = append(l.times, time.Since(began)); err != nil {
				l.failures = append(l.failures, err)
			}
		})
	}
}

// percentile needs the times sorted.
func (l *load) percentile(p int) time.Duration { return l.times[len(l.times)*p/100] }

func (l *load) once(client *http.Client) error {
	call := l.call()
	request, err := http.NewRequest(http.MethodPost, l.url, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":`+call+`}}`))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Mcp-Protocol-Version": {"2025-11-25"}}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && !bytes.Contains(answer, []byte(l.want)) {
		err = fmt.Errorf("%s got %.500s", call, answer)
	}
	return err
}
