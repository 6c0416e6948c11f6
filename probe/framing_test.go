package probe_test

import (
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf16"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
)

const progress = `{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"working"}}`

// Each layout has ANSWER in place of the server's answer.
func TestFraming(t *testing.T) {
	const events, json = "text/event-stream", "application/json"
	for name, c := range map[string]struct {
		contentType, layout string
		staysOpen           bool
		note                string
	}{
		"open-stream":             {events, "event: message\ndata: ANSWER\n\n", true, ""},
		"crlf":                    {events, "event: message\r\ndata: ANSWER\r\n\r\n", true, ""},
		"cr":                      {events, "event: message\rdata: ANSWER\r\r", true, ""},
		"priming":                 {events, "id: e1\ndata:\n\nid: e2\ndata: ANSWER\n\n", false, ""},
		"comments, no space":      {events, ": ping\n\n:\ndata:ANSWER\n: more\n\n", false, ""},
		"notifications first":     {events, "data: " + progress + "\n\nevent: ping\ndata: 2026-01-01\n\ndata: ANSWER\n\n", false, ""},
		"stale answer first":      {events, `data: {"jsonrpc":"2.0","id":99,"result":{}}` + "\n\ndata: ANSWER\n\n", false, ""},
		"media type parameters":   {"Application/JSON; charset=utf-8", "ANSWER", false, ""},
		"padded JSON":             {json, "\n\n  ANSWER\r\n", false, ""},
		"JSON that never ends":    {json, "ANSWER", true, ""},
		"NDJSON":                  {json, progress + "\nANSWER\n", false, ""},
		"no blank line":           {events, "data: ANSWER", false, "unterminated_event"},
		"other event name":        {events, "event: response\ndata: ANSWER\n\n", false, "unusual_event_name"},
		"JSON as text":            {"text/html", "ANSWER", false, "wrong_content_type"},
		"JSON as a stream":        {events, "ANSWER", false, "wrong_content_type"},
		"stream as JSON":          {json, "event: message\ndata: ANSWER\n\n", true, "wrong_content_type"},
		"byte order mark":         {json, "\uFEFFANSWER", false, "byte_order_mark"},
		"byte order mark, stream": {events, "\uFEFFdata: ANSWER\n\n", false, "byte_order_mark"},
		"batch":                   {json, "[" + progress + ",ANSWER]", false, "batched_answer"},
	} {
		t.Run(name, func(t *testing.T) {
			s := testbed.NewServer(t)
			reframe(s, func(w http.ResponseWriter, r testbed.Request, answer string) {
				w.Header().Set("Content-Type", c.contentType)
				_, _ = io.WriteString(w, strings.Replace(c.layout, "ANSWER", answer, 1))
				if c.staysOpen {
					w.(http.Flusher).Flush()
					s.Hang(r)
				}
			})
			lookAt(t, s).readsTwoTools().want(check.ErrorTaxonomy, "").notes(strings.Fields(c.note)...)
		})
	}
}

func TestEnvelopes(t *testing.T) {
	for name, c := range map[string]struct{ old, replacement, note string }{
		"string id":    {`"id":ID`, `"id":"ID"`, "string_id"},
		"float id":     {`"id":ID`, `"id":ID.0`, ""},
		"constant id":  {`"id":ID`, `"id":0`, "wrong_id"},
		"no id":        {`"id":ID,`, ``, "wrong_id"},
		"no jsonrpc":   {`"jsonrpc":"2.0",`, ``, "no_jsonrpc_member"},
		"null error":   {`"result":`, `"error":null,"result":`, "error_beside_result"},
		"zero error":   {`"result":`, `"error":{"code":0,"message":""},"result":`, "error_beside_result"},
		"null result":  {`"error":`, `"result":null,"error":`, ""},
		"other case":   {`{"tools":[`, `{"TOOLS":[],"tools":[`, ""},
		"repeated key": {`{"tools":[`, `{"tools":[],"tools":[`, "repeated_key"},
		"split lines":  {`,"id"`, ",\ndata: \"id\"", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := testbed.NewServer(t)
			reframe(s, func(w http.ResponseWriter, r testbed.Request, answer string) {
				withID := strings.NewReplacer("ID", string(r.ID))
				stream(w, "data: "+strings.Replace(answer, withID.Replace(c.old), withID.Replace(c.replacement), 1)+"\n\n")
			})
			lookAt(t, s).readsTwoTools().want(check.ErrorTaxonomy, "").notes(strings.Fields(c.note)...)
		})
	}
}

