package limits

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/keys/ring"
)

const filesMiB = 1 << 20

// filesProject is a folder in which a capped Lookout runs.
type filesProject struct {
	*harness.Lookout
	t   *testing.T
	dir string
}

func newFilesProject(t *testing.T) filesProject {
	t.Parallel()
	return filesProject{capped(t), t, t.TempDir()}
}

func (p filesProject) write(name, text string) {
	path := filepath.Join(p.dir, name)
	testbed.Check(os.MkdirAll(filepath.Dir(path), 0o755))
	testbed.Check(os.WriteFile(path, []byte(text), 0o644))
}

// read gives "" for a file that is not there.
func (p filesProject) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(p.dir, name))
	return string(data)
}

// expect runs a command with endless white space as its input. A crash has status 2 too, so it is told by its text.
func (p filesProject) expect(status int, want string, args ...string) {
	p.t.Helper()
	cmd := p.Command(args...)
	cmd.Dir, cmd.Stdin = p.dir, filesEndless{}
	out, _ := cmd.CombinedOutput()
	p.t.Logf("%s took %v of CPU time", args[0], cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	if got := cmd.ProcessState.ExitCode(); got != status || !strings.Contains(string(out), want) || strings.Contains(string(out), "goroutine ") {
		p.t.Errorf("lookout %.200s: exit status %d, want %d and %q:\n%.1500s", strings.Join(args, " "), got, status, want, out)
	}
}

type filesEndless struct{}

func (filesEndless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = ' '
	}
	return len(p), nil
}

// filesJoin numbers n copies of a format and joins them with commas.
func filesJoin(n int, format string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.ReplaceAll(format, "#", fmt.Sprint(i))
	}
	return strings.Join(parts, ",")
}

func filesServers(n int, entry string) string { return `{"mcpServers":{` + filesJoin(n, entry) + `}}` }

func filesNested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

// filesPaged serves four pages of about 4 MB, the most that a run reads, with the tool that the last call of set gave.
func filesPaged(t *testing.T) (url string, set func(perPage int, tool string)) {
	var pages atomic.Pointer[[4]string]
	server := testbed.NewServer(t)
	server.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
		if r.Method != "tools/list" || r.HTTP.Header.Get("Mcp-Session-Id") == "" {
			return false
		}
		var params struct {
			Cursor int `json:",string"`
		}
		_ = json.Unmarshal(r.Params, &params) // The first request has none.
		testbed.WriteJSON(w, http.StatusOK, r.Result(pages.Load()[params.Cursor]))
		return true
	})
	return server.URL, func(perPage int, tool string) {
		var all [4]string
		for i := range all {
			all[i] = `{"tools":[` + filesJoin(perPage, strings.Replace(tool, "#", fmt.Sprintf("p%d_#", i), 1)) + `]`
			if i < len(all)-1 {
				all[i] += fmt.Sprintf(`,"nextCursor":"%d"`, i+1)
			}
			all[i] += "}"
		}
		pages.Store(&all)
	}
}

// filesLargestTool makes, 1,000 to a page, a list near the limits of both bytes and values.
func filesLargestTool(word string) string {
	properties := make([]string, 100)
	for i := range properties {
		properties[i] = fmt.Sprintf(`"p%d":{"type":"string"}`, i)
	}
	return `{"name":"#","description":"` + strings.Repeat(word, 1600/len(word)) + `","inputSchema":{"type":"object","properties":{` + strings.Join(properties, ",") + `}}}`
}

func TestConfigsPastTheirLimits(t *testing.T) {
	p := newFilesProject(t)
	for _, c := range []struct{ client, name, text, want string }{
		{"claude-code", ".mcp.json", strings.Repeat(" ", 16*filesMiB+1), "limit of 16 MiB"},
		{"claude-code", ".mcp.json", `{"x":[` + strings.Repeat("0,", 400_000) + "0]}", "more than 400000 values"},
		{"claude-code", ".mcp.json", filesNested(filesMiB), "more than 200 levels"},
		{"claude-code", ".mcp.json", filesServers(2001, `"s#":{"command":"x"}`), "more than 2000 servers"},
		{"claude-code", ".mcp.json", filesServers(1, `"s":{"command":"`+strings.Repeat("x", filesMiB)+`"}`), "1 MiB of them"},
		{"codex", ".codex/config.toml", strings.Repeat("\n", 256<<10+1), "limit of 256 KiB"},
		{"codex", ".codex/config.toml", "x = " + filesNested(130_000), "nest"},
	} {
		p.write(c.name, c.text)
		p.expect(2, c.want, "lock", c.name)
		p.expect(2, c.want, "audit", c.name)
		p.expect(2, c.want, "setup", c.client)
		if p.read(c.name) != c.text || p.read("lookout.lock") != "" {
			t.Errorf("%s: a file was written", c.want)
		}
	}
	p.expect(2, "not a regular file", "lock", "--config", "/dev/zero")
	for _, name := range []string{"a", "b", "c"} {
		p.write(name+".json", filesServers(1667, `"`+name+`#":{"command":"x"}`))
	}
	p.expect(2, "limit of 5000 servers", "lock", "a.json", "b.json", "c.json")
}

