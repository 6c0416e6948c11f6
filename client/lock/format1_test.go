package lock

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

// The lock in testdata has every field of format 1. It must never be edited.
func TestFormatOneIsCarriedWhole(t *testing.T) {
	lock, err := readLock(filepath.Join("testdata", "v1.lock"))
	must(t, err)
	again, err := lock.encode()
	must(t, err)
	for line := range strings.Lines(string(lock.text)) {
		if !strings.Contains(string(again), strings.Trim(line, " ,\n")) && !strings.Contains(line, "format_version") {
			t.Errorf("%s is lost in:\n%s", line, again)
		}
	}
}

// The digests of format 2 must stay what they are, or every lock would report a change.
func TestFormatTwoStillHoldsItsConfig(t *testing.T) {
	b := newBench(t, "")
	b.write(".mcp.json", string(testbed.Must(os.ReadFile("testdata/v2.config"))))
	b.write(LockName, string(testbed.Must(os.ReadFile("testdata/v2.lock"))))
	if report := b.audit(2); report.Tally() != "2 not compared" {
		t.Errorf("%+v", report)
	}
}

func TestFormatOneIsComparedOnWhatItHoldsAndThenUpgraded(t *testing.T) {
	server := testbed.NewServer(t)
	server.SetTools("[" + `{"name":"a","description":"Has Zq8xW2kLm9Rt4Vb7Nc1Y.","inputSchema":{"type":"object"}}` + "]")
	old := fmt.Sprintf(`{"format_version": 1, "exceptions": [{"server": "local", "rule": "not_compared", "reason": "y"}], "servers": [
		{"name": "far", "configs": [".mcp.json"], "url": "%s?key=[redacted]", "profile": "bare",
			"surface": {"instructions": null, "tools": [{"name":"a","description":"Has [redacted].","inputSchema":{"type":"object"}}]}},
		{"name": "local", "configs": [".mcp.json"], "command": ["disk", "Winter2026", "--token=[redacted]"], "env": ["A"], "profile": "bare"}]}`, server.URL)
	entries := fmt.Sprintf(`"far": {"url": "%s?key=Zq8xW2kLm9Rt4Vb7Nc1Y"}, "local": {"command": "disk", "args": ["Winter2026", "--token=x"], "env": {"A": "1"}}`, server.URL)
	b := newBench(t, entries)
	b.write(LockName, old)
	if report := b.audit(0); len(report.Notes) != 1 || report.Compared != 1 {
		t.Errorf("%+v", report)
	}
	for was, is := range map[string]string{"?key": "/b?key", `"disk"`: `"other"`, `"A"`: `"B"`, `"--token=x"`: `"--token=x", "y"`, `"env"`: `"cwd": "a", "env"`} {
		b.configure(strings.Replace(entries, was, is, 1))
		if said, _ := encodeJSON(b.audit(1)); strings.Contains(string(said), "Winter2026") {
			t.Errorf("the report repeats the old lock:\n%s", said)
		}
	}

	// Accepting one server upgrades the others, but not one whose entry has changed.
	b.configure(strings.Replace(entries, `"disk"`, `"other"`, 1))
	report, err := Lock(t.Context(), b.Options, Request{Names: []string{"far"}})
	if b.expect(0, report, err); len(b.audit(1).Notes) != 1 {
		t.Error("the changed entry is not said to be of format 1")
	}
	b.configure(entries)
	b.lock(0)
	if text := b.lockText(); len(b.audit(0).Notes) > 0 || strings.Contains(text, "Winter2026") || strings.Contains(text, `"full"`) || !strings.Contains(text, `"format_version": 2`) {
		t.Error(text)
	}
	b.configure(strings.Replace(entries, `"1"`, `"2"`, 1))
	b.audit(1)
}

func TestToolsThatFormatOneLacksAreNotCompared(t *testing.T) {
	self := testbed.Must(os.Executable())
	entry := fmt.Sprintf(`{"command": %q, "args": [%q]}`, self, asServer)
	b := newBench(t, `"a": `+entry+`, "b": `+entry)
	old := fmt.Sprintf(`"configs": [".mcp.json"], "command": [%q, %q], "profile": "bare"`, self, asServer)
	b.write(LockName, `{"format_version": 1, "servers": [{"name": "a", `+old+`}, {"name": "b", `+old+`}]}`)
	b.RunCommands = true
	// Locking one must not make the other's tools count as new.
	for i, name := range []string{"a", "b"} {
		if row := b.audit(2).Servers[i]; row.Status != NotCompared || row.Findings[0].ReadWith != "lookout lock "+name+" --run-commands" {
			t.Errorf("%+v", row)
		}
		_, err := Lock(t.Context(), b.Options, Request{Names: []string{name}})
		must(t, err)
	}
	b.audit(0)
}

func TestAMarkForTheUserIsNoOtherHost(t *testing.T) {
	const locked = "https://[redacted]@a.test/mcp"
	if !fitsURL(locked, "https://me:pw@a.test/mcp") || fitsURL(locked, "https://b.test/@a.test/mcp") {
		t.Error("the hosts are not compared")
	}
}

func TestFormatOneHoldsEachConfigThatItNames(t *testing.T) {
	server := testbed.NewServer(t)
	server.SetTools("[]")
	b := newBench(t, fmt.Sprintf(`"a": {"type": "http", "url": %q}`, server.URL))
	plain := fmt.Sprintf(`{"mcpServers": {"a": {"url": %q}}}`, server.URL)
	b.write(".cursor/mcp.json", plain)
	b.write(".roo/mcp.json", strings.Replace(plain, `"url"`, `"timeout": 5, "url"`, 1))
	b.write(LockName, fmt.Sprintf(`{"format_version": 1, "servers": [{"name": "a", "configs": [".cursor/mcp.json", ".mcp.json", ".roo/mcp.json"],
		"url": %q, "profile": "bare", "surface": {"instructions": null, "tools": []}}]}`, server.URL))
	if tally := b.audit(0).Tally(); tally != "3 unchanged" {
		t.Error(tally)
	}
	b.write(".cursor/mcp.json", strings.Replace(plain, `"}`, `/other"}`, 1))
	if tally := b.audit(1).Tally(); tally != "2 unchanged, 1 changed" {
		t.Error(tally)
	}
	b.write(".cursor/mcp.json", plain)
	b.lock(0)
	b.audit(0)
}
