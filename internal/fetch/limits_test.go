package fetch

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/netguard"
)

func TestLimits(t *testing.T) {
	block := strings.Repeat("x", 64<<10)
	endless := func(w io.Writer, r *http.Request, more string, after func()) {
		for _, err := io.WriteString(w, `"`); err == nil && r.Context().Err() == nil; _, err = io.WriteString(w, more) {
			after()
		}
	}
	for name, c := range map[string]struct {
		reply   http.HandlerFunc
		timeout time.Duration
		says    string
	}{
		"endless": {func(w http.ResponseWriter, r *http.Request) { endless(w, r, block, func() {}) }, time.Minute, "over 16777216 bytes"},
		"gzip bomb": {func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			z, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
			endless(z, r, block, func() { _ = z.Flush(); w.(http.Flusher).Flush() })
		}, time.Minute, "over 16777216 bytes"},
		"huge header": {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("X-Padding", strings.Repeat(block, 5)) }, time.Minute, "262144 bytes"},
		"nesting":     {func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, strings.Repeat("[", 100_000)) }, time.Minute, "max depth"},
		"dripping": {func(w http.ResponseWriter, r *http.Request) {
			endless(w, r, "x", func() { w.(http.Flusher).Flush(); time.Sleep(time.Millisecond) })
		}, 50 * time.Millisecond, "no complete answer within 50ms"},
	} {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { requests.Add(1); c.reply(w, r) }))
		loopback, _ := netguard.ParseRanges([]string{"127.0.0.1"})
		client := Client{HTTP: netguard.Policy{Allow: loopback}.Client(), Timeout: c.timeout, Backoff: time.Millisecond}
		err := client.GetJSON(t.Context(), server.URL, new([]int))
		if server.Close(); err == nil || !strings.Contains(err.Error(), c.says) || name != "dripping" && requests.Load() != 1 {
			t.Errorf("%s: %v after %d requests, want %q after one", name, err, requests.Load(), c.says)
		}
	}
}