func TestConfigsWithinTheirLimits(t *testing.T) {
	testbed.Slow(t) // Each entry has a slow digest.
	p := newFilesProject(t)
	server := testbed.NewServer(t)
	servers := filesJoin(1900, `"s#":{"command":"npx","args":[`+filesJoin(100, `"-a"`)+`]}`) + "," + filesJoin(99, `"r#":{"url":"`+server.URL+`"}`)
	text := `{"mcpServers":{` + servers + `},"x":[` + strings.Repeat("[],", 95_000) + "0]}"
	p.write(".mcp.json", text+strings.Repeat("\n", 16*filesMiB-len(text)-200))
	p.expect(2, "1999 added", "lock")
	p.expect(2, "99 unchanged", "audit")
	p.expect(0, "updated", "setup", "claude-code", "--stdio")

	// A header that names a long variable many times must not be spelled out.
	p.write("bridge.json", filesServers(1, `"s":{"command":"mcp-remote","args":["`+server.URL+`","--header","X:`+strings.Repeat("${A}", 100_000)+`"],"env":{"A":"`+strings.Repeat("${B}", 100_000)+`"}}`))
	p.expect(0, "1 added", "lock", "bridge.json", "--lock", "bridge.lock")
	p.write("keys.toml", strings.ReplaceAll(filesJoin(2000, "[mcp_servers.s#]\ncommand = '"+strings.Repeat("x ", 45)+"'"), ",", "\n"))
	p.expect(2, "2000 added", "lock", "keys.toml", "--lock", "toml.lock")
}

func TestLocksPastTheirLimits(t *testing.T) {
	p := newFilesProject(t)
	p.write(".mcp.json", filesServers(1, `"s":{"command":"x"}`))
	const head = `{"format_version":1,"servers":`
	for _, c := range []struct{ text, want string }{
		{strings.Repeat(" ", 32*filesMiB+1), "limit of 32 MiB"},
		{head + "[" + strings.Repeat("0,", 1_000_000) + "0]}", "1000000 values"},
		{head + "[" + strings.Repeat("{},", 499_000) + "{}]}", "5000 entries"},
		{head + filesNested(filesMiB) + "}", "max depth"},
	} {
		p.write("lookout.lock", c.text)
		p.expect(2, c.want, "lock")
		p.expect(2, c.want, "audit")
		if p.read("lookout.lock") != c.text {
			t.Errorf("%s: the lock was replaced", c.want)
		}
	}
	p.expect(2, "not a regular file", "audit", "--lock", "/dev/zero")

	// Deep values are short as sent, and long once indented.
	deep := testbed.NewServer(t)
	deep.SetTools(`[{"name":"a","inputSchema":{"type":"object","default":` + strings.Repeat("[", 110) + strings.Repeat("0,", 900_000) + "0" + strings.Repeat("]", 110) + `}}]`)
	p.write("deep.json", filesServers(1, `"s":{"url":"`+deep.URL+`"}`))
	p.expect(2, "was not written: a lock is limited", "lock", "deep.json", "--lock", "deep.lock")
}

func TestServersThatEachHaveTheLargestList(t *testing.T) {
	testbed.Slow(t)
	p := newFilesProject(t)
	url, set := filesPaged(t)
	p.write(".mcp.json", filesServers(40, `"s#":{"url":"`+url+`"}`))
	set(1, `{"name":"#","inputSchema":{"type":"object"}}`)
	p.expect(0, "40 added", "lock")
	before := p.read("lookout.lock")

	set(1000, filesLargestTool("tide "))
	p.expect(2, "was not written: a lock is limited", "lock")
	if p.read("lookout.lock") != before {
		t.Error("the lock was replaced")
	}
	p.write(".mcp.json", filesServers(2, `"s#":{"url":"`+url+`"}`))
	p.expect(1, "2 changed", "audit")
}

func TestTheLargestLockIsReadBack(t *testing.T) {
	testbed.Slow(t)
	p := newFilesProject(t)
	url, set := filesPaged(t)
	p.write(".mcp.json", filesServers(1, `"s":{"url":"`+url+`"}`))
	set(800, filesLargestTool("tide "))
	p.expect(0, "1 added", "lock")
	if size := len(p.read("lookout.lock")); size < 28*filesMiB {
		t.Errorf("the lock has only %d bytes", size)
	}
	set(1000, filesLargestTool("time "))
	p.expect(1, "1 changed", "audit")
}

