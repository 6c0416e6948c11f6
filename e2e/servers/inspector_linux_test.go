package servers

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/e2e/harness"
)

// BenchmarkCheckBesideTheInspector takes turns between the two commands on one reference server, and
// gives medians. Memory is taken in a run of its own, so that the sampling costs neither any time.
func BenchmarkCheckBesideTheInspector(b *testing.B) {
	script, err := filepath.EvalSymlinks("inspector/node_modules/.bin/mcp-inspector")
	if err != nil {
		b.Skip("the inspector is not installed: make bench-check")
	}
	url := harness.NodeServer(b, harness.ReferenceServer(b), "streamableHttp").URL + "/mcp"
	lookout := harness.New(b)
	ours := contender{command: func() *exec.Cmd { return lookout.Command("check", url) }, prints: "valid: 17 tools"}
	theirs := contender{command: func() *exec.Cmd { return harness.Node(b, script, "--cli", url, "--method", "tools/list") }, prints: `"name": "echo"`}
	ours.run(b, false) // warms the server and the file cache
	theirs.run(b, false)

	for b.Loop() {
		ours.measure(b)
		theirs.measure(b)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours.milliseconds), "lookout-ms")
	b.ReportMetric(median(theirs.milliseconds), "inspector-ms")
	b.ReportMetric(median(theirs.milliseconds)/median(ours.milliseconds), "times-faster")
	b.ReportMetric(median(ours.mebibytes), "lookout-MiB")
	b.ReportMetric(median(theirs.mebibytes), "inspector-MiB")
	b.ReportMetric(median(ours.mebibytes)/median(theirs.mebibytes), "memory-share")
}

type contender struct {
	command                 func() *exec.Cmd
	prints                  string
	milliseconds, mebibytes []float64
}

func (c *contender) measure(b *testing.B) {
	took, _ := c.run(b, false)
	_, peakKiB := c.run(b, true)
	c.milliseconds, c.mebibytes = append(c.milliseconds, took.Seconds()*1000), append(c.mebibytes, float64(peakKiB)/1024)
}

// run samples /proc, since the peak in a child's rusage starts at that of the process that spawned it.
func (c *contender) run(b *testing.B, sampled bool) (took time.Duration, peakKiB int) {
	var out bytes.Buffer
	cmd := c.command()
	cmd.Stdout, cmd.Stderr = &out, &out
	start := time.Now()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	tree := []string{strconv.Itoa(cmd.Process.Pid)}
	for sample := 1; sampled && len(ended) == 0; sample++ {
		if sample%100 == 0 {
			tree = withChildren(tree)
		}
		peakKiB = max(peakKiB, residentPeaksKiB(tree))
		time.Sleep(200 * time.Microsecond)
	}
	if err := <-ended; err != nil || !strings.Contains(out.String(), c.prints) {
		b.Fatalf("%s: %v\n%s", cmd, err, &out)
	}
	return time.Since(start), peakKiB
}

// statusOf reads a number from a process's status. It is 0 once the process has ended.
func statusOf(pid, field string) (n int) {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	_, value, _ := strings.Cut(string(status), "\n"+field+":")
	_, _ = fmt.Sscan(value, &n)
	return n
}

func residentPeaksKiB(pids []string) (total int) {
	for _, pid := range pids {
		total += statusOf(pid, "VmHWM")
	}
	return total
}

func withChildren(pids []string) []string {
	folders, _ := filepath.Glob("/proc/[0-9]*") // the pattern is well formed
	for _, folder := range folders {
		if pid := filepath.Base(folder); !slices.Contains(pids, pid) && slices.Contains(pids, strconv.Itoa(statusOf(pid, "PPid"))) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
