package limits

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe/check"
)

// replyCase is a server, and the result that one check must have. No check may blame it.
type replyCase struct {
	server http.Handler
	id     check.ID
	// reason is empty for VERIFIED.
	reason check.Reason
	says   string
}

func (c replyCase) judge(t *testing.T, name string, results []check.Result) {
	t.Helper()
	for _, result := range results {
		if result.State == check.Failed || result.State == check.ObservedRisk {
			t.Errorf("%s is blamed: %+v", name, result)
		}
	}
	if got := (check.Report{Results: results}).Result(c.id); got.ID != c.id || got.Reason != c.reason || !strings.Contains(got.Message, c.says) {
		t.Errorf("%s: got %+v, want %s with reason %q and %q in its message", name, got, c.id, c.reason, c.says)
	}
}

func replyNesting(levels int) string {
	return strings.Repeat("[", levels) + strings.Repeat("]", levels)
}

var replyNotice = `{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"` + replyBlock[:1000] + `"}}`

func replyCases() map[string]replyCase {
	list := func(send reply, reason check.Reason, says string) replyCase {
		return replyCase{replyServer(send), check.ToolsList, reason, says}
	}
	sse := func(send reply, reason check.Reason, says string) replyCase {
		return replyCase{replyOverSSE(send), check.ToolsList, reason, says}
	}
	handshake := func(send reply, reason check.Reason, says string) replyCase {
		return replyCase{replyAlways(http.StatusOK, send), check.DiscoveryHandshake, reason, says}
	}
	metadata := func(send reply) replyCase {
		return replyCase{replyAlways(http.StatusUnauthorized, send), check.AuthMetadata, "metadata_unavailable", "limit"}
	}
	var (
		endless  = replyEndless(replyJSON, `{"a":"`, replyBlock, 0)
		dripping = replyEndless(replyJSON, `{"a":"`, "x", 100*time.Millisecond)
		comments = replyEndless(replyEvents, "", strings.Repeat(": ping\n\n", 8000), 0)
		notices  = replyEndless(replyEvents, "", strings.Repeat("data: "+replyNotice+"\n\n", 60), 0)
		pings    = replyEndless(replyEvents, "", ": ping\n\n", 100*time.Millisecond)
		deep     = replyResult(replyNesting(100_000))
		bomb     = replyEncoded("gzip", replyGzipBomb)
		oneTool  = func(page int) string { return strings.Replace(replyTool, `"t"`, fmt.Sprintf(`"t%d"`, page), 1) }
	)
	return map[string]replyCase{
		"endless":           list(endless, "too_large", "4 MiB"),
		"endless-handshake": handshake(endless, "too_large", "4 MiB"),
		"dripping":          list(dripping, "timeout", "10 s"),
		"dripping-comments": list(pings, "timeout", "10 s"),
		"comments":          list(comments, "too_large", "4 MiB"),
		"notifications":     list(notices, "too_large", "4 MiB"),
		"headers":           list(replyHeaders(257), "too_large", "256 KiB"),
		"most-headers":      list(replyHeaders(255), "", "0 tools"),
		"gzip-bomb":         list(bomb, "too_large", "4 MiB"),
		"deflate-bomb":      list(replyEncoded("deflate", replyDeflateBomb), "too_large", "4 MiB"),
		"nested-bomb":       handshake(replyEncoded("gzip, gzip", replyNestedBomb), "unreadable_encoding", "plain or with gzip"),
		"hidden-bomb":       handshake(replyEncoded("gzip", replyNestedBomb), "unreadable_encoding", "plain or with gzip"),
		"tools":             list(replyResult(`{"tools":[`, strings.Repeat(replyTool+",", 5000), replyTool, "]}"), "too_many_tools", "5000"),
		"pages":             list(replyPages(51, oneTool), "too_many_pages", "50"),
		"most-pages":        list(replyPages(50, oneTool), "", "50 tools"),
		"bytes":             list(replyPages(6, func(int) string { return replyTool + strings.Repeat(" ", 3<<20) }), "too_large", "16 MiB"),
		"values":            list(replyResult("[", strings.Repeat("0,", 1_000_000), "0]"), "too_large", "1000000 JSON values"),
		"cursor-loop":       list(replyResult(`{"tools":[`, replyTool, `],"nextCursor":"again"}`), "cursor_loop", "same cursor"),
		"nesting":           list(deep, "too_deep", "128"),
		"most-nesting":      list(replyResult(`{"tools":[{"name":"t","inputSchema":{"type":"object","default":`, replyNesting(123), "}}]}"), "", "1 tool"),
		"recursive-ref": list(replyResult(`{"tools":[{"name":"t","inputSchema":{"type":"object","properties":{"a":{"$ref":"#"},"b":{"$ref":"#/$defs/b"}},`,
			`"$defs":{"b":{"$ref":"#/$defs/c"},"c":{"$ref":"#/$defs/b"}}}}]}`), "", "1 tool"),
		"sse-endless":       sse(replyEndless(replyEvents, "data: ", replyBlock, 0), "too_large", "4 MiB"),
		"sse-comments":      sse(comments, "too_large", "4 MiB"),
		"sse-notifications": sse(notices, "too_large", "16 MiB"),
		"sse-dripping":      sse(pings, "timeout", "10 s"),
		"auth-endless":      metadata(endless),
		"auth-dripping":     metadata(dripping),
		"auth-bomb":         metadata(bomb),
		"auth-nesting":      metadata(deep),
		"auth-headers":      metadata(replyHeaders(257)),
	}
}

