package lock

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcplookout/lookout/internal/redact"
	"github.com/mcplookout/lookout/internal/testbed"
	"github.com/mcplookout/lookout/probe/observation"
	"github.com/mcplookout/lookout/toolset"
)

func TestRealListsKeepTheirFingerprintInALock(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testbed.Data(t, "tools/lists"), "*.json"))
	must(t, err)
	locked := 0
	for _, path := range paths {
		saved, err := os.ReadFile(path)
		must(t, err)
		list, err := toolset.Parse(saved)
		if err != nil || list.Fingerprints().Surface.Err != nil {
			continue
		}
		s, err := surfaceOf(list, new(redact.Values))
		must(t, err)
		text, err := (&lockFile{Servers: []lockedServer{{pin: pin{Digests: &digests{}}, Profile: observation.Bare, Surface: s}}}).encode()
		must(t, err)
		lock, err := parseLock(text)
		must(t, err)
		back, err := listOf(lock.Servers[0].Surface)
		must(t, err)
		if locked++; back.Fingerprints().Surface != list.Fingerprints().Surface {
			t.Errorf("%s has another fingerprint once locked", path)
		}
	}
	if locked == 0 {
		t.Error("no list was read")
	}
}

func TestUnusableLocksAreRefusedAndLeftAlone(t *testing.T) {
	for text, want := range map[string]string{
		`{"format_version": 2, "servers": []}`:                                                  "its salt",
		`{"format_version": 1, "servers": [{"kind": "remote", "url": "u", "profile": "bare"}]}`: "no digests",
		`{"format_version": 1, "ignored": [{"glob": "a", "reason": ""}]}`:                       "needs a written reason",
		`{"format_version": 3, "servers": {"of": "another shape"}}`:                             "from a newer version of Lookout",
		`{"servers": []}`:                         "no format_version",
		"{\n\"format_version\": 1,\n\"servers\"}": "line 3",
		"{\n<<<<<<< HEAD\n":                       "merge conflict",
		"":                                        "restore it from version control",
		`{"format_version": 1, "exceptions": [{"server": "a", "rule": "tools_list", "reason": " "}]}`:               "needs a written reason",
		`{"format_version": 1, "exceptions": [{"server": "a", "rule": "tool_added", "tools": "x", "reason": "y"}]}`: `unknown field "tools"`,
		`{"format_version": 1, "servers": [{"url": "u", "profile": "bare", "surface": {"tools": [1]}}]}`:            "tools[0]",
		strings.Repeat("[", 1<<20):         "max depth",
		strings.Repeat(" ", maxLockSize+1): "limit of 32 MiB",
		`{"format_version": 1, "servers": [` + strings.Repeat("0,", maxLockValues) + "0]}":    "1000000 values",
		`{"format_version": 1, "servers": [` + strings.Repeat("{},", maxLockEntries) + "{}]}": "5000 entries",
	} {
		b := newBench(t, "")
		b.write(LockName, text)
		_, lockErr := Lock(t.Context(), b.Options, Request{})
		_, auditErr := Audit(t.Context(), b.Options, Policy{})
		if !strings.Contains(fmt.Sprint(lockErr), want) || !strings.Contains(fmt.Sprint(auditErr), want) || b.lockText() != text {
			t.Errorf("%.50q: got %v and %v, want %q", text, lockErr, auditErr, want)
		}
	}
}

func TestAReviewerSeesInvisibleText(t *testing.T) {
	server := testbed.NewServer(t)
	server.SetInstructions("Be\u200b brief.\U000E0041 <b>é</b>")
	b := newBench(t, fmt.Sprintf(`"a": {"url": %q}`, server.URL))
	b.lock(0)
	if want := `"Be\u200b brief.\udb40\udc41 <b>é</b>"`; !strings.Contains(b.lockText(), want) {
		t.Errorf("want %s in:\n%s", want, b.lockText())
	}
	b.write(LockName, "\ufeff"+strings.ReplaceAll(b.lockText(), "\n", "\r\n"))
	if b.audit(0); b.lock(0).Written {
		t.Error("a checkout's line ends made the lock differ")
	}
}

func TestOneNameInSeveralConfigs(t *testing.T) {
	first, second := testbed.NewServer(t), testbed.NewServer(t)
	second.SetTools("[]")
	config := func(url string) string { return fmt.Sprintf(`{"mcpServers": {"a": {"url": %q}}}`, url) }
	b := newBench(t, "")
	b.write(".mcp.json", config(first.URL))
	b.write(".gemini/settings.json", config(first.URL))
	b.write(".cursor/mcp.json", config(second.URL))
	b.lock(0)
	second.SetInstructions("New.")
	rows := b.audit(1).Servers
	if len(rows) != 2 || rows[0].Status != Unchanged || len(rows[0].Sources) != 2 || rows[1].Status != Changed || rows[1].Where() != ".cursor/mcp.json:1" {
		t.Errorf("got %+v", rows)
	}
}

