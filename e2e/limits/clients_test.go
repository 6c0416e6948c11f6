package limits

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

const (
	clientsPing    = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	clientsMessage = 256 << 10
)

func clientsCall(tool, arguments string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + tool + `","arguments":` + arguments + `}}`
}

// clientsAsk gives an answer's status, Retry-After and beginning. The client counts only if loopback is a trusted proxy.
func clientsAsk(t *testing.T, client, url, body string) string {
	request := testbed.Must(http.NewRequest(http.MethodGet, url, strings.NewReader(body)))
	if body != "" {
		request.Method = http.MethodPost
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "X-Forwarded-For": {client}}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Errorf("%.100s: %v", url, err)
		return "no answer"
	}
	defer response.Body.Close()
	beginning, _ := io.ReadAll(io.LimitReader(response.Body, 2000))
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		t.Errorf("%.100s: %v", url, err)
	}
	return fmt.Sprintf("%d %s %s", response.StatusCode, response.Header.Get("Retry-After"), beginning)
}

func clientsWant(t *testing.T, answer string, parts ...string) {
	t.Helper()
	for i, part := range parts {
		if i == 0 && !strings.HasPrefix(answer, part) || !strings.Contains(answer, part) {
			t.Errorf("want %q, got %.400s", parts, answer)
		}
	}
}

// clientsServedOrBusy demands an answer, or a refusal that names its limit. It reports which.
func clientsServedOrBusy(t *testing.T, answer string) (served bool) {
	t.Helper()
	if !strings.Contains(answer, "Lookout is busy") {
		if !strings.HasPrefix(answer, "200") || strings.Contains(answer, "fault of its own") {
			t.Errorf("neither served nor busy: %.400s", answer)
		}
		return true
	}
	if !strings.Contains(answer, `"isError":true`) {
		clientsWant(t, answer, "503 10 ")
	}
	return false
}

// clientsOpen connects, sends some text, and reads nothing.
func clientsOpen(t *testing.T, serve *harness.Process, text string) net.Conn {
	conn := testbed.Must(net.Dial("tcp", strings.TrimPrefix(serve.URL, "http://")))
	t.Cleanup(func() { _ = conn.Close() })
	go func() { _, _ = io.WriteString(conn, text) }() // Lookout may hang up first
	return conn
}

func TestSlowClientsHoldUpNeitherOthersNorTheProbe(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	lookout, address := capped(t), harness.FreeAddress(t)
	usual := lookout.Command("serve", "--listen", address)
	cmd := exec.Command("sh", append([]string{"-c", `ulimit -n 1024 && exec "$@"`, "sh"}, usual.Args...)...)
	cmd.Env = usual.Env
	serve := harness.Start(t, cmd)
	serve.URL = "http://" + address
	serve.AwaitOK(serve.URL + "/readyz")

	var manyHeaders strings.Builder
	for i := int64(0); manyHeaders.Len() < 16_000; i++ {
		manyHeaders.WriteString(strconv.FormatInt(i, 36) + ":\n")
	}
	const post = "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 262144\r\n"
	var unfinished net.Conn
	for _, flood := range []string{
		"",
		"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n",
		post + "\r\n" + strings.Repeat(" ", 100<<10),
		post + manyHeaders.String(),
	} {
		for range 600 {
			unfinished = clientsOpen(t, serve, flood)
		}
		clientsWant(t, clientsAsk(t, "", serve.URL+"/mcp", clientsCall("check_mcps", `{"targets":["lookout/self"]}`)), "200", `"status":"tracked"`)
	}
	for range 20 { // each asks for more than the system's buffers hold
		clientsOpen(t, serve, strings.Repeat("GET /api/v1/openapi.json HTTP/1.1\r\nHost: localhost\r\n\r\n", 100))
	}
	clientsWant(t, clientsAsk(t, "", serve.URL+"/servers", ""), "200")

	lookout.Run("track", testbed.NewServer(t).URL, "--name", "acme/tides", "--public")
	var report harness.Report
	serve.Await("the endpoint is probed", func() bool {
		report = harness.GetJSON[harness.Report]("%s/api/v1/report?target=acme/tides", serve.URL)
		return report.Checks != nil
	})
	report.RequireSound(t, 2)
	if out := serve.Output(); strings.Contains(out, "too many open files") || !strings.Contains(out, "too many connections") {
		t.Error("the limit on connections was not what bound them")
	}
	_, _ = io.Copy(io.Discard, unfinished) // it returns once Lookout has hung up
}

