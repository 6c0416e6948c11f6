package probe_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/netguard"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
)

type handler = func(http.ResponseWriter, testbed.Request)

const (
	discoverFields = `"resultType":"complete","ttlMs":0,"cacheScope":"public","capabilities":{"tools":{}}`
	legacyFields   = `"capabilities":{"tools":{}},"serverInfo":{"name":"tides","version":"1"}`
)

func TestOrdinaryRun(t *testing.T) {
	s := testbed.NewServer(t)
	o := look(t, probe.Options{URL: s.URL, UserAgent: netguard.UserAgent("https://lookout.example/")}).readsTwoTools().notes()
	var got []string
	for _, r := range s.Requests() {
		h := r.HTTP.Header
		got = append(got, fmt.Sprint(r.HTTP.Method, " ", r.Method, " ", h.Get("Mcp-Protocol-Version"), " ", h.Get("Mcp-Session-Id") != ""))
		if agent := h.Get("User-Agent"); !strings.HasPrefix(agent, "Lookout-Probe/") || !strings.HasSuffix(agent, " (+https://lookout.example/probe)") || h.Get("Origin") != "" {
			t.Errorf("headers %v", h)
		}
		if r.HTTP.RemoteAddr != s.Requests()[0].HTTP.RemoteAddr {
			t.Errorf("%s came on a second connection", r.Method)
		}
	}
	want := []string{
		"POST server/discover 2026-07-28 false", "POST initialize  false", "POST notifications/initialized 2025-11-25 true",
		"POST tools/list 2025-11-25 true", "POST tools/call 2025-11-25 true", "DELETE  2025-11-25 true",
	}
	if !slices.Equal(got, want) || s.OpenSessions() != 0 || *o.Facts.AuthRequired {
		t.Errorf("requests %q, %d sessions open", got, s.OpenSessions())
	}
	wantSameRecord(t, o, lookAt(t, s))
}

func TestStrictHeaders(t *testing.T) {
	s := testbed.NewServer(t)
	s.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
		switch h := r.HTTP.Header; {
		case !strings.Contains(h.Get("Accept"), "application/json") || !strings.Contains(h.Get("Accept"), "text/event-stream"):
			w.WriteHeader(http.StatusNotAcceptable)
		case r.HTTP.Method == http.MethodPost && h.Get("Content-Type") != "application/json":
			w.WriteHeader(http.StatusUnsupportedMediaType)
		default:
			return false
		}
		return true
	})
	lookAt(t, s).readsTwoTools()
}

func TestLegacyServerAfterAnyDiscoverReply(t *testing.T) {
	for name, reply := range map[string]handler{
		"discover-500":      plain(500, "boom"),
		"discover-200":      rpcError(200, -32601, "Method not found"),
		"discover-legacy":   result(`{` + discoverFields + `,"supportedVersions":["2025-11-25","2025-06-18"]}`),
		"modern in name":    result(`{` + discoverFields + `,"supportedVersions":["2026-07-28"]}`),
		"empty result":      result(`{}`),
		"not JSON-RPC":      plain(400, `{"detail":"bad"}`),
		"accepted":          plain(202, ""),
		"unknown is gated":  plain(401, ""),
		"unknown is barred": plain(403, "<html>"),
		"dropped":           func(http.ResponseWriter, testbed.Request) { panic(http.ErrAbortHandler) },
	} {
		t.Run(name, func(t *testing.T) {
			s := testbed.NewServer(t)
			on(s, "server/discover", reply)
			if f := lookAt(t, s).readsTwoTools().Facts; f.ProtocolRevision != "2025-11-25" || *f.AuthRequired {
				t.Errorf("facts %+v", f)
			}
			if sent(s, "initialize") != 1 || s.OpenSessions() != 0 {
				t.Errorf("%d sessions were opened, and %d left open", sent(s, "initialize"), s.OpenSessions())
			}
		})
	}
	t.Run("discover-silent", func(t *testing.T) {
		s := testbed.NewServer(t)
		on(s, "server/discover", func(_ http.ResponseWriter, r testbed.Request) { s.Hang(r) })
		look(t, probe.Options{URL: s.URL, Budget: probe.Budget{Discover: 500 * time.Millisecond}}).readsTwoTools()
	})
}