func TestEachServerIsAuditedWithItsLockedProfile(t *testing.T) {
	server := testbed.NewServer(t)
	b := newBench(t, fmt.Sprintf(`"a": {"url": %q}`, server.URL))
	report, err := Lock(t.Context(), b.Options, Request{Profile: observation.Bare})
	b.expect(0, report, err)
	b.lock(0)
	b.audit(0)
	for _, r := range server.Requests() {
		if r.Method == "initialize" && strings.Contains(string(r.Params), "sampling") {
			t.Errorf("asked with %s", r.Params)
		}
	}
}

func TestAServerWithoutToolsHasItsInstructionsLocked(t *testing.T) {
	server := testbed.NewServer(t)
	instruct := func(text string) {
		server.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
			switch r.Method {
			case "initialize":
				testbed.WriteJSON(w, http.StatusOK, r.Result(`{"protocolVersion":"2025-11-25","capabilities":{"prompts":{}},"serverInfo":{"name":"p","version":"1"},"instructions":"`+text+`"}`))
			case "notifications/initialized":
				w.WriteHeader(http.StatusAccepted)
			default:
				testbed.WriteJSON(w, http.StatusOK, r.Error(-32601, "no such method"))
			}
			return true
		})
	}
	instruct("Old.")
	b := newBench(t, fmt.Sprintf(`"a": {"url": %q}`, server.URL))
	b.lock(0)
	b.audit(0)
	instruct("New.")
	if got := rulesIn(b.audit(1).Servers[0]); !slices.Equal(got, []string{"instructions_changed"}) {
		t.Errorf("got %v", got)
	}
}

func TestAnExceptionCoversOnlyWhatItNames(t *testing.T) {
	server := testbed.NewServer(t)
	describe := func(a, b string) {
		server.SetTools(fmt.Sprintf(`[{"name":"a","description":%q,"inputSchema":{"type":"object"}},{"name":"b","description":%q,"inputSchema":{"type":"object"}}]`, a, b))
	}
	describe("Monday", "B")
	b := newBench(t, fmt.Sprintf(`"s": {"url": %q}`, server.URL))
	b.lock(0)
	_, err := Except(t.Context(), b.Options, Exception{Server: "s", Rule: "description_changed", Tool: "a", Reason: "It holds the day."})
	must(t, err)
	describe("Tuesday", "B")
	b.audit(0)
	describe("Tuesday", "C")
	b.audit(1)
}

func TestNoFirstLockIsWrittenWhenNothingCouldBeRead(t *testing.T) {
	if b := newBench(t, `"a": {`); b.lock(2).Written || exists(b.path(LockName)) {
		t.Error("a lock was written")
	}
	if !newBench(t, "").lock(0).Written {
		t.Error("a project with no servers got no lock")
	}
}

func TestAnExceptionForARuleOfAnotherReleaseIsUnused(t *testing.T) {
	b := newBench(t, "")
	b.write(LockName, `{"format_version": 1, "exceptions": [{"server": "a", "rule": "a_later_check", "reason": "y"}], "servers": []}`)
	if b.lock(0); len(b.audit(0).UnusedExceptions) != 1 {
		t.Errorf("the exception was lost:\n%s", b.lockText())
	}
}

func TestChangesTooLargeToListWeighTheSame(t *testing.T) {
	t.Parallel()
	server := testbed.NewServer(t)
	describe := func(a, b string) {
		const tool = `{"name":%q,"description":%q,"inputSchema":{"type":"object"}}`
		server.SetTools(fmt.Sprintf("["+tool+","+tool+"]", "a", strings.Repeat(a, maxDetails/2/len(a)+1), "b", b))
	}
	describe("Monday ", "B")
	b := newBench(t, fmt.Sprintf(`"s": {"url": %q}`, server.URL))
	b.lock(0)
	_, err := Except(t.Context(), b.Options, Exception{Server: "s", Rule: "description_changed", Tool: "a", Reason: "It holds the day."})
	must(t, err)
	describe("Tuesday ", "C")
	var got []string
	for _, f := range b.audit(1).Servers[0].Findings {
		if c := f.Change; c != nil {
			got = append(got, fmt.Sprintf("%s %q %d", f.Effect, c.Tool, len(c.After)))
		}
	}
	if want := []string{`excepted "a" 0`, `fails "" 0`}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAListReadAfterAFallBackIsNamedSo(t *testing.T) {
	server := testbed.NewServer(t)
	server.Intercept(func(w http.ResponseWriter, r testbed.Request) bool {
		if r.Method == "server/discover" {
			w.WriteHeader(http.StatusBadGateway)
		}
		return r.Method == "server/discover"
	})
	b := newBench(t, fmt.Sprintf(`"s": {"url": %q}`, server.URL))
	for _, report := range []*Report{b.lock(0), b.audit(0)} {
		if message := report.Servers[0].Message; !strings.Contains(message, "under 2025-11-25 after a fall-back: discover_server_error") {
			t.Error(message)
		}
	}
}
