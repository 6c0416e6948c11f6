// Package packages measures Lookout on vendors' real packages, from the user's own npm registry.
// It has only benchmarks, which are outside CI.
package packages

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

// vendor is a package with what it needs to start. The first eight need nothing.
type vendor struct{ spec, env, args string }

func vendors() []vendor {
	return []vendor{
		{spec: "@modelcontextprotocol/server-filesystem@2026.8.31"},
		{spec: "@modelcontextprotocol/server-memory@2026.8.31"},
		{spec: "@modelcontextprotocol/server-github@2025.4.8"},
		{spec: "@playwright/mcp@0.0.83"},
		{spec: "@notionhq/notion-mcp-server@2.5.2"},
		{spec: "@pinecone-database/mcp@0.3.0"},
		{spec: "@bitwarden/mcp-server@2026.7.0"},
		{spec: "@opentofu/opentofu-mcp-server@0.1.5"},
		{spec: "@eslint/mcp@0.3.13"},
		{spec: "@circleci/mcp-server-circleci@0.20.0"},
		{spec: "@modelcontextprotocol/server-slack@2025.4.25", env: "SLACK_BOT_TOKEN SLACK_TEAM_ID"},
		{spec: "@modelcontextprotocol/server-postgres@0.6.2", args: "${DATABASE_URL}"},
		{spec: "@brave/brave-search-mcp-server@2.1.4", env: "BRAVE_API_KEY"},
		{spec: "@hubspot/mcp-server@0.4.0", env: "PRIVATE_APP_ACCESS_TOKEN"},
		{spec: "@paddle/paddle-mcp@0.1.6", env: "PADDLE_API_KEY", args: "--environment=sandbox"},
		{spec: "@launchdarkly/mcp-server@0.6.2", args: "start --api-key ${LD_KEY}"},
	}
}

// project writes the packages into a config as people do, with references for their keys.
func project(b *testing.B, all []vendor) string {
	type entry struct {
		Command string            `json:"command"`
		Args    []string          `json:"args"`
		Env     map[string]string `json:"env"`
	}
	entries := map[string]entry{}
	for _, v := range all {
		e := entry{"npx", append([]string{"-y", v.spec}, strings.Fields(v.args)...), map[string]string{}}
		for name := range strings.FieldsSeq(v.env) {
			e.Env[name] = "${" + name + "}"
		}
		entries[v.spec] = e
	}
	dir := b.TempDir()
	testbed.Check(os.WriteFile(filepath.Join(dir, ".mcp.json"), testbed.Must(json.Marshal(map[string]any{"mcpServers": entries})), 0o644))
	return dir
}

// newLookout has an empty cache, unless LOOKOUT_CACHE names one.
func newLookout(b *testing.B) *harness.Lookout {
	lookout := harness.New(b)
	lookout.Env = []string{"LOOKOUT_CACHE=" + cmp.Or(os.Getenv("LOOKOUT_CACHE"), b.TempDir())}
	return lookout
}

func BenchmarkVendorsAreListed(b *testing.B) {
	for b.Loop() {
		output, _ := newLookout(b).Command("lock", project(b, vendors()), "--json", "--timeout", "2m").Output()
		var report struct {
			Compared int
			Servers  []struct{ Name, Message, Stderr string }
		}
		testbed.Check(json.Unmarshal(output, &report))
		for _, server := range report.Servers {
			fmt.Println(server.Name, server.Message, server.Stderr)
		}
		if b.ReportMetric(float64(report.Compared), "listed"); report.Compared != len(vendors()) {
			b.Errorf("%d of %d were listed", report.Compared, len(vendors()))
		}
	}
}

// timed returns the seconds that a command took, and those of the processor with its children.
func timed(b *testing.B, cmd *exec.Cmd) (wall, processor float64) {
	began := time.Now()
	output, _ := cmd.CombinedOutput()
	// Status 1 is a finding about the server.
	if status := cmd.ProcessState.ExitCode(); status != 0 && status != 1 {
		b.Fatalf("%s: exit status %d\n%s", cmd, status, output)
	}
	return time.Since(began).Seconds(), (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
}

// byNPX returns what starts a package as a client does, once it is in npx's cache. The package's code
// then runs with an empty home and no network, so npx is spared its request to the registry.
func byNPX(b *testing.B, lookout *harness.Lookout) func(spec string) *exec.Cmd {
	home, cached := b.TempDir(), map[string]bool{}
	cache := "--cache=" + filepath.Join(home, "npm")
	registry := "--registry=" + strings.TrimSpace(string(testbed.Must(exec.Command("npm", "config", "get", "registry").Output())))
	return func(spec string) *exec.Cmd {
		if !cached[spec] {
			fetch := exec.Command("npx", "--yes", "--ignore-scripts", cache, "--package", spec, "--call", "true")
			fetch.Dir, cached[spec] = home, true
			timed(b, fetch)
		}
		cmd := lookout.Command("check", "--timeout", "2m", "--", "unshare", "--map-root-user", "--net", "npx", "--yes", "--offline", cache, registry, spec)
		cmd.Dir, cmd.Env = home, append(cmd.Env, "HOME="+home)
		return cmd
	}
}

func BenchmarkBesideNPX(b *testing.B) {
	lookout, eight := newLookout(b), vendors()[:8]
	dir, npx := project(b, eight), byNPX(b, lookout)
	for _, v := range eight {
		npx(v.spec)
	}
	timed(b, lookout.Command("lock", dir, "--timeout", "2m"))
	figures := map[string][]float64{}
	measure := func(name string, commands ...*exec.Cmd) {
		var wall, processor float64
		for _, cmd := range commands {
			w, p := timed(b, cmd)
			wall, processor = wall+w, processor+p
		}
		figures[name+"-s"], figures[name+"-cpu-s"] = append(figures[name+"-s"], wall), append(figures[name+"-cpu-s"], processor)
	}
	for b.Loop() {
		var starts []*exec.Cmd
		for _, v := range eight {
			starts = append(starts, npx(v.spec))
		}
		measure("npx-eight", starts...)
		for range 3 {
			audit := lookout.Command("audit", dir)
			if measure("audit", audit); !audit.ProcessState.Success() {
				b.Fatal("the audit did not pass")
			}
			measure("check-npx", npx(eight[1].spec))
			measure("check-npm", lookout.Command("check", "npm:"+eight[1].spec))
		}
	}
	b.ReportMetric(0, "ns/op")
	for name, all := range figures {
		slices.Sort(all)
		b.ReportMetric(all[len(all)/2], name)
	}
}