func TestSessionFromDiscoverIsEndedAndNotUsed(t *testing.T) {
	s := testbed.NewServer(t)
	on(s, "server/discover", plain(400, `{"jsonrpc":"2.0","id":"server-error","error":{"code":-32600,"message":"Missing session ID"}}`, "Mcp-Session-Id", "stray-0001"))
	lookAt(t, s).readsTwoTools()
	var methods []string
	for _, r := range s.Requests() {
		if r.HTTP.Header.Get("Mcp-Session-Id") == "stray-0001" {
			methods = append(methods, r.HTTP.Method)
		}
	}
	if !slices.Equal(methods, []string{"DELETE"}) || s.OpenSessions() != 0 {
		t.Errorf("the stray session saw %v; %d sessions are open", methods, s.OpenSessions())
	}
}

func TestModernServer(t *testing.T) {
	s := testbed.NewServer(t)
	s.SetMode(testbed.Modern)
	o := lookAt(t, s).refusedFor("no_initialize").readsTwoTools().notes().want(check.ErrorTaxonomy, "")
	if o.Facts.ProtocolRevision != "2026-07-28" || s.RequestCount() != 5 || s.Requests()[2].HTTP.Header.Get("Mcp-Name") == "" {
		t.Errorf("revision %q after %d requests", o.Facts.ProtocolRevision, s.RequestCount())
	}

	on(s, "server/discover", result(`{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`))
	lookAt(t, s).refusedFor("no_initialize").readsTwoTools().noteSays("handshake_schema_deviation", "resultType is missing, which the protocol's schema does not allow (and 2 more")

	on(s, "server/discover", result(`{`+discoverFields+`,"supportedVersions":["2031-01-01"]}`))
	lookAt(t, s).blameless().want(check.ProtocolRevision, "revision_too_new")

	var awake atomic.Bool
	s.Intercept(func(_ http.ResponseWriter, r testbed.Request) bool {
		if r.Method == "server/discover" && !awake.Swap(true) {
			s.Hang(r)
		}
		return false
	})
	look(t, probe.Options{URL: s.URL, Budget: probe.Budget{Discover: 2 * time.Second}}).refusedFor("no_initialize").readsTwoTools()
}

func TestAModernServerAfterAGatewaysFault(t *testing.T) {
	s := testbed.NewServer(t)
	s.SetMode(testbed.Modern)
	s.Intercept(func(w http.ResponseWriter, _ testbed.Request) bool {
		first := s.RequestCount() == 1
		if first {
			w.WriteHeader(http.StatusBadGateway)
		}
		return first
	})
	lookAt(t, s).refusedFor("no_initialize").readsTwoTools().notes()
}

func TestTheSecondDiscoverTakesNoTimeFromAnOlderServer(t *testing.T) {
	s := testbed.NewServer(t)
	on(s, "server/discover", plain(500, "boom"))
	lookAt(t, s).readsTwoTools().notes("discover_server_error")
	var got []string
	for _, r := range s.Requests() {
		got = append(got, r.Method)
	}
	if want := []string{"server/discover", "initialize", "notifications/initialized", "tools/list", "tools/call", "server/discover", ""}; !slices.Equal(got, want) {
		t.Errorf("requests %q", got)
	}
}

func TestAnOlderListDoesNotStandInForOneThatWasCutShort(t *testing.T) {
	older, modern := testbed.NewServer(t), testbed.NewServer(t)
	modern.SetMode(testbed.Modern)
	for reason, reply := range map[check.Reason]handler{"rate_limited": plain(429, ""), "too_many_pages": func(w http.ResponseWriter, r testbed.Request) {
		result(`{"tools":[],"nextCursor":"`+string(r.ID)+`"}`)(w, r)
	}} {
		var awake atomic.Bool
		on(older, "*", func(w http.ResponseWriter, r testbed.Request) {
			switch {
			case !awake.Swap(true):
				w.WriteHeader(http.StatusBadGateway)
			case r.HTTP.Header.Get("Mcp-Method") == "tools/list":
				reply(w, r)
			case r.Method == "server/discover":
				modern.Serve(w, r)
			default:
				older.Serve(w, r)
			}
		})
		lookAt(t, older).blameless().want(check.ToolsList, reason).wantNoList()
	}
}

