package probe_test

import (
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
)

// endless writes start and then more, with pauses, until the client has gone.
func endless(contentType, start, more string, pause time.Duration) handler {
	return func(w http.ResponseWriter, r testbed.Request) {
		w.Header().Set("Content-Type", contentType)
		for _, err := io.WriteString(w, start); err == nil && r.HTTP.Context().Err() == nil; _, err = io.WriteString(w, more) {
			w.(http.Flusher).Flush()
			time.Sleep(pause)
		}
	}
}

func TestLimitsNeverFail(t *testing.T) {
	const tool = `{"name":"t","inputSchema":{"type":"object"}}`
	block := strings.Repeat("x", 64<<10)
	nextPage := func(tools string) handler {
		return func(w http.ResponseWriter, r testbed.Request) {
			result(`{"tools":[`+tools+`],"nextCursor":"`+string(r.ID)+`"}`)(w, r)
		}
	}
	for name, c := range map[string]struct {
		reply    handler
		reason   check.Reason
		listOnly bool
	}{
		"endless JSON":     {endless("application/json", `{"jsonrpc":"`, block, 0), "too_large", false},
		"endless line":     {endless("text/event-stream", "data: ", block, 0), "too_large", false},
		"endless comments": {endless("text/event-stream", "", ":"+block+"\n\n", 0), "too_large", false},
		"endless page":     {endless("text/html", "<html>", block, 0), "too_large", false},
		"huge header":      {plain(200, "", "X-Padding", strings.Repeat(block, 5)), "too_large", false},
		"gzip bomb": {func(w http.ResponseWriter, _ testbed.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			z, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
			_, _ = io.WriteString(z, `{"jsonrpc":"`)
			for range 100 {
				_, _ = io.WriteString(z, block)
			}
			_ = z.Close()
		}, "too_large", false},
		"deep nesting":    {result(strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000)), "too_deep", false},
		"too many values": {result("[" + strings.Repeat("0,", 1_500_000) + "0]"), "too_large", false},
		"cut off":         {plain(200, `{"jsonrpc":"2.0","id":3,"result":{"tools":[`, "Content-Length", "999"), "connection_lost", false},
		"too many tools":  {result(`{"tools":[` + strings.Repeat(tool+",", 5000) + `7]}`), "too_many_tools", true},
		"too many pages":  {nextPage(tool), "too_many_pages", true},
		"too many bytes":  {nextPage(`{"name":"t","_meta":{"n":[` + strings.Repeat(" ", 3<<20) + `]}}`), "too_large", true},
	} {
		t.Run(name, func(t *testing.T) {
			s := testbed.NewServer(t)
			on(s, "tools/list", c.reply)
			if lookAt(t, s).blameless().want(check.ToolsList, c.reason).wantNoList(); s.OpenSessions() != 0 {
				t.Error("the session was left open")
			}
			if !c.listOnly {
				on(s, "*", c.reply)
				lookAt(t, s).blameless().want(check.DiscoveryHandshake, c.reason)
			}
		})
	}
}

func TestListsAtTheLimitsAreRead(t *testing.T) {
	s := testbed.NewServer(t)
	on(s, "tools/list", func(w http.ResponseWriter, r testbed.Request) {
		tools := strings.Repeat(`,{"name":"t","inputSchema":{"type":"object"}}`, 100)[1:]
		if sent(s, "tools/list") == 50 {
			result(`{"tools":[`+tools+`]}`)(w, r)
		} else {
			result(`{"tools":[`+tools+`],"nextCursor":"`+string(r.ID)+`"}`)(w, r)
		}
	})
	if o := lookAt(t, s).want(check.ToolsList, "").want(check.ErrorTaxonomy, ""); o.List.Len() != 5000 {
		t.Errorf("%d tools", o.List.Len())
	}
}

// Under load the budget can run out at an earlier step, with the same results.
func TestTimeBudget(t *testing.T) {
	for name, reply := range map[string]handler{
		"dripping JSON":   endless("application/json", `{"jsonrpc":"`, "x", 10*time.Millisecond),
		"dripping stream": endless("text/event-stream", "", ": ping\n\n", 10*time.Millisecond),
		"silence":         func(_ http.ResponseWriter, r testbed.Request) { <-r.HTTP.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := testbed.NewServer(t)
			on(s, "tools/list", reply)
			look(t, probe.Options{URL: s.URL, Budget: probe.Budget{Run: 400 * time.Millisecond}}).blameless().want(check.ToolsList, "timeout")
			if sent(s, "tools/list") > 0 && s.OpenSessions() != 0 {
				t.Error("the session was left open")
			}
		})
	}
}

func TestRequestBudgetLeavesRoomToEndTheSession(t *testing.T) {
	s := testbed.NewServer(t)
	// With three redirects for each message, the budget runs out at the call.
	on(s, "*", func(w http.ResponseWriter, r testbed.Request) {
		if r.HTTP.Method == http.MethodPost && s.RequestCount()%4 != 0 {
			plain(http.StatusTemporaryRedirect, "", "Location", s.URL)(w, r)
		} else {
			s.Serve(w, r)
		}
	})
	lookAt(t, s).readsTwoTools().want(check.ErrorTaxonomy, "too_many_requests")
	if s.RequestCount() != 17 || s.OpenSessions() != 0 {
		t.Errorf("%d requests, %d sessions open", s.RequestCount(), s.OpenSessions())
	}
}

func TestCancellingIsAnErrorAndEndsTheSession(t *testing.T) {
	s := testbed.NewServer(t)
	ctx, cancel := context.WithCancel(t.Context())
	on(s, "tools/list", func(_ http.ResponseWriter, r testbed.Request) {
		cancel()
		s.Hang(r)
	})
	seen, err := probe.Run(ctx, probe.Options{URL: s.URL, Trusted: true, Budget: patient})
	if seen != nil || !errors.Is(err, context.Canceled) || s.OpenSessions() != 0 {
		t.Errorf("got %v, %v with %d sessions open", seen, err, s.OpenSessions())
	}
}
