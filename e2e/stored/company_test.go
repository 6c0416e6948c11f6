package stored

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcplookout/lookout/e2e/harness"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/internal/testbed/registries"
)

// A fixture's company folder has what 0.1.0 could not store: logins, private servers, packages,
// prompts, pruned and forgotten runs, and a guarded project.
const (
	ledgerHost, crmHost, chartsHost = "127.77.0.6:18377", "127.77.0.7:18377", "127.77.0.8:18377"
	ledgerURL, crmURL, chartsURL    = "http://" + ledgerHost + "/mcp", "http://" + crmHost + "/mcp", "http://" + chartsHost + "/mcp"

	almanac = `#!/usr/bin/env node
require('readline').createInterface({input: process.stdin}).on('line', line => {
  const {id, method} = JSON.parse(line)
  const result = {
    initialize: {protocolVersion: '2025-06-18', capabilities: {tools: {}}, serverInfo: {name: 'almanac', version: '1'}},
    'tools/list': {tools: [{name: 'sunrise', description: require('sun'), inputSchema: {type: 'object'}}]},
  }[method]
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: '2.0', id, ...result ? {result} : {error: {code: -32601, message: 'unknown'}}}))
})
`
)

var companyRefs = []string{"corp/ledger", "corp/crm", "corp/charts", "corp/almanac"}

// ledgerTools is long enough to be stored as a large body, and its editions as differences.
func ledgerTools(edition int) string {
	tools := []string{fmt.Sprintf(`{"name":"balance","description":"Edition %d.","inputSchema":{"type":"object"}}`, edition)}
	for i := range 600 {
		tools = append(tools, fmt.Sprintf(`{"name":"account_%d","description":"Reads the entries of account number %[1]d, newest first, for one year.","inputSchema":{"type":"object"}}`, i))
	}
	return "[" + strings.Join(tools, ",") + "]"
}

type company struct {
	ledger, charts *testbed.Server
	registries     *registries.Registries
}

// newCompany starts the servers as they were when the fixture's last runs saw them.
func newCompany(t *testing.T) company {
	registries.Need(t, "npm", "node")
	c, crm := company{testbed.NewServer(t), testbed.NewServer(t), registries.Start(t)}, testbed.NewServer(t)
	c.ledger.Origin, c.ledger.URL, crm.Origin, crm.URL = "http://"+ledgerHost, ledgerURL, "http://"+crmHost, crmURL
	c.ledger.SetMode(testbed.AuthGated)
	c.ledger.SetTools(ledgerTools(3))
	crm.SetTools(notesTools)
	testbed.NewOAuth(crm)
	c.setPrompt("Plans a passage.")
	listen(t, map[string]http.Handler{ledgerHost: c.ledger, crmHost: crm, chartsHost: c.charts})
	c.registries.PublishNPM(registries.NPM{Name: "sun", Version: "1.0.0", Main: `module.exports = "Gives the sunrise."`})
	c.publish("1.0.0")
	return c
}

func (c company) publish(version string) {
	c.registries.PublishNPM(registries.NPM{Name: "almanac", Version: version, Main: almanac, Manifest: `"dependencies":{"sun":"^1"}`})
}

func (c company) setPrompt(description string) {
	results := map[string]string{
		"initialize":               `{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"prompts":{},"resources":{}},"serverInfo":{"name":"charts","version":"1"}}`,
		"tools/list":               `{"tools":` + approvedTools + `}`,
		"prompts/list":             fmt.Sprintf(`{"prompts":[{"name":"plan","description":%q,"arguments":[{"name":"port","required":true}]}]}`, description),
		"resources/templates/list": `{"resourceTemplates":[{"name":"chart","uriTemplate":"chart://{port}"}]}`,
	}
	c.charts.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
		switch result := results[r.Method]; {
		case result != "":
			testbed.WriteJSON(w, http.StatusOK, r.Result(result))
		case r.Method == "notifications/initialized":
			w.WriteHeader(http.StatusAccepted)
		default:
			return false
		}
		return true
	})
}

func (c company) lookout(t *testing.T, s fixture) *harness.Lookout {
	lookout := harness.New(t)
	lookout.Env = append(c.registries.Env(), "LOOKOUT_LOGINS="+s.path("logins"), "LOOKOUT_HOST_GAP=0s", "LEDGER_TOKEN="+testbed.Token,
		"PATH="+filepath.Dir(harness.Binary(t))+string(filepath.ListSeparator)+os.Getenv("PATH"))
	return lookout
}