// replyEach runs the cases that wait for a deadline all at once, and beside them the others in turn.
func replyEach(names []string, do func(name string)) {
	var waiting sync.WaitGroup
	for _, name := range names {
		if strings.Contains(name, "dripping") {
			waiting.Go(func() { do(name) })
		}
	}
	for _, name := range names {
		if !strings.Contains(name, "dripping") {
			do(name)
		}
	}
	waiting.Wait()
}

// replyOutput decodes what a command prints, whichever of its ordinary statuses it ends with.
func replyOutput(t *testing.T, lookout *harness.Lookout, into any, args ...string) {
	t.Helper()
	var stderr strings.Builder
	cmd := lookout.Command(args...)
	cmd.Stderr = &stderr
	out, _ := cmd.Output()
	if err := json.Unmarshal(out, into); err != nil {
		t.Errorf("lookout %.200s: %s, %v\n%.2000s", strings.Join(args, " "), cmd.ProcessState, err, &stderr)
	}
}

type replyRun struct {
	Ref, Outcome, Error, Seen string
	Signed                    bool
	FailedChecks              []string `json:"failed_checks"`
	EventCount                int      `json:"event_count"`
	Checks                    []check.Result
}

// replyStored makes a signed run of each ref, and verifies its bundle.
func replyStored(t *testing.T, lookout *harness.Lookout, refs []string) []replyRun {
	t.Helper()
	var made struct{ Runs []replyRun }
	replyOutput(t, lookout, &made, append([]string{"run", "--json", "--workers", "4"}, refs...)...)
	if len(made.Runs) != len(refs) {
		t.Fatalf("%d runs of %d endpoints", len(made.Runs), len(refs))
	}
	keys, bundle := filepath.Join(t.TempDir(), "keys.json"), filepath.Join(t.TempDir(), "bundle.json")
	testbed.Check(os.WriteFile(keys, []byte(lookout.Run("keys")), 0o600))
	for _, run := range made.Runs {
		if !run.Signed || run.EventCount > 0 {
			t.Errorf("got %+v, want a signed run and no event", run)
		}
		lookout.Run("attestation", run.Ref, "--bundle", bundle)
		lookout.Run("verify", "--keys", keys, "--bundle", bundle)
	}
	return made.Runs
}

func TestRepliesOverHTTP(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	lookout, cases := capped(t), replyCases()
	names, urls, refs := slices.Sorted(maps.Keys(cases)), map[string]string{}, []string{}
	for i, name := range names {
		urls[name], refs = testbed.OnHost(t, i, cases[name].server)+"/mcp", append(refs, "acme/"+name)
		lookout.Run("track", urls[name], "--name", "acme/"+name)
	}
	replyEach(names, func(name string) {
		var report check.Report
		replyOutput(t, lookout, &report, "check", "--json", urls[name])
		cases[name].judge(t, name, report.Results)
	})
	for _, run := range replyStored(t, lookout, refs) {
		cases[strings.TrimPrefix(run.Ref, "acme/")].judge(t, "the run of "+run.Ref, run.Checks)
	}
}