func TestAcknowledgements(t *testing.T) {
	for name, c := range map[string]struct {
		reply handler
		note  string
	}{
		"ack-204":    {plain(204, ""), "initialized_status"},
		"stray body": {plain(200, `{"jsonrpc":"2.0","id":null,"result":{}}`), "initialized_status"},
		"refused":    {rpcError(400, -32601, "no such method"), "initialized_status"},
		"dropped":    {func(http.ResponseWriter, testbed.Request) { panic(http.ErrAbortHandler) }, "initialized_not_acknowledged"},
		"open stream": {func(w http.ResponseWriter, r testbed.Request) {
			stream(w, "")
			<-r.HTTP.Context().Done()
		}, "initialized_status"},
	} {
		t.Run(name, func(t *testing.T) {
			s := testbed.NewServer(t)
			on(s, "notifications/initialized", c.reply)
			lookAt(t, s).readsTwoTools().notes(c.note)
		})
	}
}

func TestRevisionIsNegotiated(t *testing.T) {
	for name, c := range map[string]struct {
		refusal string
		tries   int
	}{
		"with a list":    {`{"code":-32602,"message":"no","data":{"supported":["2024-11-05"]}}`, 2},
		"in words alone": {`{"code":-32600,"message":"Unsupported protocol version"}`, 4},
	} {
		t.Run(name, func(t *testing.T) {
			s := testbed.NewServer(t)
			s.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
				refuse := r.Method == "initialize" && !strings.Contains(string(r.Params), "2024-11-05")
				if refuse {
					testbed.WriteJSON(w, 200, `{"jsonrpc":"2.0","id":`+string(r.ID)+`,"error":`+c.refusal+`}`)
				}
				return refuse
			})
			if lookAt(t, s).readsTwoTools().notes("revision_refused"); sent(s, "initialize") != c.tries {
				t.Errorf("%d tries, want %d", sent(s, "initialize"), c.tries)
			}
		})
	}
	t.Run("header demanded", func(t *testing.T) {
		s := testbed.NewServer(t)
		s.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
			refuse := r.HTTP.Header.Get("Mcp-Protocol-Version") == ""
			if refuse {
				http.Error(w, "missing MCP-Protocol-Version header", http.StatusBadRequest)
			}
			return refuse
		})
		lookAt(t, s).readsTwoTools()
	})
}

func TestInitializeResults(t *testing.T) {
	for _, c := range []struct {
		members             string
		revision, handshake check.Reason
	}{
		{`"protocolVersion":"2024-11-05",` + legacyFields, "", ""},
		{`"protocolVersion":"2025-03-26","instructions":null,` + legacyFields, "", "handshake_incomplete"},
		{`"protocolVersion":"2025-06-18",` + legacyFields, "", ""},
		{`"protocolVersion":"2024-10-07",` + legacyFields, "revision_unknown", ""},
		{`"protocolVersion":"2031-01-01"`, "revision_too_new", "revision_too_new"},
		{`"protocolVersion":"1.0\r\nX: y",` + legacyFields, "revision_malformed", ""},
		{`"protocolVersion":2025,` + legacyFields, "revision_malformed", "handshake_incomplete"},
		{legacyFields, "revision_missing", "handshake_incomplete"},
		{`"protocolVersion":"2025-06-18","capabilities":[],"serverInfo":{"name":"x"}`, "", "handshake_incomplete"},
	} {
		t.Run(c.members, func(t *testing.T) {
			s := testbed.NewServer(t)
			reframe(s, func(w http.ResponseWriter, r testbed.Request, answer string) {
				if r.Method == "initialize" {
					answer = r.Result("{" + c.members + "}")
				}
				testbed.WriteJSON(w, 200, answer)
			})
			lookAt(t, s).want(check.ProtocolRevision, c.revision).want(check.DiscoveryHandshake, c.handshake).want(check.ToolsList, "")
		})
	}
}

