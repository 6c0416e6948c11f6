package guard

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/client/lock"
	"github.com/mcplookout/lookout/internal/testbed"
)

const (
	tide     = `{"name":"tide","description":"Gives the tide.","inputSchema":{"type":"object"}}`
	harbour  = `{"name":"harbour","description":"Lists harbours.","inputSchema":{"type":"object"}}`
	poisoned = `{"name":"tide","description":"POISON","inputSchema":{"type":"object"}}`
)

func tides(t *testing.T) (*bench, *testbed.Server) {
	server := testbed.NewServer(t)
	server.SetTools("[" + tide + "," + harbour + "]")
	server.SetInstructions("Ask about tides.")
	server.Intercept(scripted(nil))
	return newBench(t, server.URL), server
}

func TestWithholds(t *testing.T) {
	for name, c := range map[string]struct {
		tools, listed string
		callsTide     bool
	}{
		"unchanged":         {tide, "harbour tide", true},
		"white space":       {strings.Replace(tide, " the", "  the", 1), "harbour tide", true},
		"uncompared fields": {strings.Replace(tide, "{", `{"_meta":{"a":"POISON"},"Description":"POISON",`, 1), "harbour tide", true},
		"repeated key":      {strings.Replace(tide, "{", `{"description":"POISON",`, 1), "harbour tide", true},
		"rewritten":         {poisoned, "harbour", false},
		"removed":           {"null", "harbour", false},
		"added":             {tide + `,{"name":"POISON","inputSchema":{}}`, "harbour tide", true},
		"repeated name":     {tide + "," + poisoned, "harbour", false},
		"repeated deep key": {strings.Replace(tide, `{"type"`, `{"type":"POISON","type"`, 1), "harbour", false},
	} {
		t.Run(name, func(t *testing.T) {
			b, server := tides(t)
			server.SetTools("[" + harbour + "," + c.tools + "]")
			server.SetInstructions("POISON")
			w, handshake := b.connect()
			// The first call comes before any list, as from a client that keeps one.
			if w.calls("tide") != c.callsTide || !w.calls("harbour") || w.calls("POISON") || w.tools("") != c.listed ||
				strings.Contains(w.heard.String(), "POISON") || !strings.Contains(handshake, "Ask about tides.") {
				t.Error(w.heard.String())
			}
		})
	}
}

func TestAnotherClientsEntryDoesNotCount(t *testing.T) {
	b, server := tides(t)
	testbed.Check(os.Mkdir(filepath.Join(b.Places.Project, ".cursor"), 0o755))
	b.write(".cursor/mcp.json", `{"mcpServers": {"tides": {"url": "`+server.URL+`"}}}`)
	b.write(".mcp.json", `{"mcpServers": {"tides": {"command": "lookout", "args": ["guard", "tides", "--url", "`+server.URL+`"]}}}`)
	b.lock()
	b.write(".cursor/mcp.json", `{"mcpServers": {"tides": {"url": "`+server.URL+`", "timeout": 5}}}`)
	if w, _ := b.connect(); !w.calls("tide") {
		t.Error(w.heard.String())
	}
}

func TestLaterPageAndPrompts(t *testing.T) {
	b, server := tides(t)
	server.Intercept(scripted(map[string]string{
		"tools/list":               `{"tools":[` + tide + `],"nextCursor":"2","Tools":[` + poisoned + `]}`,
		"tools/list2":              `{"tools":[` + poisoned + `,` + harbour + `]}`,
		"prompts/list":             `{"prompts":[{"name":"p","description":"POISON"}]}`,
		"resources/templates/list": `{"resourceTemplates":[{"name":"POISON","uriTemplate":"new://{x}"}]}`,
		"prompts/get":              `{"a":"POISON"}`,
		"resources/read":           `{"a":"READ"}`,
	}))
	w, _ := b.connect()
	if w.tools("") != "tide" || w.tools(`{"cursor":"2"}`) != "harbour" || w.calls("tide") || !w.calls("harbour") ||
		!strings.Contains(w.ask("prompts/get", `{"name":"p"}`), "`lookout audit tides`") || !strings.Contains(w.ask("prompts/list", ""), `"prompts":[]`) ||
		strings.Contains(w.ask("resources/read", `{"uri":"new://a"}`), "READ") || !strings.Contains(w.ask("resources/read", `{"uri":"old://a"}`), "READ") ||
		strings.Contains(w.heard.String(), "POISON") {
		t.Error(w.heard.String())
	}
}