func TestLongLine(t *testing.T) {
	s := testbed.NewServer(t)
	reframe(s, func(w http.ResponseWriter, _ testbed.Request, answer string) {
		stream(w, "data: {"+strings.Repeat(" ", 260_000)+answer[1:]+"\n\n")
	})
	lookAt(t, s).readsTwoTools()
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

func TestEncodings(t *testing.T) {
	for name, c := range map[string]struct {
		header string
		wrap   func(io.Writer) io.WriteCloser
	}{
		"gzip":        {"gzip", func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }},
		"zlib":        {"deflate", func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }},
		"raw deflate": {"Deflate", func(w io.Writer) io.WriteCloser { z, _ := flate.NewWriter(w, 1); return z }},
		"stale label": {"gzip", func(w io.Writer) io.WriteCloser { return nopCloser{w} }},
		"not one":     {"utf-8", func(w io.Writer) io.WriteCloser { return nopCloser{w} }},
	} {
		t.Run(name, func(t *testing.T) {
			s := testbed.NewServer(t)
			reframe(s, func(w http.ResponseWriter, _ testbed.Request, answer string) {
				w.Header().Set("Content-Encoding", c.header)
				z := c.wrap(w)
				_, _ = io.WriteString(z, answer)
				_ = z.Close()
			})
			lookAt(t, s).readsTwoTools().notes()
		})
	}
	t.Run("UTF-16", func(t *testing.T) {
		s := testbed.NewServer(t)
		reframe(s, func(w http.ResponseWriter, _ testbed.Request, answer string) {
			_ = binary.Write(w, binary.LittleEndian, utf16.Encode([]rune("\uFEFF"+answer)))
		})
		lookAt(t, s).readsTwoTools().notes("not_utf8")
	})
	t.Run("unreadable", func(t *testing.T) {
		s := testbed.NewServer(t)
		on(s, "*", plain(200, "\x1b\x02", "Content-Encoding", "br"))
		lookAt(t, s).blameless().want(check.DiscoveryHandshake, "unreadable_encoding")
	})
}

func TestEarlyHintsAreSkipped(t *testing.T) {
	s := testbed.NewServer(t)
	s.Intercept(func(w http.ResponseWriter, _ testbed.Request) bool {
		w.WriteHeader(http.StatusEarlyHints)
		return false
	})
	lookAt(t, s).readsTwoTools()
}

func TestResumption(t *testing.T) {
	for name, first := range map[string]func(http.ResponseWriter){
		"closed after priming": func(w http.ResponseWriter) { stream(w, "id: e1\nretry: 5\ndata:\n\n") },
		"cut in an event": func(w http.ResponseWriter) {
			stream(w, "id: e1\ndata:\n\nid: e2\ndata: {\"jsonrpc\":\"2.0\",\"result\":{")
		},
		"accepted": func(w http.ResponseWriter) { w.WriteHeader(http.StatusAccepted) },
	} {
		t.Run(name, func(t *testing.T) {
			s := testbed.NewServer(t)
			var pending atomic.Value
			s.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
				switch last := r.HTTP.Header.Get("Last-Event-ID"); {
				case r.Method == "tools/list":
					pending.Store(r.Result(`{"tools":` + strings.ReplaceAll(testbed.TwoTools, "\n", "") + `}`))
					first(w)
				case r.HTTP.Method != http.MethodGet:
					return false
				case r.HTTP.Header.Get("Mcp-Session-Id") != "" && (last == "e1" || name == "accepted"):
					stream(w, "id: e3\ndata: "+pending.Load().(string)+"\n\n")
					s.Hang(r)
				}
				return true
			})
			lookAt(t, s).readsTwoTools().notes("resumed_stream")
		})
	}
}

func TestServerRequestsAreAnswered(t *testing.T) {
	for _, c := range []struct {
		profile      observation.Profile
		method, want string
	}{
		{observation.Bare, "ping", `"result":{}`},
		{observation.Bare, "roots/list", `"code":-32601`},
		{observation.Full, "roots/list", `"result":{"roots":[]}`},
		{observation.Full, "sampling/createMessage", `"error"`},
		{observation.Full, "elicitation/create", `"action":"decline"`},
	} {
		t.Run(string(c.profile)+"/"+c.method, func(t *testing.T) {
			s := testbed.NewServer(t)
			responses := make(chan string, 1)
			s.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
				if r.Method == "" && r.ID != nil {
					responses <- string(r.Body)
				}
				if r.Method != "tools/list" {
					return false
				}
				// The server's own request has the same id as ours.
				stream(w, `data: {"jsonrpc":"2.0","id":`+string(r.ID)+`,"method":"`+c.method+"\"}\n\n")
				if got := <-responses; !strings.Contains(got, c.want) {
					t.Errorf("the probe responded %s, want %s", got, c.want)
				}
				stream(w, "data: "+r.Result(`{"tools":`+strings.ReplaceAll(testbed.TwoTools, "\n", "")+`}`)+"\n\n")
				return true
			})
			o := look(t, probe.Options{URL: s.URL, Profile: c.profile}).readsTwoTools()
			if declares := strings.Contains(string(s.Requests()[1].Params), `"sampling"`); declares != (c.profile == observation.Full) || o.List.Profile() != string(c.profile) {
				t.Errorf("initialize was %s, and the list's profile %q", s.Requests()[1].Params, o.List.Profile())
			}
		})
	}
}