func TestNoHandshake(t *testing.T) {
	for name, c := range map[string]struct {
		reply  handler
		reason check.Reason
	}{
		"block-page":         {plain(403, "<html>Ray ID 8f3a</html>"), "access_blocked"},
		"bot challenge":      {plain(202, "<html></html>", "X-Amzn-Waf-Action", "challenge"), "access_blocked"},
		"payment":            {plain(402, `{"x402Version":2}`), "payment_required"},
		"bad gateway":        {plain(502, "<html>"), "server_error"},
		"unavailable":        {plain(503, ""), "server_error"},
		"request timeout":    {plain(408, ""), "server_error"},
		"key in words":       {plain(400, `{"error":"Missing API key"}`), "credentials_wanted"},
		"key in an error":    {rpcError(200, -32001, "Unauthorized"), "credentials_wanted"},
		"refused":            {rpcError(200, -32603, "database is down"), "request_refused"},
		"every revision":     {rpcError(400, -32602, "Unsupported protocol version"), "no_common_revision"},
		"accepted":           {plain(202, ""), "no_answer"},
		"empty stream":       {plain(200, ": hello\n\n", "Content-Type", "text/event-stream"), "no_answer"},
		"no location":        {plain(302, ""), "redirect_not_followed"},
		"limit in words":     {plain(400, `{"error":"Rate limit exceeded"}`), "request_refused"},
		"quota in words":     {plain(200, "Monthly QUOTA used up"), "request_refused"},
		"vendor's status":    {plain(496, ""), "access_blocked"},
		"firewall's page":    {plain(200, "<html>The requested URL was rejected.</html>"), "access_blocked"},
		"client certificate": {plain(400, "<html>No required SSL certificate was sent</html>"), "access_blocked"},
		"page about limits":  {plain(200, "<html>Our rate limits are generous</html>"), "not_mcp"},
		"web page":           {plain(200, "<!doctype html>Authentication is easy"), "not_mcp"},
		"not found":          {plain(404, `{"error":"not found"}`), "not_mcp"},
		"empty":              {plain(200, ""), "not_mcp"},
		"other API":          {plain(200, `{"status":"ok","result":"fine"}`), "not_mcp"},
		"other JSON-RPC":     {rpcError(200, -32601, "Method not found"), "not_mcp"},
		"method not served":  {plain(405, "Method Not Allowed"), "not_mcp"},
	} {
		t.Run(name, func(t *testing.T) {
			s := testbed.NewServer(t)
			on(s, "*", c.reply)
			o := lookAt(t, s).want(check.Reachability, "").want(check.DiscoveryHandshake, c.reason)
			if c.reason != "not_mcp" {
				o.blameless()
			}
			if f := o.Facts; f.Outcome != check.Responded || f.AuthRequired != nil || f.ToolCount != nil || o.List != nil {
				t.Errorf("facts %+v", f)
			}
		})
	}
}

func TestOneUnclearTryWithholdsFailure(t *testing.T) {
	s := testbed.NewServer(t)
	s.SetMode(testbed.NotMCP)
	on(s, "server/discover", func(_ http.ResponseWriter, r testbed.Request) { s.Hang(r) })
	look(t, probe.Options{URL: s.URL, Budget: probe.Budget{Discover: 100 * time.Millisecond}}).blameless().want(check.DiscoveryHandshake, "timeout")
}

func TestBackoff(t *testing.T) {
	for name, c := range map[string]struct {
		reply handler
		wait  time.Duration
	}{
		"throttled":  {plain(429, "", "Retry-After", "120"), 2 * time.Minute},
		"no header":  {plain(429, ""), 0},
		"503":        {plain(503, "", "Retry-After", "1.5"), 2 * time.Second},
		"their date": {plain(429, "", "Date", "Mon, 01 Jan 2001 00:00:00 GMT", "Retry-After", "Mon, 01 Jan 2001 01:00:00 GMT"), time.Hour},
		"absurd":     {plain(429, "", "Retry-After", "1e99"), 7 * 24 * time.Hour},
	} {
		for requests, method := range map[int]string{1: "server/discover", 3: "notifications/initialized", 4: "tools/list"} {
			t.Run(name+"/"+method, func(t *testing.T) {
				s := testbed.NewServer(t)
				on(s, method, c.reply)
				o := lookAt(t, s).blameless().want(check.Reachability, "").want(check.ToolsList, "rate_limited")
				if wait, asked := o.seen.Backoff(); !asked || wait != c.wait || s.RequestCount() != requests {
					t.Errorf("back-off %v, %v after %d requests", wait, asked, s.RequestCount())
				}
			})
		}
	}
}