func TestAFloodOfAddressesFreesNobodyAndLocksNobodyOut(t *testing.T) {
	t.Parallel()
	lookout, watched := capped(t), testbed.NewServer(t)
	lookout.Run("track", watched.URL, "--name", "acme/tides", "--public")
	serve := lookout.Serve("--role", "api", "--rate-limit", "12", "--trusted-proxy", "127.0.0.1/32", "--allow-requests-to", "127.0.0.0/8")
	address := func(i int) string {
		if i%2 == 0 {
			return netip.AddrFrom4([4]byte{10, byte(i >> 16), byte(i >> 8), byte(i)}).String()
		}
		return fmt.Sprintf("2001:db8:%x:%x::1", i>>16, i&0xffff)
	}
	claim := func(client string) string {
		return clientsAsk(t, client, serve.URL+"/api/v1/claims", `{"target":"acme/tides"}`)
	}
	const limited, greedy = "2001:db8:ffff::", "192.0.2.1"
	for range 10 {
		clientsWant(t, claim(greedy), "201")
	}
	for i := range 100 {
		clientsWant(t, claim(address(i)), "201")
		answer := clientsAsk(t, address(i), serve.URL+"/mcp", clientsCall("request_check", fmt.Sprintf(`{"target":"%s?n=%d"}`, watched.URL, i)))
		if i == 10 {
			clientsWant(t, answer, "200", "host_quota", "10 requested checks within a minute")
		}
	}
	clientsWant(t, claim(greedy), "429", "10 claims within an hour")

	began := time.Now()
	for i := range 12 {
		clientsWant(t, clientsAsk(t, limited+strconv.Itoa(i), serve.URL+"/mcp", clientsPing), "200")
	}
	const addresses = 52_000 // more than are remembered
	var flood strings.Builder
	for i := range addresses {
		flood.WriteString("GET /mcp HTTP/1.1\r\nHost: localhost\r\nX-Forwarded-For: " + address(i) + "\r\n\r\n")
	}
	answers := bufio.NewReader(clientsOpen(t, serve, flood.String()))
	for i := range addresses {
		response, err := http.ReadResponse(answers, nil)
		testbed.Check(err)
		if _ = response.Body.Close(); response.StatusCode != http.StatusMethodNotAllowed {
			t.Fatalf("address %d got %s", i, response.Status)
		}
	}
	if answer := clientsAsk(t, limited+"ff", serve.URL+"/mcp", clientsPing); time.Since(began) < time.Minute {
		clientsWant(t, answer, "429 60 ", "12 requests a minute")
	} else {
		t.Log("the flood outlasted the minute of the rate limit")
	}
	clientsWant(t, clientsAsk(t, "192.0.2.2", serve.URL+"/mcp", clientsPing), "200")
}

// clientsDense is a message of the largest size, with as many values as fit.
func clientsDense() string {
	const opening, closing = `{"jsonrpc":"2.0","id":1,"method":"ping","params":{"_meta":{"a":[`, `{}]}}}`
	return opening + strings.Repeat("{},", (clientsMessage-len(opening)-len(closing))/3) + closing
}

func clientsNested(depth int) string {
	return `{"jsonrpc":"2.0","id":1,"method":"ping","params":{"_meta":{"a":` + strings.Repeat("[", depth-3) + strings.Repeat("]", depth-3) + "}}}"
}

func TestHugeRequests(t *testing.T) {
	t.Parallel()
	serve := capped(t).Serve("--role", "api", "--rate-limit", "0", "--trusted-proxy", "127.0.0.1/32")
	for _, test := range []struct{ path, body, status, says string }{
		{"/mcp", clientsDense(), "200", `"result"`},
		{"/mcp", clientsDense() + "   ", "413", "256 KiB"},
		{"/maintainers", strings.Repeat("a&", clientsMessage), "413", "256 KiB"},
		{"/mcp", clientsNested(128), "200", `"result"`},
		{"/mcp", clientsNested(100_000), "400", "more than 128 deep"},
		{"/api/v1/claims", clientsNested(100_000), "400", "depth"},
		{"/api/v1/report?target=" + strings.Repeat("a", 15<<10), "", "200", "too long"},
		{"/api/v1/report?target=" + strings.Repeat("a", 17<<10), "", "431", "Too Large"},
	} {
		clientsWant(t, clientsAsk(t, "", serve.URL+test.path, test.body), test.status, test.says)
	}
	var callers sync.WaitGroup
	for i := range 60 {
		callers.Go(func() {
			clientsServedOrBusy(t, clientsAsk(t, fmt.Sprint("192.0.2.", i), serve.URL+"/mcp", clientsDense()))
		})
	}
	callers.Wait()
	clientsWant(t, clientsAsk(t, "", serve.URL+"/mcp", clientsDense()), "200")
}

