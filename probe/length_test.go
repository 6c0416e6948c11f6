package probe_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe/check"
)

func gzipped(parts ...string) []byte {
	var packed bytes.Buffer
	for _, part := range parts {
		z := gzip.NewWriter(&packed)
		_, _ = z.Write([]byte(part))
		_ = z.Close()
	}
	return packed.Bytes()
}

// The budget is minutes, so a run that waited for the missing bytes would not end.
func TestACompressedReplyOfAnotherLengthThanDeclared(t *testing.T) {
	for name, c := range map[string]struct {
		padding int
		// declare gives the Content-Length from the lengths before and after compression.
		declare   func(plain, packed int) int
		staysOpen bool
	}{
		"its plain length, open":   {500, func(plain, _ int) int { return plain }, true},
		"its plain length, closed": {500, func(plain, _ int) int { return plain }, false},
		"some greater length":      {0, func(_, packed int) int { return packed + 9 }, true},
		"short of the checksum":    {0, func(_, packed int) int { return packed - 6 }, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := testbed.NewServer(t)
			reframe(s, func(w http.ResponseWriter, _ testbed.Request, answer string) {
				answer = "{" + strings.Repeat(" ", c.padding) + answer[1:]
				packed, session := gzipped(answer), w.Header().Get("Mcp-Session-Id")
				conn, _, _ := http.NewResponseController(w).Hijack()
				fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Encoding: gzip\r\nMcp-Session-Id: %s\r\nContent-Length: %d\r\n\r\n%s",
					session, c.declare(len(answer), len(packed)), packed)
				if c.staysOpen {
					_, _ = conn.Read(make([]byte, 1))
				}
				_ = conn.Close()
			})
			lookAt(t, s).readsTwoTools().want(check.ErrorTaxonomy, "").notes("wrong_content_length")
		})
	}
}

func TestACompressedReplyThatItsLengthCutsOff(t *testing.T) {
	s := testbed.NewServer(t)
	reframe(s, func(w http.ResponseWriter, _ testbed.Request, answer string) {
		packed := gzipped(answer)
		plain(200, string(packed[:len(packed)/2]), "Content-Encoding", "gzip", "Content-Length", strconv.Itoa(len(packed)/2))(w, testbed.Request{})
	})
	lookAt(t, s).blameless().says(check.DiscoveryHandshake, "wrong Content-Length")
}

func TestSeveralGzipStreamsAreOneReply(t *testing.T) {
	s := testbed.NewServer(t)
	reframe(s, func(w http.ResponseWriter, r testbed.Request, answer string) {
		plain(200, string(gzipped(answer[:9], "", answer[9:], "\n")), "Content-Encoding", "gzip")(w, r)
	})
	lookAt(t, s).readsTwoTools().notes()
}
