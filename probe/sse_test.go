package probe_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
)

// oldServer speaks HTTP+SSE: a stream at /mcp, and messages at /inbox.
type oldServer struct {
	// endpoint is the event's data, with @ for the origin.
	endpoint string
	// refusePost answers a POST to the stream's address; nil opens a stream there too.
	refusePost handler
	// inline puts the answers in the replies to the POSTs.
	inline bool
	// lose is how many messages are refused as if by another replica.
	lose int32
}

func (o oldServer) start(t *testing.T) *testbed.Server {
	s, behind := testbed.NewServer(t), testbed.NewServer(t)
	var current atomic.Value
	var lost atomic.Int32
	on(s, "*", func(w http.ResponseWriter, r testbed.Request) {
		switch {
		case !strings.HasPrefix(r.HTTP.URL.Path, "/inbox") && r.HTTP.Method == http.MethodPost && o.refusePost != nil:
			o.refusePost(w, r)
		case !strings.HasPrefix(r.HTTP.URL.Path, "/inbox"):
			answers := make(chan string)
			current.Store(answers)
			stream(w, ": hello\n\nevent: endpoint\ndata: "+strings.ReplaceAll(o.endpoint, "@", s.Origin)+"\n\n")
			for {
				select {
				case answer := <-answers:
					stream(w, "data: "+progress+"\n\nevent: message\ndata: "+answer+"\n\n")
				case <-r.HTTP.Context().Done():
					return
				}
			}
		case lost.Add(1) <= o.lose:
			http.Error(w, "Could not find session", http.StatusNotFound)
		default:
			recorder := httptest.NewRecorder()
			r.HTTP.Header.Set("Mcp-Session-Id", "testbed-session-1")
			behind.Serve(recorder, r)
			answer := strings.ReplaceAll(recorder.Body.String(), "\n", "")
			if o.inline {
				testbed.WriteJSON(w, recorder.Code, answer)
				return
			}
			if answer != "" {
				current.Load().(chan string) <- answer
			}
			plain(202, "Accepted")(w, r)
		}
	})
	return s
}

func TestHTTPWithSSE(t *testing.T) {
	const id = "0f1e2d3c4b5a69788796"
	for name, server := range map[string]oldServer{
		"405":             {endpoint: "/inbox?s=" + id, refusePost: plain(405, "")},
		"404 page":        {endpoint: "inbox/" + id, refusePost: plain(404, "<html>Cannot POST")},
		"JSON-RPC error":  {endpoint: "@/inbox?s=" + id, refusePost: rpcError(400, -32000, "sessionId is required")},
		"500":             {endpoint: `"/inbox?s=` + id + `"`, refusePost: plain(500, "")},
		"stream on POST":  {endpoint: "/inbox?s=" + id},
		"answers in POST": {endpoint: "/inbox?s=" + id, refusePost: plain(405, ""), inline: true},
		"lost session":    {endpoint: "/inbox?s=" + id, refusePost: plain(405, ""), lose: 2},
	} {
		t.Run(name, func(t *testing.T) {
			o := lookAt(t, server.start(t)).readsTwoTools().want(check.ErrorTaxonomy, "")
			if o.Facts.Transport != observation.SSE || strings.Contains(string(o.encoded()), id) {
				t.Errorf("transport %q, record %s", o.Facts.Transport, o.encoded())
			}
		})
	}
}

func TestStreamWhoseAddressIgnoresPosts(t *testing.T) {
	s := oldServer{endpoint: "/inbox", refusePost: func(_ http.ResponseWriter, r testbed.Request) { <-r.HTTP.Context().Done() }}.start(t)
	look(t, probe.Options{URL: s.Origin + "/sse", Budget: probe.Budget{Discover: 2 * time.Second}}).readsTwoTools()
}

func TestEndpointEventOnAnotherOrigin(t *testing.T) {
	other := testbed.NewServer(t)
	s := oldServer{endpoint: other.Origin + "/inbox", refusePost: plain(405, "")}.start(t)
	if lookAt(t, s).blameless().want(check.DiscoveryHandshake, "other_origin"); other.RequestCount() != 0 {
		t.Error("a message went to another origin")
	}
}

func TestChallengeOnTheStream(t *testing.T) {
	s := testbed.NewServer(t)
	s.SetMode(testbed.AuthGated)
	s.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
		if r.HTTP.Method == http.MethodPost {
			http.NotFound(w, r.HTTP)
		}
		return r.HTTP.Method == http.MethodPost
	})
	if o := lookAt(t, s).blameless().want(check.DiscoveryHandshake, "auth_required").want(check.AuthMetadata, ""); o.Facts.Transport != observation.SSE {
		t.Errorf("transport %q", o.Facts.Transport)
	}
}
