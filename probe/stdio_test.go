package probe_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe"
	"github.com/mcplookout/lookout/probe/check"
	"github.com/mcplookout/lookout/probe/observation"
)

const serverFlag = "-test-server"

// TestMain lets the test binary stand in as a server.
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == serverFlag {
		serve(os.Args[2], os.Args[3:])
		return
	}
	m.Run()
}

func command(kind string, args ...string) []string {
	return append([]string{os.Args[0], serverFlag, kind}, args...)
}

func serve(kind string, args []string) { //nolint:gocyclo // one case for each kind of server
	switch kind {
	case "slow sdk":
		time.Sleep(1500 * time.Millisecond)
		fallthrough
	case "sdk":
		_ = sdkServer().Run(context.Background(), &mcp.StdioTransport{})
		return
	case "http":
		s := testbed.StartServer()
		s.SetTools(args[0])
		fmt.Println(s.URL)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	case "exits":
		os.Exit(3)
	case "floods":
		for _, err := fmt.Print("{"); err == nil; _, err = fmt.Print(strings.Repeat("x", 64<<10)) {
			continue
		}
	case "noisy":
		fmt.Print("Starting up...\n\n[info] ready\n")
		fmt.Fprint(os.Stderr, strings.Repeat("log line\n", 50_000))
	case "child", "stubborn":
		// Both hold a connection to the test, which closes when they die.
		signal.Ignore(syscall.SIGTERM)
		conn, err := net.Dial("tcp", args[0])
		if err != nil {
			os.Exit(1)
		}
		defer func() { _, _ = io.Copy(io.Discard, conn) }()
		if kind == "child" {
			fmt.Println("connected")
			return
		}
		child := exec.Command(os.Args[0], serverFlag, "child", args[0])
		out, _ := child.StdoutPipe()
		_ = child.Start()
		_, _ = out.Read(make([]byte, 1))
	}

	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var r testbed.Request
		_ = json.Unmarshal(lines.Bytes(), &r)
		if kind == "headers" && r.ID != nil {
			fmt.Print("Content-Length: 4000\r\n\r\n")
		}
		switch {
		case kind == "frames":
			answer := r.Error(-32601, "no")
			fmt.Printf(args[0], len(answer), answer)
		case r.Method == "server/discover" && kind == "dies":
			return
		case r.Method == "server/discover" && kind == "ignores":
		case kind == "null ids" && (r.ID == nil || r.Method == "server/discover"):
			fmt.Println(`{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"Invalid request"}}`)
		case r.Method == "initialize":
			instructions := []byte(`""`)
			if kind == "tells" {
				instructions, _ = json.Marshal(strings.Join(append(os.Environ(), args...), "\n"))
			}
			fmt.Print(r.Result(`{"protocolVersion":"2024-11-05",`+legacyFields+`,"instructions":`+string(instructions)+`}`), "\r\n")
		case r.Method == "tools/list":
			fmt.Println(r.Result(`{"tools":` + strings.ReplaceAll(testbed.TwoTools, "\n", "") + `}`))
		case r.ID != nil:
			fmt.Println(r.Error(-32601, "no"))
		}
	}
}

func TestGoSDKOverStdio(t *testing.T) {
	o := look(t, probe.Options{Command: command("sdk")}).readsSDKServer(observation.Stdio, "2026-07-28")
	for _, id := range []check.ID{check.Reachability, check.TLSCertificate, check.RedirectPolicy, check.AuthMetadata} {
		o.want(id, "not_applicable")
	}
}

func TestASlowStartDoesNotChooseTheRevision(t *testing.T) {
	o := look(t, probe.Options{Command: command("slow sdk"), Budget: probe.Budget{Discover: 500 * time.Millisecond}}).readsSDKServer(observation.Stdio, "2026-07-28")
	if first := o.seen.Exchanges[0]; first.Failure != observation.Timeout {
		t.Errorf("the first discover was not given up: %+v", first)
	}
}

func TestStdioServers(t *testing.T) {
	for kind, note := range map[string]string{"plain": "", "noisy": "stray_output", "headers": "stray_output", "dies": "exited_on_discover", "ignores": "", "null ids": ""} {
		t.Run(kind, func(t *testing.T) {
			opts := probe.Options{Command: command(kind)}
			if kind == "ignores" {
				opts.Budget.Discover = 50 * time.Millisecond
			}
			look(t, opts).readsTwoTools().want(check.ErrorTaxonomy, "").notes(strings.Fields(note)...)
		})
	}
}

func TestStdioServersThatDoNotAnswer(t *testing.T) {
	look(t, probe.Options{Command: command("exits")}).blameless().want(check.DiscoveryHandshake, "process_exited").says(check.DiscoveryHandshake, "exit status 3")
	look(t, probe.Options{Command: command("floods")}).blameless().want(check.DiscoveryHandshake, "too_large")
}

func TestContentLengthFramingIsNamed(t *testing.T) {
	for _, layout := range []string{"Content-Length: %d\r\n\r\n%s", "content-length: %d\nContent-Type: application/json\n\n%s"} {
		look(t, probe.Options{Command: command("frames", layout)}).blameless().notes().
			want(check.DiscoveryHandshake, "content_length_framing").says(check.ToolsList, "one line of JSON")
	}
}

func TestStdioGetsNoShellAndAMinimalEnvironment(t *testing.T) {
	t.Setenv("LOOKOUT_TEST_PRIVATE", "inherited")
	o := look(t, probe.Options{Command: command("tells", "$HOME; two words"), Env: []string{"REGION=north", "API_TOKEN=token-1234567"}})
	told := o.List.Instructions()
	for text, want := range map[string]bool{"inherited": false, "token-1234567": false, "API_TOKEN=REDACTED": true, "REGION=north": true, "PATH=": true, "$HOME; two words": true} {
		if strings.Contains(told, text) != want {
			t.Errorf("%q present: want %v in %q", text, want, told)
		}
	}
	if strings.Contains(string(o.encoded()), "two words") {
		t.Error("the arguments are recorded")
	}
}

func TestStdioLeavesNoProcess(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	look(t, probe.Options{Command: command("stubborn", listener.Addr().String()), Budget: probe.Budget{Close: 50 * time.Millisecond}}).readsTwoTools()
	for range 2 {
		conn, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		if _, err := conn.Read(make([]byte, 1)); os.IsTimeout(err) {
			t.Error("a process is still running")
		}
		_ = conn.Close()
	}
}