func TestTheLargestBundleIsReadBack(t *testing.T) {
	testbed.Slow(t)
	p := newFilesProject(t)
	url, set := filesPaged(t)
	p.Run("track", url, "--name", "acme/large")
	// In a JSON string, each of these characters would take six bytes.
	set(1000, filesLargestTool("<<<< "))
	p.Run("run", "acme/large")
	p.Run("approve", "acme/large")
	set(1000, filesLargestTool(">>>> "))
	p.Exits(1, "run", "acme/large")
	p.expect(0, "Wrote", "attestation", "acme/large", "--bundle", "run.json")
	p.write("keys.json", p.Run("keys"))
	text := p.read("run.json")
	if len(text) < 40*filesMiB {
		t.Errorf("the bundle has only %d bytes", len(text))
	}
	response, err := http.Get(p.Serve().URL + "/api/v1/bundle?target=acme/large")
	testbed.Check(err)
	defer response.Body.Close()
	if n, err := io.Copy(io.Discard, response.Body); err != nil || n < 40*filesMiB || n > 64*filesMiB {
		t.Errorf("%d bytes were served: %v", n, err)
	}
	p.write("run.json", text+strings.Repeat(" ", 64*filesMiB-len(text)))
	p.expect(0, "Verified.", "verify", "--keys", "keys.json", "--bundle", "run.json")
}

func TestWhatIsVerifiedPastItsLimits(t *testing.T) {
	p := newFilesProject(t)
	document := string(testbed.Must(json.Marshal(testbed.Must(testbed.Must(ring.Create(t.TempDir(), time.Now())).Document()))))
	p.write("keys.json", document+strings.Repeat(" ", filesMiB-len(document)))
	const head = `{"format":"lookout-bundle/v1",`
	envelope := func(payload string) string {
		return head + `"envelope":{"payloadType":"application/vnd.lookout.run+json;version=1","payload":"` + base64.StdEncoding.EncodeToString([]byte(payload)) + `"}}`
	}
	for _, c := range []struct{ text, want string }{
		{head + `"observation":[` + strings.Repeat("{},", 100_000) + "{}]}", "limit of 100000 values"},
		{head + `"observation":[` + strings.Repeat("0,", 4*filesMiB) + "0]}", "limit of 100000 values"},
		{head + `"observation":` + filesNested(filesMiB) + "}", "128"},
		{envelope(strings.Repeat(" ", 4*filesMiB+3)), "its payload is over the limit"},
		{envelope(`{"checks":[` + strings.Repeat("0,", 100_000) + "0]}"), "its payload is over the limit"},
	} {
		p.write("file.json", c.text)
		p.expect(2, c.want, "verify", "--keys", "keys.json", "--bundle", "file.json")
		p.expect(2, c.want, "verify", "--keys", "keys.json", "--envelope", "file.json")
	}
	p.expect(2, "limit of 64 MiB", "verify", "--keys", "keys.json", "--bundle", "/dev/zero")
	p.expect(2, "limit of 64 MiB", "verify", "--keys", "keys.json", "--envelope", "-")
	p.expect(2, "limit of 1 MiB", "verify", "--keys", "-", "--bundle", "file.json")
	p.write("file.json", filesNested(filesMiB/2))
	p.expect(2, "max depth", "verify", "--keys", "file.json", "--bundle", "file.json")

	// Within the limits, the most exchanges and results that a forger can write.
	forged := strings.TrimSuffix(envelope(`{"checks":[`+strings.Repeat("{},", 99_000)+"{}]}"), "}")
	p.write("file.json", forged+`,"observation":{"format":1,"exchanges":[`+strings.Repeat("{},", 99_000)+"{}]}}")
	p.expect(1, "Does not verify", "verify", "--keys", "keys.json", "--bundle", "file.json")
}

func TestAnObservatoryThatAnswersWithoutEnd(t *testing.T) {
	p := newFilesProject(t)
	served := p.Serve()
	var endless atomic.Value
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == endless.Load() {
			_, _ = io.Copy(w, filesEndless{})
		} else if response, err := http.Get(served.URL + r.URL.RequestURI()); err == nil {
			defer response.Body.Close()
			n, _ := io.Copy(w, response.Body)
			if strings.HasSuffix(r.URL.Path, ".json") {
				_, _ = io.CopyN(w, filesEndless{}, filesMiB-n)
			}
		}
	}))
	defer front.Close()
	p.expect(0, "pinned", "monitor", front.URL, "--state", "state.json")
	before := p.read("state.json")
	p.Run("keys", "rotate")
	for path, want := range map[string]string{"/log/checkpoint": "65536 bytes", "/.well-known/lookout-keys.json": "1048576 bytes", "/log/handovers": "1048576 bytes"} {
		endless.Store(path)
		p.expect(2, want, "monitor", front.URL, "--state", "state.json")
	}
	if p.read("state.json") != before {
		t.Error("the memory was replaced")
	}
	p.expect(2, "not a regular file", "monitor", front.URL, "--state", "/dev/zero")
	p.write("state.json", strings.Repeat(" ", 4*filesMiB+1))
	p.expect(2, "limit of 4 MiB", "monitor", front.URL, "--state", "state.json")
}
