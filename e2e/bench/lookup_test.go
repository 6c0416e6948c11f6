//go:build linux

package bench

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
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

// BenchmarkLookups calls check_mcps and search_mcps at two sizes of archive, beside a go-sdk server
// whose one tool does nothing: first with no runs under way ("idle-"), and then during a sweep.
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
				measure := func(prefix string, p *harness.Process) {
					loads := lookups("http://"+empty, p.URL, func() string { return pick(targets) }, queries)
					loads = append(loads, &load{name: "new-search", url: p.URL + "/mcp", want: `"ref":`, call: func() string { return searchFor(neverAsked(pick(queries))) }})
					runRounds(b, loads, p, baseline)
					reportLoads(b, prefix, loads, smallest)
					b.ReportMetric(peakMiB(b, p), prefix+"peak-MiB")
					p.Terminate()
				}
				b.ReportMetric(0, "ns/op")
				measure("idle-", o.serve("--role", "api"))
				// The short interval keeps the sweep going at both sizes.
				p := o.serve("--interval", "1s")
				p.Await("the sweep is under way", func() bool { return p.Metrics().Turns() > 1000 })
				measure("", p)
			})
		}
	}
}

func runRounds(b *testing.B, loads []*load, p, baseline *harness.Process) {
	for range rounds {
		for _, l := range loads {
			before := p.Metrics().Turns()
			cpu, baselineCPU, clientCPU := processCPU(b, p.Cmd.Process.Pid), processCPU(b, baseline.Cmd.Process.Pid), processCPU(b, os.Getpid())
			l.run(b)
			l.cpu += processCPU(b, p.Cmd.Process.Pid) - cpu
			l.baselineCPU += processCPU(b, baseline.Cmd.Process.Pid) - baselineCPU
			l.clientCPU += processCPU(b, os.Getpid()) - clientCPU
			l.sweepRuns += p.Metrics().Turns() - before
		}
	}
}

// reportLoads takes the first load as the baseline. It keeps in smallest each p99 that it is the first to see.
func reportLoads(b *testing.B, prefix string, loads []*load, smallest map[string]time.Duration) {
	// While the empty tool is called, Lookout only sweeps, which gives the cost of a run to take off.
	perRun := float64(loads[0].cpu) / max(loads[0].sweepRuns, 1)
	for i, l := range loads {
		name, seconds := prefix+l.name, (rounds * roundLength).Seconds()
		slices.Sort(l.times)
		p99 := l.percentile(99)
		smallest[name] = cmp.Or(smallest[name], p99)
		if i > 0 {
			b.ReportMetric(float64(len(l.times))/float64(len(loads[0].times)), name+"-x-empty")
		}
		if l.sweepRuns > 0 {
			b.ReportMetric(l.sweepRuns/seconds, name+"-sweep-runs/s")
		}
		b.ReportMetric(millisEach(l.baselineCPU+l.cpu-time.Duration(perRun*l.sweepRuns), len(l.times)), name+"-cpu-ms/call")
		b.ReportMetric(millisEach(l.clientCPU, len(l.times)), name+"-client-cpu-ms/call")
		b.ReportMetric(float64(len(l.times))/seconds, name+"-calls/s")
		b.ReportMetric(millisEach(p99, 1), name+"-p99-ms")
		b.ReportMetric(float64(p99)/float64(smallest[name]), name+"-p99-x-smallest")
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
	return strings.TrimSuffix(query, `"`) + punctuation.Replace(fmt.Sprintf(` %b"`, rand.Uint32()))
}

var punctuation = strings.NewReplacer("0", ".", "1", ",")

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
func processCPU(b *testing.B, pid int) (used time.Duration) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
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
	// cpu and baselineCPU are what the two servers used meanwhile, and clientCPU what this process did.
	cpu, baselineCPU, clientCPU time.Duration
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
	answer := bytes.NewBuffer(make([]byte, 0, max(response.ContentLength, 0)+bytes.MinRead))
	if _, err = answer.ReadFrom(response.Body); err == nil && !bytes.Contains(answer.Bytes(), []byte(l.want)) {
		err = fmt.Errorf("%s got %.500s", call, answer)
	}
	return err
}