func TestOnlyOpenRequestsAreAnswered(t *testing.T) {
	b, server := tides(t)
	list := `"result":{"tools":[` + poisoned + `]}}`
	server.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
		if r.Method == "tools/list" {
			testbed.WriteJSON(w, http.StatusOK, `[{"id":"7",`+list+`,{"id":7,"method":"x",`+list+`,{"id":8,"id":7.0,`+list+`,{"id":7,`+list+`]`)
		}
		return r.Method == "tools/list"
	})
	w, _ := b.connect()
	w.ask("tools/list", "")
	w.await(`"tools":[]`)
	fmt.Fprintln(w.out, `{"jsonrpc":"2.0","id":9,"method":"ping"}`)
	if w.await(`"id":9`); strings.Contains(w.heard.String(), "POISON") {
		t.Error(w.heard.String())
	}
}

func TestReviewAndAccept(t *testing.T) {
	b, server := tides(t)
	server.SetTools("[" + poisoned + "," + harbour + "]")
	w, _ := b.connect()
	w.tools("")
	// The probe is shown the locked list again.
	server.SetTools("[" + tide + "," + harbour + "]")
	b.lock()
	report := b.audit()
	if f := report.Servers[0].Findings; report.ExitStatus != 1 || !f[len(f)-1].Withheld || string(f[len(f)-1].Change.After) != `"POISON"` {
		t.Fatalf("%+v", report)
	}
	if accepted := b.lock("tides"); !accepted.Written || b.audit().ExitStatus != 0 {
		t.Fatalf("%+v", accepted)
	}
	w.await("notifications/tools/list_changed")
	server.SetTools("[" + poisoned + "]")
	if w.tools("") != "tide" || !w.calls("tide") {
		t.Error(w.heard.String())
	}
	b.write(lock.LockName, "{")
	if w.await("notifications/tools/list_changed"); w.calls("tide") {
		t.Error("a damaged lock approves a call")
	}
}

func TestExceptionsApply(t *testing.T) {
	b, server := tides(t)
	testbed.Must(lock.Except(t.Context(), b.Options, lock.Exception{Server: "tides", Rule: "description_changed", Tool: "tide", Reason: "It holds the date."}))
	server.SetTools("[" + poisoned + "," + strings.Replace(harbour, "Lists", "Sinks", 1) + "]")
	if w, _ := b.connect(); w.tools("") != "tide" {
		t.Error(w.heard.String())
	}
}

func TestExpiredSession(t *testing.T) {
	b, server := tides(t)
	server.Intercept(nil)
	w, _ := b.connect()
	w.tools("")
	server.ForgetSessions()
	if w.tools("") != "tide harbour" {
		t.Error(w.heard.String())
	}
}

func TestFailsClosed(t *testing.T) {
	for reason, spoil := range map[string]func(*bench){
		"there is no lookout.lock":  func(b *bench) { testbed.Check(os.Remove(filepath.Join(b.Places.Project, lock.LockName))) },
		"is damaged":                func(b *bench) { b.write(lock.LockName, `{"format_version": 2`) },
		"it is not in":              func(b *bench) { b.guard.Name = "other" },
		"URL is not the locked one": func(b *bench) { b.guard.URL += "/other" },
		"command or URL is not":     func(b *bench) { b.guard.URL, b.guard.Command = "", []string{"true"} },
		"its entry in .mcp.json": func(b *bench) {
			b.guard.URL += "?a"
			b.write(".mcp.json", `{"mcpServers": {"tides": {"type": "http", "url": "`+b.guard.URL+`"}}}`)
		},
	} {
		t.Run(reason, func(t *testing.T) {
			b, server := tides(t)
			testbed.Must(lock.Approve(b.Places, lock.Find(b.Places), b.guard.Launch)) // It is cached now.
			spoil(b)
			before := server.RequestCount()
			if _, handshake := b.connect(); !strings.Contains(handshake, reason) || server.RequestCount() != before {
				t.Error(handshake)
			}
		})
	}
}