func TestHugeLinesOnStdio(t *testing.T) {
	t.Parallel()
	cmd := capped(t).Command("serve", "--stdio", "--role", "api")
	in, answers := testbed.Must(cmd.StdinPipe()), bufio.NewScanner(testbed.Must(cmd.StdoutPipe()))
	testbed.Check(cmd.Start())
	mebibyte := []byte(strings.Repeat("[", 1<<20))
	for range 600 {
		if _, err := in.Write(mebibyte); err != nil {
			t.Fatal(err, cmd.Wait())
		}
	}
	for _, step := range [][2]string{{"", "larger than 256 KiB"}, {clientsNested(100_000), "more than 128 deep"}, {clientsDense(), `"result"`}} {
		testbed.Must(io.WriteString(in, step[0]+"\n"))
		answers.Scan()
		clientsWant(t, answers.Text(), `{"jsonrpc"`, step[1])
	}
	if err := cmp.Or(in.Close(), cmd.Wait()); err != nil {
		t.Error(err)
	}
}

// clientsHugeServer has 5,000 tools in five pages, with nearly all the values and bytes that a run may read.
// Most of the bytes are of a character that JSON and HTML both escape.
func clientsHugeServer(t *testing.T) *testbed.Server {
	server := testbed.NewServer(t)
	schema, description := `{"type":"object","default":[`+strings.Repeat("0,", 180)+`0]}`, strings.Repeat("&", 2700)
	server.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
		if r.Method != "tools/list" {
			return false
		}
		var params struct{ Cursor string }
		_ = json.Unmarshal(r.Params, &params) // the first page has none
		tools, next := make([]string, 1000), ""
		for i := range tools {
			tools[i] = fmt.Sprintf(`{"name":"tide_%d_%d","description":"%s","inputSchema":%s}`, len(params.Cursor), i, description, schema)
		}
		if len(params.Cursor) < 4 {
			next = `,"nextCursor":"` + params.Cursor + `x"`
		}
		testbed.WriteJSON(w, http.StatusOK, r.Result(`{"tools":[`+strings.Join(tools, ",")+`]`+next+`}`))
		return true
	})
	return server
}

func TestManyExpensiveRequestsAtOnce(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	lookout := capped(t)
	lookout.Run("track", clientsHugeServer(t).URL, "--name", "acme/huge", "--public")
	lookout.Run("run", "acme/huge")
	lookout.Run("approve", "acme/huge")
	lookout.Run("run", "acme/huge") // so that the bundle has the baseline too
	serve := lookout.Serve("--role", "api", "--rate-limit", "0", "--trusted-proxy", "127.0.0.1/32")
	requests := [][2]string{
		{"/api/v1/bundle?target=acme/huge"}, {"/api/v1/report?target=acme/huge"}, {"/servers/acme/huge"},
		{"/mcp", clientsCall("get_mcp_report", `{"target":"acme/huge","tool":"#4999"}`)}, {"/api/v1/search?query=tide"},
	}
	var callers sync.WaitGroup
	for i := range 20 * len(requests) {
		callers.Go(func() {
			request := requests[i%len(requests)]
			clientsServedOrBusy(t, clientsAsk(t, fmt.Sprint("192.0.2.", i/2), serve.URL+request[0], request[1]))
		})
	}
	clientsWant(t, clientsAsk(t, "198.51.100.1", serve.URL+"/mcp", clientsCall("check_mcps", `{"targets":["acme/huge"]}`)), "200", "5000 tools")
	clientsWant(t, clientsAsk(t, "198.51.100.1", serve.URL+"/log/checkpoint", ""), "200")
	callers.Wait()
	for _, request := range requests {
		if answer := clientsAsk(t, "198.51.100.1", serve.URL+request[0], request[1]); !clientsServedOrBusy(t, answer) {
			t.Errorf("%s alone: %s", request[0], answer)
		}
	}
}
