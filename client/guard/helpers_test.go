package guard

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/client/config"
	"github.com/mcplookout/lookout/client/lock"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
)

const waitLimit = 30 * time.Second

// bench is a project whose one server, tides, is locked.
type bench struct {
	*testing.T
	lock.Options
	guard Options
}

func newBench(t *testing.T, url string) *bench {
	return benchOf(t, lock.Launch{Name: "tides", URL: url}, fmt.Sprintf(`{"type": "http", "url": %q}`, url))
}

func newCommandBench(t *testing.T, words ...string) *bench {
	return benchOf(t, lock.Launch{Name: "tides", Command: words}, fmt.Sprintf(`{"command": %s, "args": %s}`, encode(words[0]), encode(words[1:])))
}

func benchOf(t *testing.T, launch lock.Launch, entry string) *bench {
	t.Parallel()
	cacheIn := func(cache string) func(string) string {
		return func(name string) string { return map[string]string{"LOOKOUT_CACHE": cache}[name] }
	}
	b := &bench{T: t}
	b.Places = config.Places{Project: t.TempDir(), Home: t.TempDir(), Getenv: cacheIn(t.TempDir())}
	b.RunCommands = true
	b.Budget = probe.Budget{Run: waitLimit, Discover: waitLimit}
	b.guard = Options{Launch: launch, Places: b.Places, Log: io.Discard}
	b.guard.Places.Getenv = cacheIn(t.TempDir()) // A client need not pass the user's variables on.
	b.write(".mcp.json", `{"mcpServers": {"tides": `+entry+`}}`)
	b.lock()
	return b
}

func (b *bench) write(name, text string) {
	testbed.Check(os.WriteFile(filepath.Join(b.Places.Project, name), []byte(text), 0o644))
}

func (b *bench) lock(names ...string) *lock.Report {
	return testbed.Must(lock.Lock(b.Context(), b.Options, lock.Request{Names: names}))
}

func (b *bench) audit() *lock.Report {
	return testbed.Must(lock.Audit(b.Context(), b.Options, lock.Policy{}))
}

// pipes starts a guard, and returns the client's ends.
func (b *bench) pipes() (io.ReadCloser, io.WriteCloser) {
	in, toGuard := io.Pipe()
	fromGuard, out := io.Pipe()
	o, done := b.guard, make(chan struct{})
	o.In, o.Out = in, out
	ctx, stop := context.WithCancel(b.Context())
	go func() {
		defer close(done)
		_ = out.CloseWithError(Run(ctx, o))
	}()
	b.Cleanup(func() { stop(); _, _ = toGuard.Close(), fromGuard.Close(); <-done })
	return fromGuard, toGuard
}

// wire is a client that sees the very bytes.
type wire struct {
	*testing.T
	out   io.WriteCloser
	lines chan string
	// heard is all that it has been sent.
	heard strings.Builder
}

func (b *bench) connect() (w *wire, handshake string) {
	w = b.wire()
	return w, w.initialize()
}

func (b *bench) wire() *wire {
	in, out := b.pipes()
	w := &wire{T: b.T, out: out, lines: make(chan string, 100)}
	go func() {
		defer close(w.lines)
		for lines := bufio.NewScanner(in); lines.Scan(); {
			w.lines <- lines.Text()
		}
	}()
	return w
}

func (w *wire) initialize() string {
	handshake := w.ask("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}`)
	if strings.Contains(handshake, `"result"`) {
		fmt.Fprintln(w.out, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	}
	return handshake
}

func (w *wire) ask(method, params string) string {
	w.Helper()
	fmt.Fprintf(w.out, `{"jsonrpc":"2.0","id":7,"method":%q,"params":%s}`+"\n", method, cmp.Or(params, "{}"))
	return w.await(`"id":7`)
}

func (w *wire) await(part string) string {
	w.Helper()
	for timeout := time.After(waitLimit); ; {
		select {
		case line, open := <-w.lines:
			if w.heard.WriteString(line); !open {
				w.Fatalf("the guard ended before %s", part)
			} else if strings.Contains(line, part) {
				return line
			}
		case <-timeout:
			w.Fatalf("no %s in %s", part, &w.heard)
		}
	}
}

func (w *wire) tools(params string) string {
	var reply struct {
		Result struct{ Tools []struct{ Name string } }
	}
	testbed.Check(json.Unmarshal([]byte(w.ask("tools/list", params)), &reply))
	var names []string
	for _, tool := range reply.Result.Tools {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

func (w *wire) calls(name string) bool {
	return strings.Contains(w.ask("tools/call", fmt.Sprintf(`{"name":%q}`, name)), "CALLED")
}

// scripted answers each call with CALLED, and each method of results with its result.
func scripted(results map[string]string) testbed.Interceptor {
	return func(w http.ResponseWriter, r testbed.Request) bool {
		result, ok := results[r.Method+stringOf(objectOf(r.Params)["cursor"])]
		if r.Method == "tools/call" {
			result, ok = `{"content":[{"type":"text","text":"CALLED"}]}`, true
		}
		if ok {
			testbed.WriteJSON(w, http.StatusOK, r.Result(result))
		}
		return ok
	}
}