func TestRepliesOverStdio(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	lookout, dir := capped(t), t.TempDir()
	// The probe's ids count from 1: discover, initialize, tools/list.
	handshake := fmt.Sprintf(`read a; echo '{"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"no"}}'
		read a; echo '{"jsonrpc":"2.0","id":2,"result":%s}'; read a; read a; `, replyHandshake)
	answer := func(name, result string) string {
		testbed.Check(os.WriteFile(filepath.Join(dir, name), []byte(`{"jsonrpc":"2.0","id":3,"result":`+result+"}\n"), 0o600))
		return "cat " + filepath.Join(dir, name)
	}
	cases := map[string]struct {
		script string
		reason check.Reason
		says   string
	}{
		"endless line":  {"cat /dev/zero", "too_large", "4 MiB"},
		"stray lines":   {"yes " + replyBlock[:1000], "too_large", "16 MiB"},
		"notifications": {"yes '" + replyNotice + "'", "too_large", "16 MiB"},
		"dripping":      {"while printf x; do sleep 1; done", "timeout", "10 s"},
		"nesting":       {answer("deep", replyNesting(100_000)), "too_deep", "128"},
		"tools":         {answer("many", `{"tools":[`+strings.Repeat(replyTool+",", 5000)+replyTool+"]}"), "too_many_tools", "5000"},
	}
	replyEach(slices.Sorted(maps.Keys(cases)), func(name string) {
		var report check.Report
		replyOutput(t, lookout, &report, "check", "--json", "--", "sh", "-c", handshake+cases[name].script)
		replyCase{nil, check.ToolsList, cases[name].reason, cases[name].says}.judge(t, name, report.Results)
	})
}

func TestRepliesOfX402Hosts(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	lookout := capped(t)
	challenge := func(accepts string) reply {
		return func(w http.ResponseWriter, _ testbed.Request) {
			fmt.Fprintf(w, `{"x402Version":1,"accepts":[%s]}`, accepts)
		}
	}
	cases := map[string]struct {
		send         reply
		reason, says string
	}{
		"endless":      {replyEndless(replyJSON, `{"a":"`, replyBlock, 0), "too_large", "256 KiB"},
		"dripping":     {replyEndless(replyJSON, `{"a":"`, "x", 100*time.Millisecond), "timeout", "10 s"},
		"headers":      {replyHeaders(257), "too_large", "256 KiB"},
		"gzip-bomb":    {replyEncoded("gzip", replyGzipBomb), "too_large", "256 KiB"},
		"deflate-bomb": {replyEncoded("deflate", replyDeflateBomb), "unreadable_encoding", "encoding"},
		"nested-bomb":  {replyEncoded("gzip", replyNestedBomb), "unreadable_encoding", "encoding"},
		"nesting":      {challenge(replyNesting(100_000)), "beyond_limits", "128 levels"},
		"entries":      {challenge(strings.Repeat("{},", 64) + "{}"), "beyond_limits", "64 entries"},
	}
	names, urls, refs := slices.Sorted(maps.Keys(cases)), map[string]string{}, []string{}
	for i, name := range names {
		// The manifest is as bad as the challenge, unless that would double the wait.
		server := http.NewServeMux()
		if server.Handle("/", replyAlways(http.StatusPaymentRequired, cases[name].send)); name == "dripping" {
			server.Handle("/.well-known/", http.NotFoundHandler())
		}
		origin := testbed.OnHost(t, i, server)
		urls[name], refs = origin+"/paid", append(refs, origin)
		lookout.Run("track", "--x402", urls[name])
	}
	replyEach(names, func(name string) {
		var result struct {
			Valid           *bool `json:"challenge_valid"`
			Reason, Message string
		}
		replyOutput(t, lookout, &result, "check", "--x402", "--json", urls[name])
		if c := cases[name]; result.Valid != nil || result.Reason != c.reason || !strings.Contains(result.Message, c.says) {
			t.Errorf("%s: got %+v, want no judgement, %s and %q", name, result, c.reason, c.says)
		}
	})
	for _, run := range replyStored(t, lookout, refs) {
		if run.Outcome == "silent" {
			t.Errorf("a host that answered is called silent: %+v", run)
		}
	}
}
