//go:build linux

package soak

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

// callers keep asking a server, each time under another address.
type callers struct {
	sync.WaitGroup
	b                  *testing.B
	answered, observed atomic.Int64
}

func startCallers(ctx context.Context, b *testing.B, origin string, fleetPort int) *callers {
	c := &callers{b: b}
	// A listing's place in the fleet is the start of its ref, which a search finds.
	var refs []string
	for n := 0; n < endpoints; n += 7 {
		found := harness.GetJSON[struct{ Results []struct{ Ref string } }]("%s/api/v1/search?query=fleet%07d", origin, n)
		refs = append(refs, found.Results[0].Ref)
	}
	ref := func() string { return refs[rand.N(len(refs))] }
	get := func(paths ...string) func() *http.Request {
		return func() *http.Request {
			path := paths[rand.N(len(paths))]
			if last := path[len(path)-1]; last == '=' || last == '/' && path != "/" {
				path += ref()
			}
			return testbed.Must(http.NewRequest(http.MethodGet, origin+path, nil))
		}
	}
	for range 2 {
		c.every(ctx, 50*time.Millisecond, func() *http.Request {
			tools := []string{"check_mcps", "get_mcp_report", "get_mcp_history", "get_attestation", "get_score"}
			return harness.ToolCall(origin, tools[rand.N(len(tools))], ref())
		})
	}
	c.every(ctx, 100*time.Millisecond, get("/api/v1/report?target=", "/api/v1/history?target=", "/api/v1/score?target=", "/api/v1/search?query=", "/log/checkpoint"))
	c.every(ctx, 200*time.Millisecond, get("/", "/servers", "/servers/", "/scores", "/scores/", "/feed.atom", "/feed.atom?target="))
	for range 2 {
		c.every(ctx, 500*time.Millisecond, func() *http.Request {
			unlisted := fmt.Sprintf("https://127.200.%d.%d:%d/mcp/%d", rand.N(250), 1+rand.N(250), fleetPort, rand.N(endpoints))
			return harness.ToolCall(origin, "request_check", unlisted)
		})
	}
	return c
}

// fillAddresses brings the server's table of client addresses to its limit. Left to the callers, that
// would take about as long as the soak, and look like a leak.
func fillAddresses(origin string) {
	const remembered = 40_000
	for range remembered {
		request := testbed.Must(http.NewRequest(http.MethodHead, origin+"/mcp", nil))
		request.Header.Set("X-Forwarded-For", newAddress())
		response, err := http.DefaultClient.Do(request)
		testbed.Check(err)
		testbed.Check(response.Body.Close())
	}
}

func newAddress() string { return fmt.Sprintf("2001:db8:%x:%x::1", rand.N(1<<16), rand.N(1<<16)) }

func (c *callers) every(ctx context.Context, pace time.Duration, next func() *http.Request) {
	c.Go(func() {
		for tick := time.Tick(pace); ctx.Err() == nil; <-tick {
			request := next().WithContext(ctx)
			request.Header.Set("X-Forwarded-For", newAddress())
			request.Close = rand.N(4) == 0
			if err := c.ask(request); err != nil && ctx.Err() == nil {
				c.b.Errorf("%s: %v", request.URL, err)
				return
			}
		}
	})
}

func (c *callers) ask(request *http.Request) error {
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK || bytes.Contains(body, []byte(`"isError":true`)) || bytes.Contains(body, []byte(`"id":1,"error"`)) {
		return fmt.Errorf("%s, %v: %.300s", response.Status, err, body) //nolint:errorlint // it may be nil
	}
	c.answered.Add(1)
	if bytes.Contains(body, []byte(`"status":"observed"`)) {
		c.observed.Add(1)
	}
	return nil
}
