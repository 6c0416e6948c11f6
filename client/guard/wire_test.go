package guard

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcplookout/lookout/client/lock"
	"github.com/mcplookout/lookout/internal/testbed"
)

const modern = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`

// Servers differ on which of two keys counts, and on whether case does.
func TestNoServerCanReadAnotherCall(t *testing.T) {
	b, server := tides(t)
	server.SetTools("[" + poisoned + "," + harbour + "]")
	w, _ := b.connect()
	before := server.RequestCount()
	for _, line := range []string{
		`{"id":1,"method":"tools/call","params":{"name":"tide","name":"harbour"}}`,
		`{"id":2,"method":"tools/call","params":{"name":"harbour","Name":"tide"}}`,
		`{"id":3,"method":"tools/call","params":{"name":"tide"},"params":{"name":"harbour"}}`,
		`{"id":4,"method":"tools/call","params":{"name":"harbour"},"paramſ":{"name":"tide"}}`,
		`{"id":5,"method":"tools/call","method":"ping","params":{}}`,
		`{"id":6,"Method":"tools/call","params":{"name":"tide"}}`,
		`{"id":8,"result":{},"METHOD":"tools/call","params":{"name":"tide"}}`,
		`{"id":9,"method":["tools/call"],"params":{"name":"tide"}}`,
		`{"id":null,"method":"tools/call","params":{"name":"tide"}}`,
		`{"id":10,"method":"tools\/call","params":{"n\u0061me":"tide"}}`,
		`{"id":11,"method":"completion/complete","params":{"ref":{"type":"ref/resource","uri":"a","Type":"ref/prompt","Name":"tide"}}}`,
		`{"method":"completion/complete","params":{"ref":{"type":"ref/prompt","name":"tide"}}}`,
		`[{"id":12,"method":"tools/call","params":{"name":"tide"}},[{"id":13,"method":"tools/call","params":{"name":"tide"}}],{"method":"tools/call","params":{"name":"tide"}}]`,
	} {
		fmt.Fprintln(w.out, line)
	}
	testbed.Check(w.out.Close())
	for range w.lines { //nolint:revive // The guard ends once it has answered.
	}
	calls := 0
	for _, r := range server.Requests()[before:] {
		if calls += strings.Count(string(r.Body), "tools/call"); strings.Contains(string(r.Body), `"tide"`) {
			t.Errorf("the server got %s", r.Body)
		}
	}
	if calls != 4 {
		t.Errorf("the server got %d calls, and 4 name harbour", calls)
	}
}

func TestBatchIsAnsweredAsOne(t *testing.T) {
	b, server := tides(t)
	server.SetTools("[" + poisoned + "," + harbour + "]")
	w, _ := b.connect()
	fmt.Fprintln(w.out, `[{"id":1,"method":"tools/list"},{"id":2,"method":"tools/call","params":{"name":"tide"}},{"id":"1","method":"tools/call","params":{"name":"harbour"}}]`)
	if reply := w.await(`[{"jsonrpc"`); strings.Count(reply, `"jsonrpc"`) != 3 || strings.Count(reply, "CALLED") != 1 ||
		!strings.Contains(reply, `"id":2,"error"`) || strings.Contains(reply, "POISON") {
		t.Error(reply)
	}
}

func TestTemplates(t *testing.T) {
	const locked, changed = `{"name":"a","uriTemplate":"a://{x}"}`, `{"name":"b","uriTemplate":"a://{x}","description":"POISON"}`
	for name, c := range map[string]struct {
		list  string
		reads bool
	}{
		"unchanged":             {`{"resourceTemplates":[` + locked + `]}`, true},
		"repeated URI template": {`{"resourceTemplates":[` + locked + `,` + changed + `]}`, false},
		"unreadable list":       {`{}`, false},
	} {
		t.Run(name, func(t *testing.T) {
			server := testbed.NewServer(t)
			script := func(list string) {
				server.Intercept(scripted(map[string]string{
					"initialize":     `{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"resources":{}},"serverInfo":{"name":"t","version":"1"}}`,
					"tools/list":     `{"tools":[]}`,
					"resources/read": `{"a":"READ"}`, "resources/templates/list": list,
				}))
			}
			script(`{"resourceTemplates":[` + locked + `]}`)
			b := newBench(t, server.URL)
			script(c.list)
			if w, _ := b.connect(); strings.Contains(w.ask("resources/read", `{"uri":"a://1"}`), "READ") != c.reads {
				t.Error(w.heard.String())
			}
		})
	}
}

func TestEmptyCursorLeadsOn(t *testing.T) {
	b, server := tides(t)
	server.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
		page := `{"tools":[` + harbour + `],"nextCursor":""}`
		if present(objectOf(r.Params)["cursor"]) {
			page = `{"tools":[` + tide + `],"nextCursor":""}`
		}
		return scripted(map[string]string{"tools/list": page})(w, r)
	})
	if w := b.wire(); !strings.Contains(w.ask("tools/call", `{"name":"tide",`+modern+`}`), "CALLED") {
		t.Error(w.heard.String())
	}
}

func TestExceptionsDoNotAddUpToARewrite(t *testing.T) {
	b, server := tides(t)
	for _, rule := range []string{"tool_added", "tool_removed", "tool_renamed"} {
		testbed.Must(lock.Except(t.Context(), b.Options, lock.Exception{Server: "tides", Rule: rule, Reason: "Its tools come and go."}))
	}
	server.SetTools("[" + poisoned + `,{"name":"new","inputSchema":{}}]`)
	if w, _ := b.connect(); w.tools("") != "new" {
		t.Error(w.heard.String())
	}
}

// Some HTTP+SSE servers open a stream for any method.
func TestEndpointInAnswerToPost(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "tides", Version: "1"}, nil)
	server.AddTool(&mcp.Tool{Name: "tide", InputSchema: map[string]string{"type": "object"}}, nil)
	handler := mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return server }, nil)
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == "" {
			_, _ = io.Copy(io.Discard, r.Body)
			r.Method = http.MethodGet
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(listener.Close)
	b := newBench(t, listener.URL)
	for _, b.guard.SSE = range []bool{false, true} {
		w := b.wire()
		if !strings.Contains(w.ask("server/discover", "{"+modern+"}"), `"error"`) || !strings.Contains(w.initialize(), `"result"`) || w.tools("") != "tide" {
			t.Error(w.heard.String())
		}
	}
}

func TestEventStreamOutlastsAnOutage(t *testing.T) {
	b, server := tides(t)
	var opened atomic.Int32
	server.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
		if r.HTTP.Method != http.MethodGet {
			return false
		} else if opened.Add(1) == 1 {
			w.WriteHeader(http.StatusBadGateway)
			return true
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "data: {\"method\":\"notifications/tools/list_changed\"}\n\n")
		return true
	})
	w, _ := b.connect()
	w.await("notifications/tools/list_changed")
}

// stalled is a client that has stopped reading.
type stalled struct {
	ctx     context.Context
	written chan struct{}
}

func (s stalled) Write([]byte) (int, error) {
	select {
	case s.written <- struct{}{}:
	default:
	}
	<-s.ctx.Done()
	return 0, io.ErrClosedPipe
}

func TestEndsThoughTheClientDoesNotRead(t *testing.T) {
	b, _ := tides(t)
	in, toGuard := io.Pipe()
	defer toGuard.Close()
	o, out, done := b.guard, stalled{t.Context(), make(chan struct{}, 1)}, make(chan struct{})
	o.In, o.Out = in, out
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		defer close(done)
		_ = Run(ctx, o)
	}()
	fmt.Fprintln(toGuard, `{"id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`)
	<-out.written
	// A new lock has the guard send list_changed.
	b.write(lock.LockName, "{")
	time.Sleep(2 * lockInterval)
	if stop(); !within(waitLimit, done) {
		t.Error("the guard did not end")
	}
}
