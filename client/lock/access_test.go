package lock

import (
	"fmt"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/testbed"
)

func sent(server *testbed.Server, text string) bool {
	return slices.ContainsFunc(server.Requests(), func(r testbed.Request) bool {
		return strings.Contains(fmt.Sprint(r.HTTP.URL, r.HTTP.Header, string(r.Body)), text)
	})
}

func TestHeadersAndVariablesNeedConsent(t *testing.T) {
	gated, other := testbed.NewServer(t), testbed.NewServer(t)
	gated.SetMode(testbed.AuthGated)
	b := newBench(t, fmt.Sprintf(`
		"gated": {"url": %q, "headers": {"Authorization": "Bearer ${TOKEN}", "X-Plain": "literal", "X-Unset": "${UNSET}"}},
		"other": {"url": "%s?tenant=${TENANT}"},
		"unset": {"url": "%[2]s?k=${UNSET}"}`, gated.URL, other.URL))
	b.env["TOKEN"], b.env["TENANT"] = testbed.Token, "acme"

	b.lock(2)
	b.audit(2)
	b.excuse("unset")
	if sent(gated, testbed.Token) || sent(gated, "literal") || other.RequestCount() > 0 || !strings.Contains(b.lockText(), `"gated": true`) {
		t.Fatalf("something was used without consent, or the gate is not locked:\n%s", b.lockText())
	}

	b.UseCredentials = true
	b.lock(0)
	if tools := b.audit(0).Servers[0].ToolCount; tools == nil || !sent(gated, "literal") || !sent(other, "tenant=acme") {
		t.Error("the credentials were not used")
	}
	if sent(other, testbed.Token) || sent(gated, "UNSET") || sent(gated, "X-Unset") || sent(other, "k=") {
		t.Error("a token left its origin, or an unresolved variable was sent")
	}
	locked := b.lockText()
	if strings.Contains(locked, testbed.Token) || strings.Contains(locked, "acme") {
		t.Errorf("the lock holds a variable's value:\n%s", locked)
	}

	// A header that the lock was made without could bring other tools.
	b.env["UNSET"] = "now-set"
	if b.audit(1); sent(gated, "now-set") {
		t.Error("a header was sent that the lock was made without")
	}
	delete(b.env, "UNSET")

	// Missing or refused credentials are no difference, and locking again loses nothing.
	for _, token := range []string{"", "expired-token-1"} {
		b.env["TOKEN"] = token
		b.audit(2)
		b.lock(2)
	}
	b.UseCredentials = false
	b.audit(2)
	if b.lock(2); b.lockText() != locked {
		t.Errorf("the lock changed:\n%s", b.lockText())
	}
}

func TestCredentialsStayOnTheLockedOrigin(t *testing.T) {
	first, second := testbed.NewServer(t), testbed.NewServer(t)
	entry := `"a": {"url": %q, "headers": {"X-Key": "${KEY}"}}`
	b := newBench(t, fmt.Sprintf(entry, first.URL))
	b.env["KEY"], b.UseCredentials = "key-0123456789", true
	b.lock(0)

	first.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
		http.Redirect(w, r.HTTP, second.URL, http.StatusTemporaryRedirect)
		return true
	})
	b.audit(2)
	b.configure(fmt.Sprintf(entry, second.URL) + fmt.Sprintf(strings.Replace(","+entry, `"a"`, `"b"`, 1), second.URL))
	report := b.audit(1)
	if got := rulesIn(report.Servers[0]); !slices.Equal(got, []string{addressChanged, notCompared}) || report.Servers[1].Status != NotLocked {
		t.Errorf("got %v and %v", got, report.Servers[1].Status)
	}
	if sent(second, b.env["KEY"]) {
		t.Error("the key went to an origin that is not in the lock")
	}
}

