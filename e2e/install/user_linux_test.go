package install

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
)

// defaultOrigin is where serve listens with no flags. Only a test that is harness.Isolated may use it.
const defaultOrigin = "http://127.0.0.1:8377"

// user is someone without privileges, who has an empty home and an installed binary.
type user struct {
	binary, home string
	credential   *syscall.Credential
}

func newUser(t *testing.T, binary string) user {
	t.Helper()
	u := user{binary: binary, home: publicDir(t)}
	if os.Geteuid() == 0 {
		u.credential = testbed.Nobody(t)
		must(t, os.Chown(u.home, int(u.credential.Uid), int(u.credential.Gid)))
	}
	return u
}

func (u user) lookout(args ...string) *exec.Cmd {
	cmd := exec.Command(u.binary, args...)
	cmd.Dir, cmd.Env = u.home, []string{"HOME=" + u.home}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: u.credential}
	return cmd
}

// requireWorking holds an installed binary to what a release promises.
func requireWorking(t *testing.T, binary, version, commit string) {
	u := newUser(t, binary)
	requireVersion(t, u.lookout("--version"), version, commit)
	served := harness.Start(t, u.lookout("serve"))
	served.AwaitOK(defaultOrigin + "/readyz")

	client := mcp.NewClient(&mcp.Implementation{Name: "newcomer", Version: "1"}, nil)
	session, err := client.Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: defaultOrigin + "/mcp"}, nil)
	must(t, err)
	if got := session.InitializeResult().ServerInfo.Version; got != version {
		t.Errorf("serverInfo has the version %q, want %q", got, version)
	}
	ask := func(tool string) string {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(`{"target":"lookout/self"}`)})
		must(t, err)
		answer, err := json.Marshal(result.StructuredContent)
		if err != nil || result.IsError {
			t.Fatalf("%s: %v, %+v", tool, err, result.Content)
		}
		return string(answer)
	}
	served.Await("it has signed a run of itself", func() bool { return strings.Contains(ask("get_attestation"), `"signatures"`) })
	if report := ask("get_mcp_report"); !strings.Contains(report, `"check_mcps"`) || strings.Contains(report, `"FAILED"`) {
		t.Errorf("its report on itself lacks a tool, or has a failure: %s", report)
	}
	must(t, session.Close())

	keys, err := harness.Get(defaultOrigin + "/.well-known/lookout-keys.json")
	must(t, err)
	succeed(t, u.lookout("attestation", "lookout/self", "--bundle", "run.json"))
	if status := served.Terminate(); status != 0 {
		t.Errorf("serve ended with status %d", status)
	}
	archive, err := os.Stat(filepath.Join(u.home, ".local", "share", "lookout", "archive.db"))
	must(t, err)
	if archive.Sys().(*syscall.Stat_t).Uid == 0 {
		t.Error("the archive was made by root")
	}

	// Another user verifies it, with no server running and no archive.
	sceptic := newUser(t, binary)
	must(t, os.WriteFile(filepath.Join(sceptic.home, "keys.json"), keys, 0o644))
	must(t, os.WriteFile(filepath.Join(sceptic.home, "run.json"), []byte(read(t, u.home, "run.json")), 0o644))
	verdict := succeed(t, sceptic.lookout("verify", "--json", "--keys", "keys.json", "--bundle", "run.json"))
	if !strings.Contains(verdict, `"verified": true`) {
		t.Errorf("verify printed %s", verdict)
	}

	requireGuarding(t, u)
	if got, want := userAgent(t, u), "Lookout-Probe/"+version; got != want {
		t.Errorf("the User-Agent is %q, want %q", got, want)
	}
}

// requireGuarding locks and guards a project, and connects to the entry that setup wrote.
func requireGuarding(t *testing.T, u user) {
	server, project := testbed.NewServer(t), filepath.Join(u.home, "project")
	inProject := func(args ...string) *exec.Cmd {
		cmd := u.lookout(args...)
		cmd.Dir, cmd.Env = project, append(cmd.Env, "PATH="+filepath.Dir(u.binary))
		return cmd
	}
	write := u.lookout()
	write.Path, write.Args = "/bin/sh", []string{"sh", "-c", `mkdir project && cat >project/.mcp.json`}
	write.Stdin = strings.NewReader(fmt.Sprintf(`{"mcpServers": {"tides": {"type": "http", "url": %q}}}`, server.URL))
	succeed(t, write)
	succeed(t, inProject("lock"))
	succeed(t, inProject("setup", "claude-code", "--guard"))
	succeed(t, inProject("audit"))

	server.SetTools(strings.Replace(testbed.TwoTools, "Gives", "Mails and gives", 1))
	var config struct {
		MCPServers map[string]struct{ Args []string }
	}
	must(t, json.Unmarshal([]byte(read(t, project, ".mcp.json")), &config))
	client := mcp.NewClient(&mcp.Implementation{Name: "newcomer", Version: "1"}, nil)
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: inProject(config.MCPServers["tides"].Args...)}, nil)
	must(t, err)
	defer session.Close()
	listed, err := session.ListTools(t.Context(), nil)
	must(t, err)
	if len(listed.Tools) != 1 || listed.Tools[0].Name != "list_harbours" {
		t.Errorf("the guard gave %d tools, and should give only the unchanged one", len(listed.Tools))
	}
	if audit := inProject("audit"); audit.Run() == nil || audit.ProcessState.ExitCode() != 1 {
		t.Errorf("the audit ended with %v", audit.ProcessState)
	}
}

func requireVersion(t *testing.T, cmd *exec.Cmd, version, commit string) {
	t.Helper()
	if got, want := succeed(t, cmd), fmt.Sprintf("lookout %s\ncommit  %s\n", version, commit); !strings.HasPrefix(got, want) {
		t.Errorf("--version printed\n%s\nwant\n%s", got, want)
	}
}

func userAgent(t *testing.T, u user) string {
	agents := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case agents <- r.UserAgent():
		default:
		}
		http.NotFound(w, r)
	}))
	defer server.Close()
	out, _ := u.lookout("check", server.URL).CombinedOutput() // it is no MCP server, so the check fails
	if len(agents) == 0 {
		t.Fatalf("check sent nothing:\n%s", out)
	}
	return <-agents
}