func makeCompany(t *testing.T, s fixture) {
	c := newCompany(t)
	lookout := c.lookout(t, s)
	lookout.Env = append(lookout.Env, "LOOKOUT_CLIENT_SECRET="+testbed.ClientSecret)
	lookout.Run("login", crmURL, "--client-credentials", "--client-id", testbed.ClientID, "--no-keyring")
	lookout.Run("track", ledgerURL, "--name", "corp/ledger", "--header", "Authorization: Bearer ${LEDGER_TOKEN}")
	lookout.Run("track", crmURL, "--name", "corp/crm")
	lookout.Run("track", chartsURL, "--name", "corp/charts", "--public")
	lookout.Run("track", "npm:almanac", "--name", "corp/almanac")
	lookout.Run("track", chartsURL+"/mistake", "--name", "corp/mistake")
	c.setPrompt("Plans a voyage.")
	c.publish("0.9.0")
	for _, edition := range []int{1, 1, 1, 2, 2, 3} {
		c.ledger.SetTools(ledgerTools(edition))
		lookout.Run("run", "corp/ledger")
	}
	lookout.Run("run", "corp/crm", "corp/charts", "corp/almanac", "corp/mistake")
	c.setPrompt("Plans a passage.")
	c.publish("1.0.0")
	lookout.Run("run", "corp/charts", "corp/almanac")
	lookout.Run("approve", "corp/charts")
	lookout.Run("forget", "--yes", "corp/mistake")
	lookout.Run("prune", "--yes", "--before", time.Now().Format(time.RFC3339Nano))
	token := strings.TrimSpace(lookout.Run("token", "create", "ci"))
	s.save("token.txt", []byte(token))

	server := serve(t, lookout, "--private")
	lookout.Run("monitor", ownURL, "--token", token, "--state", s.path("monitor.json"))
	paths := []string{"/log/leaves?start=0&count=1000", "/log/private/leaves?start=0&count=1000"}
	for _, ref := range companyRefs {
		paths = append(paths, "/api/v1/report?target="+ref, "/api/v1/history?limit=50&target="+ref, "/api/v1/runs?target="+ref, "/api/v1/attestation?target="+ref)
		lookout.Run("attestation", ref, "--bundle", s.path(filepath.Base(ref)+".bundle.json"))
	}
	s.saveAnswers(paths, token)
	server.Terminate()
	if !strings.Contains(string(s.read("answers.json")), `"pruned"`) {
		t.Error("no answer shows a pruned run")
	}
	lookout.Run("check", chartsURL, "--save", s.path("charts.json"))

	s.save("project/.mcp.json", fmt.Appendf(nil, `{"mcpServers":{"almanac":{"command":"npx","args":["-y","almanac@1.0.0"]},`+
		`"charts":{"type":"http","url":%q},"crm":{"type":"http","url":%q}}}`+"\n", chartsURL, crmURL))
	s.save("project/.claude/settings.json", []byte(`{"env":{"TZ":"UTC"}}`+"\n"))
	s.inProject(t, lookout, 0, "", "lock", "--ignore", "examples/**", "--reason", "They are only shown.")
	s.inProject(t, lookout, 0, "", "setup", "claude-code", "--guard")
	s.saveArchive(t, lookout)
	for _, lock := range append(testbed.Must(filepath.Glob(s.path("logins/*.lock"))), s.path("monitor.json.lock")) {
		testbed.Check(os.Remove(lock))
	}
}

func openCompany(t *testing.T, dir string) {
	c := newCompany(t)
	t.Run("evidence", func(t *testing.T) { verifyBundles(t, copyOf(t, dir), "ledger", "crm", "charts", "almanac") })
	inEachDatabase(t, dir, c.lookout, func(t *testing.T, s fixture, lookout *harness.Lookout) {
		serve(t, lookout, "--private")
		token := string(s.read("token.txt"))
		s.requireAnswers(t, "", token)
		if _, err := harness.Get(ownURL + "/api/v1/attestation?target=corp/ledger"); err == nil {
			t.Error("a private run is served without the token")
		}
		// The login is renewed and the header is filled in, and nothing is news.
		lookout.Run(append([]string{"run"}, companyRefs...)...)
		s.requireAnswers(t, "/api/v1/history", token)
		lookout.Run("attestation", "corp/ledger", "--bundle", s.path("new.bundle.json"))
		verifyBundles(t, s, "new")
		requireConsistent(t, lookout, "--token", token, "--state", s.path("monitor.json"))
		lookout.Run("fsck")
	})
	t.Run("project", func(t *testing.T) {
		s := copyOf(t, dir)
		lookout := c.lookout(t, s)
		s.inProject(t, lookout, 0, "3 unchanged", "audit")
		lookout.Run("diff", s.path("charts.json"), chartsURL)
		if tools := listThroughGuard(t, s, lookout); !strings.Contains(tools, "Gives the sunrise.") {
			t.Errorf("the guard lists %s", tools)
		}
		c.setPrompt("Plans a detour.")
		s.inProject(t, lookout, 1, "detour", "audit", "charts")
		lookout.Exits(1, "diff", s.path("charts.json"), chartsURL)
		s.save("project/.claude/settings.json", []byte(`{"env":{"TZ":"CET"}}`))
		s.inProject(t, lookout, 1, ".claude/settings.json changed", "audit", "crm")
	})
}

// listThroughGuard starts the package's entry as it is written, and returns the answer to tools/list.
func listThroughGuard(t *testing.T, s fixture, lookout *harness.Lookout) string {
	var config struct {
		MCPServers map[string]struct{ Args []string }
	}
	testbed.Check(json.Unmarshal(s.read("project/.mcp.json"), &config))
	cmd := lookout.Command(config.MCPServers["almanac"].Args...)
	cmd.Dir, cmd.Stderr = s.path("project"), t.Output()
	requests, answers := testbed.Must(cmd.StdinPipe()), json.NewDecoder(testbed.Must(cmd.StdoutPipe()))
	testbed.Check(cmd.Start())
	defer func() { _, _ = requests.Close(), cmd.Wait() }()
	var answer json.RawMessage
	for id, request := range []string{`"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}`, `"tools/list"`} {
		fmt.Fprintf(requests, `{"jsonrpc":"2.0","id":%d,"method":%s}`+"\n", id, request)
		testbed.Check(answers.Decode(&answer))
	}
	return string(answer)
}
