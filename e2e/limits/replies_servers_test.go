package limits

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
)

// A reply answers one request, whose id it may need.
type reply func(w http.ResponseWriter, r testbed.Request)

const (
	replyJSON, replyEvents = "application/json", "text/event-stream"
	replyHandshake         = `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}`
	replyTool              = `{"name":"t","inputSchema":{"type":"object"}}`
)

var replyBlock = strings.Repeat("x", 64<<10)

// replyServer is a sound MCP server but for its answer to tools/list.
func replyServer(list reply) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r := testbed.Request{HTTP: req}
		_ = json.NewDecoder(req.Body).Decode(&r)
		switch {
		case r.ID == nil:
			w.WriteHeader(http.StatusAccepted)
		case r.Method == "initialize":
			replyResult(replyHandshake)(w, r)
		case r.Method == "tools/list":
			list(w, r)
		default:
			testbed.WriteJSON(w, http.StatusOK, r.Error(-32601, "Method not found"))
		}
	})
}

// replyOverSSE is an HTTP+SSE server that goes on with more once it is asked for its list.
func replyOverSSE(more reply) http.Handler {
	inbox := make(chan testbed.Request, 16)
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r := testbed.Request{HTTP: req}
		_ = json.NewDecoder(req.Body).Decode(&r)
		switch {
		case req.URL.Path == "/inbox":
			inbox <- r
			w.WriteHeader(http.StatusAccepted)
			return
		case req.Method != http.MethodGet:
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		w.Header().Set("Content-Type", replyEvents)
		fmt.Fprint(w, "event: endpoint\ndata: /inbox\n\n")
		for {
			w.(http.Flusher).Flush()
			select {
			case <-req.Context().Done():
				return
			case asked := <-inbox:
				if asked.HTTP = req; asked.Method == "initialize" {
					fmt.Fprintf(w, "data: %s\n\n", asked.Result(replyHandshake))
				} else if asked.Method == "tools/list" {
					more(w, asked)
				}
			}
		}
	})
}

// replyAlways answers every request alike. Status 401 is for the endpoint, and leaves send for its metadata.
func replyAlways(status int, send reply) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch {
		case status == http.StatusUnauthorized && req.Method == http.MethodPost:
			w.WriteHeader(status)
		case status == http.StatusPaymentRequired && !strings.Contains(req.URL.Path, "well-known"):
			send(&replyStatus{ResponseWriter: w, status: status}, testbed.Request{HTTP: req, ID: []byte("1")})
		default:
			send(w, testbed.Request{HTTP: req, ID: []byte("1")})
		}
	})
}

// replyStatus puts its own status on whatever is written.
type replyStatus struct {
	http.ResponseWriter
	status int
	once   sync.Once
}

func (w *replyStatus) Write(p []byte) (int, error) {
	w.once.Do(func() { w.WriteHeader(w.status) })
	return w.ResponseWriter.Write(p)
}

func (w *replyStatus) Flush() { w.ResponseWriter.(http.Flusher).Flush() }

func replyResult(parts ...string) reply {
	return func(w http.ResponseWriter, r testbed.Request) {
		w.Header().Set("Content-Type", replyJSON)
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":`, r.ID)
		for _, part := range parts {
			_, _ = io.WriteString(w, part)
		}
		fmt.Fprint(w, "}")
	}
}

func replyEndless(contentType, start, more string, pause time.Duration) reply {
	return func(w http.ResponseWriter, r testbed.Request) {
		w.Header().Set("Content-Type", contentType)
		for _, err := io.WriteString(w, start); err == nil && r.HTTP.Context().Err() == nil; _, err = io.WriteString(w, more) {
			w.(http.Flusher).Flush()
			time.Sleep(pause)
		}
	}
}

// replyHeaders sends about kib KiB of the shortest headers that differ, which cost the most to hold.
func replyHeaders(kib int) reply {
	var lines strings.Builder
	for i := 0; lines.Len() < kib<<10; i++ {
		fmt.Fprintf(&lines, "\r\n%x:", i)
	}
	return func(w http.ResponseWriter, r testbed.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer conn.Close()
		body := r.Result(`{"tools":[]}`)
		fmt.Fprintf(conn, "HTTP/1.1 200 OK%s\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s", &lines, len(body), body)
	}
}

func replyEncoded(encoding string, body func() []byte) reply {
	return func(w http.ResponseWriter, _ testbed.Request) {
		w.Header().Set("Content-Type", replyJSON)
		w.Header().Set("Content-Encoding", encoding)
		_, _ = w.Write(body())
	}
}

func replyCompressed[W io.WriteCloser](open func(io.Writer) W, text []byte) []byte {
	var out bytes.Buffer
	z := open(&out)
	_, _ = z.Write(text)
	_ = z.Close()
	return out.Bytes()
}

var (
	// A gzip file may be many members in a row, so a gibibyte takes no time to make.
	replyGzipBomb = sync.OnceValue(func() []byte {
		mebibyte := replyCompressed(gzip.NewWriter, bytes.Repeat([]byte("x"), 1<<20))
		return append(replyCompressed(gzip.NewWriter, []byte(`{"a":"`)), bytes.Repeat(mebibyte, 1<<10)...)
	})
	replyNestedBomb  = sync.OnceValue(func() []byte { return replyCompressed(gzip.NewWriter, replyGzipBomb()) })
	replyDeflateBomb = sync.OnceValue(func() []byte {
		return replyCompressed(zlib.NewWriter, []byte(`{"a":"`+strings.Repeat(replyBlock, 256)))
	})
)

// replyPages gives each page its own cursor, and ends after the last.
func replyPages(pages int, tools func(page int) string) reply {
	return func(w http.ResponseWriter, r testbed.Request) {
		var asked struct {
			Cursor int `json:",string"`
		}
		_ = json.Unmarshal(r.Params, &asked)
		next := fmt.Sprintf(`],"nextCursor":"%d"}`, asked.Cursor+1)
		if asked.Cursor+1 == pages {
			next = "]}"
		}
		replyResult(`{"tools":[`, tools(asked.Cursor), next)(w, r)
	}
}

// replyLargest is a list just within every limit at once: 5,000 tools on four pages of nearly 4 MiB,
// with nearly a million JSON values. Two editions differ in every property.
func replyLargest(edition string) reply {
	pages := sync.OnceValue(func() (pages [4]string) {
		var properties []string
		for i := range 62 {
			properties = append(properties, fmt.Sprintf(`"p%d":{"type":"string","title":"%s words and more"}`, i, edition))
		}
		schema := strings.Join(properties, ",")
		for page := range pages {
			tools := make([]string, 1250)
			for i := range tools {
				tools[i] = fmt.Sprintf(`{"name":"t%d_%d","description":"%s","inputSchema":{"type":"object","properties":{%s}}}`, page, i, strings.Repeat("Reads it. ", 10), schema)
			}
			pages[page] = strings.Join(tools, ",")
		}
		return pages
	})
	return replyPages(4, func(page int) string { return pages()[page] })
}

func (w *replyStatus) Unwrap() http.ResponseWriter { return w.ResponseWriter }