func TestCommandsRunOnlyWithConsentAndAsLocked(t *testing.T) {
	self, err := os.Executable()
	must(t, err)
	entry := func(arguments string) string {
		return fmt.Sprintf(`"local": {"command": %q, "args": [%q, %s], "env": {"LEVEL": "warn"}}`, self, asServer, arguments)
	}
	const secret = "s3cr3t-0123456789"
	b := newBench(t, entry(`"--token", "`+secret+`"`))
	started := func() bool { return os.Remove(b.path("started")) == nil }

	b.lock(2)
	if row := b.audit(2).Servers[0]; started() || row.Status != NotCompared || row.Reason != "commands_not_run" {
		t.Fatalf("without --run-commands: %+v", row)
	}
	b.RunCommands = true
	b.lock(0)
	if b.audit(0); !started() || !strings.Contains(b.lockText(), `"description": "REDACTED warn"`) || strings.Contains(b.lockText(), secret) {
		t.Fatalf("with --run-commands:\n%s", b.lockText())
	}

	b.configure(entry(`"other"`))
	if got := rulesIn(b.audit(1).Servers[0]); started() || !slices.Equal(got, []string{commandChanged, notCompared}) {
		t.Errorf("a changed command: got %v", got)
	}
	b.configure(entry(`"--token", "` + secret + `"`))
	b.audit(0)
	b.RunCommands = false
	b.audit(2)
}

func TestHeadersHelperNeedsBothConsents(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the helper is written for sh")
	}
	server := testbed.NewServer(t)
	server.SetMode(testbed.AuthGated)
	for _, may := range [][2]bool{{false, false}, {true, false}, {false, true}, {true, true}} {
		b := newBench(t, fmt.Sprintf(`"a": {"url": %q, "headersHelper": "touch ran; cat headers"}`, server.URL))
		b.write("headers", `{"Authorization": "Bearer `+testbed.Token+`"}`)
		b.RunCommands, b.UseCredentials = may[0], may[1]
		status := map[bool]int{true: 0, false: 2}[may[0] && may[1]]
		b.lock(status)
		read := b.audit(status).Servers[0].ToolCount != nil
		if ran, want := os.Remove(b.path("ran")) == nil, may[0] && may[1]; ran != want || read != want {
			t.Errorf("consents %v: ran %v, read %v", may, ran, read)
		}
	}
}

func TestAnEntryThatReadsSomethingElseIsNotAsLocked(t *testing.T) {
	server := testbed.NewServer(t)
	for _, entry := range []string{
		`"url": "` + server.URL + `", "headers": {"X-Key": "${SOURCE}"}`,
		`"url": "` + server.URL + `", "headers": {"X-Key": "${file:SOURCE}"}`,
		`"command": "npx", "args": ["mcp-remote", "` + server.URL + `", "--header", "X-Key:${K}"], "env": {"K": "${SOURCE}"}`,
		`"command": "disk", "env": {"KEY": "${SOURCE}"}`,
		`"command": "disk", "envFile": "SOURCE"`,
	} {
		from := func(source string) string { return `"a": {` + strings.Replace(entry, "SOURCE", source, 1) + `}` }
		b := newBench(t, from("OURS"))
		for name, value := range map[string]string{"OURS": "meant-for-it", "OTHER": "meant-for-another"} {
			b.env[name] = value
			b.write(name, value)
		}
		b.UseCredentials = true
		_, err := Lock(t.Context(), b.Options, Request{})
		must(t, err)
		b.configure(from("OTHER"))
		if got := rulesIn(b.audit(1).Servers[0]); got[0] != settingsChanged || sent(server, b.env["OTHER"]) {
			t.Errorf("%s: got %v", entry, got)
		}
	}
}

func TestOurOwnCredentialsAreNoChangeOfTheServers(t *testing.T) {
	server := testbed.NewServer(t)
	server.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
		refused := r.HTTP.Header.Get("X-Key") == ""
		if refused {
			w.Header().Set("WWW-Authenticate", "Bearer")
			w.WriteHeader(http.StatusUnauthorized)
		}
		return refused
	})
	b := newBench(t, fmt.Sprintf(`"s": {"url": %q, "headers": {"X-Key": "literal"}}`, server.URL))
	b.lock(2)
	b.UseCredentials = true
	if row := b.lock(0).Servers[0]; row.Status != Updated || len(row.Findings) > 0 || !strings.Contains(row.Message, "2 tools (now read with credentials)") {
		t.Errorf("%+v", row)
	}
}
