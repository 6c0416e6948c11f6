//go:build unix

package probe_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
)

// BenchmarkRun gives the CPU of a run against a 10-tool server, which runs in a
// process of its own, beside that of the SDK's client merely listing the tools.
func BenchmarkRun(b *testing.B) {
	var tools []string
	for i := range 10 {
		tools = append(tools, fmt.Sprintf(`{"name":"tide_%d","description":%q,"inputSchema":{"type":"object","properties":{`+
			`"harbour":{"type":"string","description":"The harbour's name, as the chart gives it."},`+
			`"days":{"type":"integer","minimum":1,"description":"How many days to cover."}},"required":["harbour"]}}`,
			i, strings.Repeat("Gives the times and heights of high and low water at a harbour. Always name it. ", 4)))
	}
	server := exec.CommandContext(b.Context(), os.Args[0], serverFlag, "http", "["+strings.Join(tools, ",")+"]")
	var out io.Reader
	_, err := server.StdinPipe()
	if err == nil {
		out, err = server.StdoutPipe()
	}
	if err != nil || server.Start() != nil {
		b.Fatal("the server did not start")
	}
	b.Cleanup(func() { _ = server.Wait() })
	url, _ := bufio.NewReader(out).ReadString('\n')
	url = strings.TrimSpace(url)

	measure(b, "probe and checks", func(b *testing.B) int {
		seen, err := probe.Run(b.Context(), probe.Options{URL: url, Trusted: true})
		if err != nil {
			b.Fatal(err)
		}
		return check.Run(seen, nil).List.Len()
	})
	client := mcp.NewClient(&mcp.Implementation{Name: "baseline", Version: "1"}, nil)
	measure(b, "SDK client", func(b *testing.B) int {
		session, err := client.Connect(b.Context(), &mcp.StreamableClientTransport{Endpoint: url, DisableStandaloneSSE: true}, nil)
		if err != nil {
			b.Fatal(err)
		}
		defer session.Close()
		listed, err := session.ListTools(b.Context(), nil)
		if err != nil {
			b.Fatal(err)
		}
		return len(listed.Tools)
	})
}

func measure(b *testing.B, name string, countTools func(*testing.B) int) {
	cpu := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		start := cpu()
		for b.Loop() {
			if n := countTools(b); n != 10 {
				b.Fatalf("%d tools", n)
			}
		}
		b.ReportMetric(float64((cpu()-start).Microseconds())/float64(b.N), "cpu-µs/op")
	})
}
